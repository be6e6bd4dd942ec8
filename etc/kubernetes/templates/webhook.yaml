{{- if .Values.webhook.enabled }}
{{- $authority := b64enc .Values.webhook.caBundle }}
{{- if .Values.secrets.create }}
{{- include "berth.makeSecrets" . }}
{{- $authority = index .Values.made "berth-tls" "ca.crt" }}
{{- end }}
{{- $authority = default (dig "data" "ca.crt" "" (lookup "v1" "Secret" .Release.Namespace "berth-tls")) $authority }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: berth.{{ .Release.Namespace }}}
webhooks:
  - name: berth.{{ .Release.Namespace }}.svc
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: berth, namespace: {{ quote .Release.Namespace }}, port: 8780, path: /webhook/pods}
      caBundle: {{ required "the secret berth-tls cannot be read: set webhook.caBundle" $authority | quote }}
    # While Berth is down, pods keep the default scheduler.
    failurePolicy: Ignore
    timeoutSeconds: 3
    sideEffects: None
    # Another webhook may add a volume.
    reinvocationPolicy: IfNeeded
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ append .Values.webhook.exemptNamespaces .Release.Namespace | toJson }}
        - {key: berth/webhook, operator: NotIn, values: [disabled]}
    objectSelector:
      matchExpressions: [{key: berth/webhook, operator: NotIn, values: [disabled]}]
    # Other pods do not wait for Berth at all.
    matchConditions:
      - name: has-a-claim
        expression: >-
          has(object.spec.volumes) && object.spec.volumes.exists(v, has(v.persistentVolumeClaim) || has(v.ephemeral))
{{- end }}
