{{/*
Puts the data of the chart's secrets, by name, in .Values.made: once, as each template must see the same.
What the cluster already has is kept.
*/}}
{{- define "berth.makeSecrets" -}}
{{- if not (hasKey .Values "made") }}
{{- $_ := set .Values "made" dict }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace "berth-token").data }}
{{- $_ := set .Values.made "berth-token" (default (dict "token" (randAlphaNum 48 | b64enc)) $kept) }}
{{- include "berth.makePair" (dict "top" . "server" "berth" "client" "berth-scheduler"
      "hosts" (list (printf "berth.%s.svc" .Release.Namespace))) }}
{{- if not .Values.etcd.endpoints }}
{{- include "berth.makePair" (dict "top" . "server" "berth-etcd" "client" "berth-etcd-client"
      "hosts" (include "berth.etcdHosts" . | fromJsonArray)) }}
{{- end }}
{{- end }}
{{- end }}

{{/*
A server's certificate and its client's, under an authority of their own whose key is thrown away.
If either secret is missing, both are made anew. 127.0.0.1 is for port-forward and etcdctl.
*/}}
{{- define "berth.makePair" -}}
{{- $made := .top.Values.made }}
{{- $server := (lookup "v1" "Secret" .top.Release.Namespace (print .server "-tls")).data }}
{{- $client := (lookup "v1" "Secret" .top.Release.Namespace (print .client "-tls")).data }}
{{- if not (and $server $client) }}
{{- $days := 3650 }}
{{- $authority := genCAWithKey (print .server "-authority") $days (genPrivateKey "ecdsa") }}
{{- $issued := list }}
{{- range list (genSignedCertWithKey .server (list "127.0.0.1") .hosts $days $authority (genPrivateKey "ecdsa"))
      (genSignedCertWithKey .client nil nil $days $authority (genPrivateKey "ecdsa")) }}
{{- $issued = append $issued (dict "tls.crt" (b64enc .Cert) "tls.key" (b64enc .Key) "ca.crt" (b64enc $authority.Cert)) }}
{{- end }}
{{- $server = first $issued }}
{{- $client = last $issued }}
{{- end }}
{{- $_ := set $made (print .server "-tls") $server }}
{{- $_ := set $made (print .client "-tls") $client }}
{{- end }}
