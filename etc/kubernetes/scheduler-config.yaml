apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false} # It runs as a single pod.
profiles:
  - schedulerName: berth-scheduler
    # Past 100 nodes the default offers the extender a sample, which may lack the replica's node.
    percentageOfNodesToScore: 100
    pluginConfig:
      # Preemption samples too, and may miss the only node with room.
      - name: DefaultPreemption
        args: {minCandidateNodesPercentage: 100}
extenders:
  - urlPrefix: https://berth.berth-system.svc:8780/extender
    filterVerb: filter
    prioritizeVerb: prioritize
    # Without this, a pod evicts others on nodes where its volumes do not fit.
    preemptVerb: preempt
    # Filter has kept only the best nodes, so among those the pod's own preferences may decide.
    weight: 1
    nodeCacheCapable: true
    # While Berth is down, pods wait. With true they are placed unchecked.
    ignorable: false
    enableHTTPS: true
    tlsConfig:
      caFile: /etc/berth/tls/ca.crt
      certFile: /etc/berth/tls/tls.crt
      keyFile: /etc/berth/tls/tls.key
