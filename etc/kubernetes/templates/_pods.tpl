{{/* The labels of an app's pods. The last keeps the webhook from giving them to Berth's own scheduler. */}}
{{- define "berth.podLabels" -}}
{app: {{ . }}, app.kubernetes.io/part-of: berth, berth/webhook: disabled}
{{- end }}

{{/* What the specs of all pods share. None names a scheduler: they must be placed while Berth is down. */}}
{{- define "berth.podSpec" -}}
priorityClassName: {{ toJson .Values.priorityClassName }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
enableServiceLinks: false
securityContext:
  {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
{{- end }}

{{- define "berth.containerSecurity" -}}
{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}

{{/* Puts a Deployment's pods on different nodes, as far as there are nodes for them, and if it can in different zones. */}}
{{- define "berth.spread" -}}
{{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
- topologyKey: {{ $key }}
  whenUnsatisfiable: {{ $otherwise }}
  maxSkew: 1
  nodeTaintsPolicy: Honor
  labelSelector: {matchLabels: {app: {{ $ }}}}
  matchLabelKeys: [pod-template-hash]
{{- end }}
{{- end }}

{{/* Lets a drain take one of an app's pods at a time. */}}
{{- define "berth.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ .app }}, namespace: {{ quote .namespace }}}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: {{ .app }}}}
{{- end }}

{{/* The names of the chart's etcd members, as a JSON list. */}}
{{- define "berth.etcdHosts" -}}
{{- $hosts := list }}
{{- range until (int .Values.etcd.replicas) }}
{{- $hosts = append $hosts (printf "berth-etcd-%d.berth-etcd.%s.svc" . $.Release.Namespace) }}
{{- end }}
{{- toJson $hosts }}
{{- end }}
