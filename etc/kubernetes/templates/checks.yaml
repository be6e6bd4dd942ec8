{{- /* Refuses values that cannot work. Nothing can be looked up under `helm template`. */}}
{{- if and .Values.webhook.enabled (eq .Values.scheduler.mode "default") }}
{{- fail "webhook.enabled needs scheduler.mode=second: the default scheduler already gets every pod" }}
{{- end }}
{{- if and .Values.etcd.clientSecret (not .Values.etcd.endpoints) }}
{{- fail "etcd.clientSecret is for your own etcd: set etcd.endpoints too" }}
{{- end }}
{{- if and .Values.longhorn.enabled (lookup "v1" "Namespace" "" "kube-system") (not (lookup "v1" "Namespace" "" .Values.longhorn.namespace)) }}
{{- fail (printf "there is no namespace %s: set longhorn.namespace, or longhorn.enabled=false" .Values.longhorn.namespace) }}
{{- end }}
{{- with lookup "v1" "ConfigMap" .Release.Namespace "berth-etcd" }}
{{- $members := len (splitList "," .data.ETCD_INITIAL_CLUSTER) }}
{{- if and (not $.Values.etcd.endpoints) (ne $members (int $.Values.etcd.replicas)) }}
{{- fail (printf "etcd.replicas must stay %d: etcd's members are fixed at installation" $members) }}
{{- end }}
{{- end }}
