{{- $config := fromYaml (.Files.Get "scheduler-config.yaml") }}
{{- $extender := first $config.extenders }}
{{- $host := printf "berth.%s.svc" .Release.Namespace }}
{{- if eq .Values.scheduler.mode "second" }}
{{- $_ := set $config "leaderElection" (dict "leaderElect" true "resourceName" "berth-scheduler" "resourceNamespace" .Release.Namespace) }}
{{- else }}
{{- /* On the host's network the Service's name does not resolve. Its address works, and the certificate is checked by name. */}}
{{- $_ := set $extender.tlsConfig "serverName" $host }}
{{- $host = default (dig "spec" "clusterIP" "" (lookup "v1" "Service" .Release.Namespace "berth")) .Values.service.clusterIP }}
{{- $host = required "scheduler.mode=default needs service.clusterIP: a free address in the cluster's range for Services" $host }}
{{- if contains ":" $host }}{{ $host = printf "[%s]" $host }}{{ end }}
{{- /* Else no pod is placed while Berth is down, not even Berth's or its etcd's. */}}
{{- $_ := set $extender "ignorable" true }}
{{- $_ := set (first $config.profiles) "schedulerName" "default-scheduler" }}
{{- $_ := set (unset $config "leaderElection") "clientConnection" (dict "kubeconfig" .Values.scheduler.kubeconfig) }}
{{- end }}
{{- $_ := set $extender "urlPrefix" (printf "https://%s:8780/extender" $host) }}
apiVersion: v1
kind: ConfigMap
metadata: {name: berth-scheduler, namespace: {{ quote $.Release.Namespace }}}
data:
  scheduler-config.yaml: | {{- toYaml $config | nindent 4 }}
{{- if eq .Values.scheduler.mode "second" }}
{{- $version := regexFind `^v\d+\.\d+\.\d+` .Capabilities.KubeVersion.Version }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-scheduler, namespace: {{ quote $.Release.Namespace }}}
spec:
  replicas: {{ .Values.scheduler.replicas }}
  selector: {matchLabels: {app: berth-scheduler}}
  template:
    metadata:
      labels: {{ include "berth.podLabels" "berth-scheduler" }}
      annotations: {berth/config-checksum: {{ toYaml $config | sha256sum | quote }}}
    spec:
      {{- include "berth.podSpec" . | nindent 6 }}
      serviceAccountName: berth-scheduler
      topologySpreadConstraints: {{- include "berth.spread" "berth-scheduler" | indent 8 }}
      containers:
        - name: kube-scheduler
          image: {{ default (print "registry.k8s.io/kube-scheduler:" $version) .Values.scheduler.image | quote }}
          command: [kube-scheduler, --config=/etc/berth/config/scheduler-config.yaml, --secure-port=0]
          resources: {{ toJson .Values.scheduler.resources }}
          securityContext: {{ include "berth.containerSecurity" . }}
          volumeMounts:
            - {name: config, mountPath: /etc/berth/config, readOnly: true}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: berth-scheduler}}
        - {name: tls, secret: {secretName: berth-scheduler-tls}}
---
{{ include "berth.disruptionBudget" (dict "app" "berth-scheduler" "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-scheduler-election, namespace: {{ quote $.Release.Namespace }}}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth-scheduler], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-scheduler-election, namespace: {{ quote $.Release.Namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-scheduler-election}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: {{ quote .Release.Namespace }}}]
{{- end }}
