{{- if hasPrefix "system-" .Values.priorityClassName }}
{{- $quota := fromYaml (.Files.Get "quota.yaml") }}
{{- $_ := set $quota.metadata "namespace" .Release.Namespace }}
{{- $_ := set (first $quota.spec.scopeSelector.matchExpressions) "values" (list .Values.priorityClassName) }}
{{ toYaml $quota }}
{{- end }}
