# A sample configuration: berth serve --config berth.yaml
#
# The values that are set here are the defaults, but for access; those in comments are examples.
# Nova's own options are in comments, at their defaults: set, they would override an earlier nova.conf.
# docs/configuration.md lists every key, and `berth check-config` shows what is in effect.

# Overcommit of hosts that state no ratio of their own.
# ram_allocation_ratio: 1.0
# cpu_allocation_ratio: 4.0
# disk_allocation_ratio: 1.0

# Where host state comes from: one of these three. With none, Berth serves a demo cloud.
source:
  # os_cloud: mycloud
  # inventory: /etc/berth/inventory.yaml
  # kubeconfig: /etc/berth/kubeconfig
  # In a cluster, the pod that Berth runs in. The chart sets it through the environment.
  # own_pod: berth-system/berth-0
  refresh_interval: 5s
  # With host state older than this, Berth answers 503 rather than guess.
  max_age: 2m

# Berth in place of nova-scheduler. The broker and the databases come from an earlier --config nova.conf.
nova_rpc:
  # off (the default), shadow or serve.
  # mode: serve
  # Read-only accounts, in place of Nova's own.
  # api_database: mysql://berth:PASSWORD@db.example.org/nova_api
  # cell_databases: {cell1: "mysql://berth:PASSWORD@db.example.org/nova"}

server:
  # Any address but loopback needs Keystone or a token (BERTH_SERVER_TOKEN).
  listen: 127.0.0.1:8780
  # advertise_host: berth1.example.org   # Where other replicas reach this one.
  # tls_cert_file: /etc/berth/tls.crt
  # tls_key_file: /etc/berth/tls.key

# Who may call /v1 where there is Keystone. This is stricter than the default, which lets admin and service do everything.
access:
  schedule: [admin, service]
  # Every member of a project is also its reader, so name the scope: system, or a project's id.
  read: [admin, service, reader@system]
  admin: [admin]

store:
  # data_dir: /var/lib/berth

decisions:
  # keep: 100000
  # max_mb: 32
  # max_age: 720h
  # etcd_mb_per_hour: 32

filter_scheduler:
  # The chain, in order. RAM, CPU, disk, zone and traits are checked first (required_filters).
  # enabled_filters:
  #   - ComputeFilter
  #   - ComputeCapabilitiesFilter
  #   - ImagePropertiesFilter
  #   - ServerGroupAntiAffinityFilter
  #   - ServerGroupAffinityFilter
  #   - VolumeAffinityFilter
  #   - CapacityFilter
  # Positive spreads, negative packs, and 0 turns the weigher off.
  # ram_weight_multiplier: 1.0
  # cpu_weight_multiplier: 1.0
  # disk_weight_multiplier: 1.0
  # host_subset_size: 1

volume_affinity:
  cache_size: 10000
  # A migrated volume is noticed within this time.
  cache_ttl: 30s
  early_exit: true
  # For a Cinder service whose name is not that of its compute host.
  # host_map: {cinder-volume-worker: node1.example.org}
  # For storage that is local to no host, where Berth cannot tell by itself.
  # shared_backends: [san1]

locality:
  # strict-local, best-effort or disabled.
  mode: best-effort
  # report, or move: migrate a volume that is attached away from its server.
  on_attach: report
  # With move: how many volumes at once, and their size in all.
  move_budget: 2
  max_moving_gb: 500
  # On Kubernetes, a repair evicts only the pods of these schedulers, which must call Berth.
  scheduler_names: [berth-scheduler]

planning:
  # What HeadroomFilter, if it is enabled, keeps room to lose: host, zone, or a key of aggregates' metadata.
  failure_domain: host
  # How long the gauges of capacity and headroom are reused on a live cloud; 0 turns them off.
  gauge_interval: 5m

# On Kubernetes: the scheduler to give pods whose volumes Berth follows.
webhook:
  # scheduler_name: berth-scheduler

log:
  level: info
  format: text
