# Leave this out on a cluster without Longhorn.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth, namespace: longhorn-system}
rules:
  - apiGroups: [longhorn.io]
    resources: [nodes, volumes, replicas, settings, backingimages]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth, namespace: longhorn-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth}
subjects: [{kind: ServiceAccount, name: berth, namespace: berth-system}]
