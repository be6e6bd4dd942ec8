# Every key of the format.
hosts:
  - name: node1
    hypervisor_hostname: node1.example.org
    provider_id: 3f1c2a54-0d7e-4b1a-9c55-6e2f8a90b1c3
    enabled: false
    up: false
    vcpus: {total: 32, used: 4, reserved: 2, allocation_ratio: 1.5, max_unit: 16}
    memory_mb: &memory {total: 131072}
    disk_gb: {total: 900}
    resources: {CUSTOM_FPGA: {total: 2}}
    traits: [HW_CPU_X86_AVX2]
    instances:
      - i1
      - i2
    host_ip: 192.0.2.1
    hypervisor_type: QEMU
    hypervisor_version: 8002002
    cpu_info: {arch: x86_64, smt: true, topology: {cores: 16}}
    supported_instances: [[x86_64, kvm, hvm]]
    num_io_ops: 1
    failed_builds: 2
    metrics: {cpu.percent: "0.25"}
    image_properties: {os_distro=debian: 2}
    stats: {boot_mode: uefi}
    numa_cells:
      - id: 2
        socket: 1
        memory_mb: 65536
        memory_used_mb: 4096
        shared_cpus: 0-3,^2
        vcpus_used: 4
        dedicated_cpus: 4-5,64
        pinned_cpus: 4
        siblings: ["4,64"]
        pages: [{size_kb: 2048, total: 100, used: 2, reserved: 1}]
        physnets: [public]
        tunneled: true
      - {memory_mb: 0}
    pci_pools:
      - {count: 2, numa_node: 2, tags: {vendor_id: 8086, product_id: 0100}}
      - {count: 0}
  - {name: 010, vcpus: {total: 8}, memory_mb: *memory, disk_gb: {total: 0}, moving_instances: [i2]}
aggregates:
  - {name: rack-a, hosts: [node1], metadata: {availability_zone: a, ssd: True, ratio: 1.0}}
server_groups:
  - {id: g1, project_id: demo, policy: anti-affinity, members: [i1], rules: {max_server_per_host: 2}}
pools:
  - name: node1@lvm#fast
    total_capacity_gb: 500
    free_capacity_gb: 420.5
    provisioned_capacity_gb: 80
    allocated_capacity_gb: 70
    reserved_percentage: 5
    thin_provisioning_support: true
    thick_provisioning_support: false
    max_over_subscription_ratio: "2.0"
    volume_backend_name: fast
    availability_zone: a
    storage_protocol: iSCSI
    location_info: LVMVolumeDriver:node1:vg:thin:0
    extra_capabilities: {multiattach: true}
  - {name: "010@disk#a", total_capacity_gb: infinite, free_capacity_gb: null, closed: evicting, limits: {promise_gb: 9, keep_free_gb: 1, max_volume_gb: 5}}
volume_types:
  - {id: t1, name: thick, extra_specs: {"provisioning:type": thick}}
default_volume_type: thick
volumes:
  - {id: V1, host: "node1@lvm#fast", size_gb: 80, data_gb: 3, project_id: demo, volume_type: thick, cluster_name: c@lvm, replicas: ["010@disk#a"], image_properties: {os_distro: debian}}
  - {id: v2, host: null, attached_to: [i1]}
  - {id: copying, unfinished_replicas: ["010@disk#a"], follows: true, multiattach: true}
flavors:
  - {id: 1, name: small, vcpus: 1, memory_mb: 2048, root_gb: 20, ephemeral_gb: 5, swap_mb: 512, extra_specs: {"hw:cpu_policy": shared}}
images:
  - {id: m1, name: debian, properties: {hw_architecture: x86_64}, disk_format: raw}
servers:
  - {id: i1, name: web, project_id: demo, flavor: small, image: debian, scheduler_hints: {group: g1, different_host: [i2]}}
  - {id: i2, vcpus: 2, memory_mb: 512, root_gb: 1, extra_specs: {a: b}, boot_from_volume: true, locality: strict-local}
data_follows: true
unknown_facts: [metrics]
