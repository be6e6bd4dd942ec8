# What rollouts need (docs/rollouts.md). It lets Berth cordon any node and evict
# any pod, so kustomization.yaml leaves it out: apply it if you use them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-rollouts}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-rollouts}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-rollouts}
subjects: [{kind: ServiceAccount, name: berth, namespace: berth-system}]
