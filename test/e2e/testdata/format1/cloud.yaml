hosts:
  - {name: a, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}}
server_groups:
  - {id: 5d1c0c0e-8f0b-4b53-8a3e-2c9f6f1d7a42, policy: anti-affinity}
pools:
  - {name: "a@lvm#fast", total_capacity_gb: 50, free_capacity_gb: 50}
