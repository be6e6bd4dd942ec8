apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml, rbac-longhorn.yaml, quota.yaml, deployments.yaml]
configMapGenerator:
  - {name: berth, namespace: berth-system, files: [berth-config.yaml]}
  - {name: berth-scheduler, namespace: berth-system, files: [scheduler-config.yaml]}
images:
  # Name your build of Berth, and your cluster's version of Kubernetes.
  - {name: berth, newName: registry.example.org/berth, newTag: latest}
  - {name: kube-scheduler, newName: registry.k8s.io/kube-scheduler, newTag: v1.34.3}
