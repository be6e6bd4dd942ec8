{{- /*
The accounts and roles are those of the kustomization, moved to the release's namespace.
What lies outside it is named after it, so that two installations do not collide.
*/}}
{{- $files := list "rbac.yaml" }}
{{- if .Values.longhorn.enabled }}{{ $files = append $files "rbac-longhorn.yaml" }}{{ end }}
{{- if .Values.rollouts.enabled }}{{ $files = append $files "rbac-rollouts.yaml" }}{{ end }}
{{- $namespaces := dict "berth-system" .Release.Namespace "longhorn-system" .Values.longhorn.namespace }}
{{- range $files }}
{{- range splitList "\n---\n" ($.Files.Get .) }}
{{- $object := fromYaml . }}
{{- $forScheduler := hasSuffix "-scheduler" $object.metadata.name }}
{{- range append (default list $object.subjects) $object.metadata }}
{{- if .namespace }}{{ $_ := set . "namespace" (get $namespaces .namespace) }}{{ end }}
{{- end }}
{{- if contains "Role" $object.kind }}
{{- range compact (list $object.metadata $object.roleRef) }}
{{- if not (hasPrefix "system:" .name) }}{{ $_ := set . "name" (printf "%s:%s" $.Release.Namespace .name) }}{{ end }}
{{- end }}
{{- end }}
{{- if and (ne $object.kind "Namespace") (or (eq $.Values.scheduler.mode "second") (not $forScheduler)) }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
