{{- if .Values.secrets.create }}
{{- include "berth.makeSecrets" . }}
{{- range $name, $data := .Values.made }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
data: {{ toJson $data }}
{{- end }}
{{- end }}
