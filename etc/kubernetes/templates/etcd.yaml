{{- if not .Values.etcd.endpoints }}
{{- $members := list }}
{{- range $i, $host := include "berth.etcdHosts" . | fromJsonArray }}
{{- $members = append $members (printf "berth-etcd-%d=https://%s:2380" $i $host) }}
{{- end }}
{{- $self := printf "$(POD_NAME).berth-etcd.%s.svc" .Release.Namespace }}
# A member reads these only while it has no data. Here, a change restarts none of the others.
apiVersion: v1
kind: ConfigMap
metadata: {name: berth-etcd, namespace: {{ quote $.Release.Namespace }}}
data:
  ETCD_INITIAL_CLUSTER: {{ join "," $members }}
  ETCD_INITIAL_CLUSTER_STATE: {{ .Values.etcd.initialClusterState }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: berth-etcd, namespace: {{ quote $.Release.Namespace }}}
spec:
  serviceName: berth-etcd
  replicas: {{ .Values.etcd.replicas }}
  podManagementPolicy: Parallel # None is ready until most are up.
  selector: {matchLabels: {app: berth-etcd}}
  template:
    metadata:
      labels: {{ include "berth.podLabels" "berth-etcd" }}
    spec:
      {{- include "berth.podSpec" . | nindent 6 }}
      automountServiceAccountToken: false
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: berth-etcd}}}
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm: {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: berth-etcd}}}
      containers:
        - name: etcd
          image: {{ quote .Values.etcd.image }}
          command:
            - etcd
            - --name=$(POD_NAME)
            - --data-dir=/var/lib/etcd/data
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --advertise-client-urls=https://{{ $self }}:2379
            - --initial-advertise-peer-urls=https://{{ $self }}:2380
            - --pre-vote
            # Berth reads no history, and this much of it cannot fill the quota.
            - --auto-compaction-retention=1m
            {{- range list "" "peer-" }}
            - --{{ . }}client-cert-auth
            - --{{ . }}trusted-ca-file=/etc/etcd/tls/ca.crt
            - --{{ . }}cert-file=/etc/etcd/tls/tls.crt
            - --{{ . }}key-file=/etc/etcd/tls/tls.key
            {{- end }}
          envFrom: [{configMapRef: {name: berth-etcd}}]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            # For kubectl exec … -- etcdctl.
            - {name: ETCDCTL_ENDPOINTS, value: "https://127.0.0.1:2379"}
            - {name: ETCDCTL_CACERT, value: /etc/etcd/tls/ca.crt}
            - {name: ETCDCTL_CERT, value: /etc/etcd/tls/tls.crt}
            - {name: ETCDCTL_KEY, value: /etc/etcd/tls/tls.key}
          ports:
            - {name: client, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
          # No liveness probe: a restart cures neither a lost quorum nor a full quota.
          readinessProbe: {httpGet: {port: metrics, path: "/health?exclude=NOSPACE"}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {{ toJson .Values.etcd.resources }}
          securityContext: {{ include "berth.containerSecurity" . }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
            - {name: tls, mountPath: /etc/etcd/tls, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: berth-etcd-tls}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.etcd.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: {requests: {storage: {{ quote .Values.etcd.size }}}}
---
apiVersion: v1
kind: Service
metadata: {name: berth-etcd, namespace: {{ quote $.Release.Namespace }}}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # Members must find each other to become ready.
  selector: {app: berth-etcd}
  ports: [{name: client, port: 2379}, {name: peer, port: 2380}]
---
{{ include "berth.disruptionBudget" (dict "app" "berth-etcd" "namespace" .Release.Namespace) }}
{{- end }}
