# docs/kubernetes-install.md is the manual.

# Your build of Berth, such as registry.example.org/berth:1.0. Required.
image: ""
imagePullSecrets: []
replicas: 2
resources: {requests: {cpu: 100m, memory: 128Mi}}
# Berth's settings (docs/configuration.md), laid over berth-config.yaml. Keep secrets out: use env.
config: {}
env: [{name: GOMEMLIMIT, value: 900MiB}]

# These three go to every pod of the chart.
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations: []

service:
  # Fix the address that the default scheduler calls, so that it outlives the Service.
  clusterIP: ""

scheduler:
  # "second" runs a kube-scheduler named berth-scheduler. "default" runs none, and
  # writes a configuration for your default scheduler into the ConfigMap berth-scheduler.
  mode: second
  # kube-scheduler of the cluster's own version, unless set.
  image: ""
  replicas: 2
  resources: {requests: {cpu: 100m, memory: 128Mi}}
  # With "default": that scheduler's kubeconfig.
  kubeconfig: /etc/kubernetes/scheduler.conf

webhook:
  # Give pods whose volumes Berth follows to berth-scheduler.
  enabled: false
  # Beside Berth's own.
  exemptNamespaces: [kube-system]
  # With secrets.create false: the PEM authority of berth-tls, if that secret's ca.crt is another or cannot be read.
  caBundle: ""

longhorn:
  enabled: true
  namespace: longhorn-system

rollouts:
  # Let Berth cordon any node and evict any pod.
  enabled: false

secrets:
  # Make certificates and a token, and keep them on upgrade. `helm template` cannot keep them.
  create: true

etcd:
  # Your own etcd, in place of the chart's.
  endpoints: []
  # With endpoints: a secret with ca.crt, tls.crt and tls.key for it, if it needs them.
  clientSecret: ""

  image: registry.k8s.io/etcd:3.6.5-0
  # 1, 3 or 5, each on a node of its own. Fixed at installation, as are the next two.
  replicas: 3
  # The cluster's default, unless set.
  storageClassName: ""
  # The quota of 2 GiB, a copy of it while defragmenting, and etcd's log.
  size: 8Gi
  resources: {requests: {cpu: 100m, memory: 256Mi}}
  # "existing" lets a member that has lost its volume join again.
  initialClusterState: new
