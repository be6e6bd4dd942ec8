{{- $store := dict "etcd_endpoints" .Values.etcd.endpoints }}
{{- $etcdSecret := .Values.etcd.clientSecret }}
{{- if not .Values.etcd.endpoints }}
{{- $etcdSecret = "berth-etcd-client-tls" }}
{{- range include "berth.etcdHosts" . | fromJsonArray }}
{{- $_ := set $store "etcd_endpoints" (append $store.etcd_endpoints (printf "https://%s:2379" .)) }}
{{- end }}
{{- end }}
{{- if $etcdSecret }}
{{- $_ := merge $store (dict "etcd_ca_file" "/etc/berth/etcd/ca.crt"
      "etcd_cert_file" "/etc/berth/etcd/tls.crt" "etcd_key_file" "/etc/berth/etcd/tls.key") }}
{{- end }}
{{- $config := set (fromYaml (.Files.Get "berth-config.yaml")) "store" $store }}
{{- $_ := set $config.source "longhorn_namespace" .Values.longhorn.namespace }}
{{- if .Values.webhook.enabled }}{{ $_ := set $config "webhook" (dict "scheduler_name" "berth-scheduler") }}{{ end }}
{{- if eq .Values.scheduler.mode "default" }}
{{- $_ := merge $config (dict "locality" (dict "scheduler_names" (list "default-scheduler"))) }}
{{- end }}
{{- /* Through JSON, since YAML would have a million as 1e+06. */}}
{{- $config = mergeOverwrite $config .Values.config | toPrettyJson }}
apiVersion: v1
kind: ConfigMap
metadata: {name: berth, namespace: {{ quote $.Release.Namespace }}}
data:
  berth-config.yaml: | {{- nindent 4 $config }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth, namespace: {{ quote $.Release.Namespace }}}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: berth}}
  template:
    metadata:
      labels: {{ include "berth.podLabels" "berth" }}
      annotations: {berth/config-checksum: {{ sha256sum $config | quote }}}
    spec:
      {{- include "berth.podSpec" . | nindent 6 }}
      serviceAccountName: berth
      topologySpreadConstraints: {{- include "berth.spread" "berth" | indent 8 }}
      terminationGracePeriodSeconds: 70
      containers:
        - name: berth
          image: {{ required "name your build of Berth: --set image=REPOSITORY:TAG" .Values.image | quote }}
          args: [serve, --config, /etc/berth/config/berth-config.yaml]
          env:
            - {name: BERTH_SERVER_TOKEN, valueFrom: {secretKeyRef: {name: berth-token, key: token}}}
            # Replicas reach each other by address, and check the certificate against the Service's name.
            - {name: BERTH_SERVER_ADVERTISE_HOST, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: BERTH_SOURCE_OWN_POD, value: $(POD_NAMESPACE)/$(POD_NAME)}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports: [{name: https, containerPort: 8780}]
          # A new replica takes an old one's place only once it has read the cluster.
          startupProbe: {httpGet: {scheme: HTTPS, port: https, path: /readyz}, periodSeconds: 2, failureThreshold: 300}
          livenessProbe: {httpGet: {scheme: HTTPS, port: https, path: /healthz}}
          # Not /readyz: pods without volumes are passed even while the host state is stale.
          readinessProbe: {httpGet: {scheme: HTTPS, port: https, path: /healthz}}
          {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
          # Until the Service has stopped sending calls.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext: {{ include "berth.containerSecurity" . }}
          volumeMounts:
            - {name: config, mountPath: /etc/berth/config, readOnly: true}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- if $etcdSecret }}
            - {name: etcd, mountPath: /etc/berth/etcd, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: berth}}
        - {name: tls, secret: {secretName: berth-tls}}
        {{- if $etcdSecret }}
        - {name: etcd, secret: {secretName: {{ quote $etcdSecret }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: berth, namespace: {{ quote $.Release.Namespace }}}
spec:
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {app: berth}
  ports: [{name: https, port: 8780}]
---
{{ include "berth.disruptionBudget" (dict "app" "berth" "namespace" .Release.Namespace) }}
