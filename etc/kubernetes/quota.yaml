# GKE admits pods of this priority class outside kube-system only where a quota covers it.
apiVersion: v1
kind: ResourceQuota
metadata: {name: berth-critical-pods, namespace: berth-system}
spec:
  hard: {pods: "1k"}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}]
