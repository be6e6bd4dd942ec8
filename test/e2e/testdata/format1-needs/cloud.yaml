hosts:
  - {name: a1, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}, traits: [CUSTOM_FAST]}
  - {name: a2, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}}
  - {name: b1, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 100}, traits: [CUSTOM_FAST]}
aggregates:
  - {name: a, hosts: [a1, a2], metadata: {availability_zone: a}}
  - {name: b, hosts: [b1], metadata: {availability_zone: b}}
pools:
  - {name: "a1@lvm#fast", total_capacity_gb: 50, free_capacity_gb: 50}
