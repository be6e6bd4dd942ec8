# The cloud that `berth serve` uses when it is given no source. Nothing here is real,
# and placing a server on it starts nothing. docs/inventory.md describes the format.
#
# Three zones of twelve hosts. Each zone has eight hosts with a thick SSD pool, two
# with a thin HDD pool beside it, and two with no local pool. node12 is disabled,
# node24 is down, and node35 and node36 have GPUs.

hosts:
  - name: node01
    <<: &kvm   # what all the hosts have in common
      hypervisor_type: QEMU
      hypervisor_version: 8002002
      supported_instances: [[x86_64, qemu, hvm], [x86_64, kvm, hvm]]
      cpu_info: {arch: x86_64, vendor: AMD, features: [aes, avx2]}
      traits: [HW_CPU_X86_AESNI, HW_CPU_X86_AVX2]
    host_ip: 192.0.2.1
    vcpus: {total: 32, used: 10}
    memory_mb: {total: 131072, used: 20480, reserved: 4096}
    disk_gb: {total: 900, used: 120}
    instances: [a6a3a450-6513-470e-a69e-0d37f2a74de4, 892f902b-d23f-4824-928b-2f330c5c7fd0]
  - name: node02
    <<: *kvm
    host_ip: 192.0.2.2
    vcpus: {total: 32, used: 26}
    memory_mb: {total: 131072, used: 86016, reserved: 4096}
    disk_gb: {total: 900, used: 280}
    instances: [36f675cc-81e7-4ef5-a8e2-5d940ed90475, 6b0d549b-6f03-475a-9600-a35a099950d8, 8d116ece-1738-47d9-bd9c-172411e20b8f]
  - name: node03
    <<: *kvm
    host_ip: 192.0.2.3
    vcpus: {total: 32, used: 16}
    memory_mb: {total: 131072, used: 65536, reserved: 4096}
    disk_gb: {total: 900, used: 160}
    instances: [a09f76b5-a170-4338-b926-3059f28c105d]
  - name: node04
    <<: *kvm
    host_ip: 192.0.2.4
    vcpus: {total: 32, used: 2}
    memory_mb: {total: 131072, used: 4096, reserved: 4096}
    disk_gb: {total: 900, used: 40}
    instances: [0cb1e29c-658c-4a14-95e6-0af593bd04cf]
  - name: node05
    <<: *kvm
    host_ip: 192.0.2.5
    vcpus: {total: 32, used: 8}
    memory_mb: {total: 131072, used: 16384, reserved: 4096}
    disk_gb: {total: 900, used: 80}
    instances: [4a23d596-2217-4ead-9bc4-96cb8e81973e]
  - name: node06
    <<: *kvm
    host_ip: 192.0.2.6
    vcpus: {total: 32, used: 16}
    memory_mb: {total: 131072, used: 65536, reserved: 4096}
    disk_gb: {total: 900, used: 160}
    instances: [4ef8aa38-9227-4658-9e27-a1c08a6a63ec]
  - name: node07
    <<: *kvm
    host_ip: 192.0.2.7
    vcpus: {total: 32, used: 20}
    memory_mb: {total: 131072, used: 73728, reserved: 4096}
    disk_gb: {total: 900, used: 240}
    instances: [923a7369-94e3-4f91-9a61-dbe22e44158b, 18f135d2-5f55-4203-b018-50c5a38fd547, 907a70c3-1012-4037-b64c-e4228c38fb29]
  - name: node08
    <<: *kvm
    host_ip: 192.0.2.8
    vcpus: {total: 32, used: 16}
    memory_mb: {total: 131072, used: 32768, reserved: 4096}
    disk_gb: {total: 900, used: 160}
    instances: [c6f87718-6d76-407e-881e-d162ae2eb154, ec66a787-95e7-41d1-b731-af10506bf2ef]
  - name: node09
    <<: *kvm
    host_ip: 192.0.2.9
    vcpus: {total: 32, used: 24}
    memory_mb: {total: 131072, used: 81920, reserved: 4096}
    disk_gb: {total: 900, used: 240}
    instances: [b2f14c94-2e05-419a-8b5c-74273f98e277, 930d6eaf-14f4-433f-be7d-1bfbc7a2ea20]
  - name: node10
    <<: *kvm
    host_ip: 192.0.2.10
    vcpus: {total: 32, used: 18}
    memory_mb: {total: 131072, used: 69632, reserved: 4096}
    disk_gb: {total: 900, used: 200}
    instances: [72e6cc3a-babc-4d20-97ee-05cde00902c7, 12bd4ace-faec-4d38-9be4-bcfc49b64a08]
  - name: node11
    <<: *kvm
    host_ip: 192.0.2.11
    vcpus: {total: 32, used: 18}
    memory_mb: {total: 131072, used: 69632, reserved: 4096}
    disk_gb: {total: 900, used: 200}
    instances: [26e87555-5790-482e-81d3-fcff2a3af4d4, 0a097c97-6bf4-4c69-bd2c-af82eeeacbe2]
  - name: node12
    <<: *kvm
    host_ip: 192.0.2.12
    enabled: false
    vcpus: {total: 32, used: 12}
    memory_mb: {total: 131072, used: 24576, reserved: 4096}
    disk_gb: {total: 900, used: 160}
    instances: [d17f9aca-e01f-4057-8a02-135e92b1d3f2, 59a54a7b-b1fe-408f-9712-42425051c1cc, cc011cdd-9474-431b-bf26-144b98289fcd]
  - name: node13
    <<: *kvm
    host_ip: 192.0.2.13
    vcpus: {total: 32, used: 32}
    memory_mb: {total: 131072, used: 131072, reserved: 4096}
    disk_gb: {total: 900, used: 320}
    instances: [10a3d6b2-aa05-411a-b271-5945795e8229, 4f426dcb-b394-4b36-bb2d-420f0f88080b]
  - name: node14
    <<: *kvm
    host_ip: 192.0.2.14
    vcpus: {total: 32, used: 20}
    memory_mb: {total: 131072, used: 73728, reserved: 4096}
    disk_gb: {total: 900, used: 240}
    instances: [b774eb52-48db-40af-b215-8370d269a9a5, 58d5563d-ab2c-431e-a315-128862c33a4f, 5affb229-7631-4992-b0ce-583505c6af07]
  - name: node15
    <<: *kvm
    host_ip: 192.0.2.15
    vcpus: {total: 32, used: 16}
    memory_mb: {total: 131072, used: 32768, reserved: 4096}
    disk_gb: {total: 900, used: 160}
    instances: [49952399-c4aa-4ac1-b7dc-76fb0f17a300, 65dc9f50-3f63-4f83-bd05-61e6211c70cf]
  - name: node16
    <<: *kvm
    host_ip: 192.0.2.16
    vcpus: {total: 32, used: 8}
    memory_mb: {total: 131072, used: 16384, reserved: 4096}
    disk_gb: {total: 900, used: 80}
    instances: [8ca81811-66d2-4876-b2fd-f2022a96fb1a]
  - name: node17
    <<: *kvm
    host_ip: 192.0.2.17
    vcpus: {total: 32, used: 8}
    memory_mb: {total: 131072, used: 16384, reserved: 4096}
    disk_gb: {total: 900, used: 80}
    instances: [8cdb305f-dd2e-4609-ae36-aab0d1bc52d9]
  - name: node18
    <<: *kvm
    host_ip: 192.0.2.18
    vcpus: {total: 32, used: 20}
    memory_mb: {total: 131072, used: 73728, reserved: 4096}
    disk_gb: {total: 900, used: 240}
    instances: [aec6f024-5bd8-4d40-bc89-1b4a6a50df4d, 3b1287ff-f52d-4f5d-a164-99c9e25a7605, 26bb7dbd-2d1c-4af0-953e-7c2a26a2c0bd]
  - name: node19
    <<: *kvm
    host_ip: 192.0.2.19
    vcpus: {total: 32, used: 8}
    memory_mb: {total: 131072, used: 16384, reserved: 4096}
    disk_gb: {total: 900, used: 80}
    instances: [2eae05cf-96d0-4c5f-94c2-8c2e7c26847f]
  - name: node20
    <<: *kvm
    host_ip: 192.0.2.20
    vcpus: {total: 32, used: 18}
    memory_mb: {total: 131072, used: 69632, reserved: 4096}
    disk_gb: {total: 900, used: 200}
    instances: [88daf401-6b40-43ef-a54b-0c4e010c4759, 519088f5-90fb-4d11-9c1c-aaf75e8766ed]
  - name: node21
    <<: *kvm
    host_ip: 192.0.2.21
    vcpus: {total: 32, used: 40}
    memory_mb: {total: 131072, used: 147456, reserved: 4096}
    disk_gb: {total: 900, used: 400}
    instances: [ad1b72db-a7ab-41c2-9e1a-8ef4f341e07a, e647cb8f-74e6-4a5d-8dd2-7a65bd628881, dfe01893-f3ae-40b6-87ac-1491def88334]
  - name: node22
    <<: *kvm
    host_ip: 192.0.2.22
    vcpus: {total: 32, used: 4}
    memory_mb: {total: 131072, used: 8192, reserved: 4096}
    disk_gb: {total: 900, used: 80}
    instances: [7b45145c-1a81-482c-a4e5-0cad66237a04, 30cbc97d-0fef-4928-a683-6886a260cd0b]
  - name: node23
    <<: *kvm
    host_ip: 192.0.2.23
    vcpus: {total: 32, used: 18}
    memory_mb: {total: 131072, used: 69632, reserved: 4096}
    disk_gb: {total: 900, used: 200}
    instances: [99c94309-570d-4195-9c24-42f9298cb3a5, 9118bb16-000f-49c8-9a35-8ca00d75985d]
  - name: node24
    <<: *kvm
    host_ip: 192.0.2.24
    up: false
    vcpus: {total: 32, used: 2}
    memory_mb: {total: 131072, used: 4096, reserved: 4096}
    disk_gb: {total: 900, used: 40}
    instances: [068739fa-9d1d-42a0-9d15-8a2ff2ee4e45]
  - name: node25
    <<: *kvm
    host_ip: 192.0.2.25
    vcpus: {total: 64, used: 8}
    memory_mb: {total: 262144, used: 16384, reserved: 4096}
    disk_gb: {total: 900, used: 80}
    instances: [a268aa87-2607-479d-a050-914a9d33a01c]
  - name: node26
    <<: *kvm
    host_ip: 192.0.2.26
    vcpus: {total: 64, used: 16}
    memory_mb: {total: 262144, used: 32768, reserved: 4096}
    disk_gb: {total: 900, used: 160}
    instances: [1f7296ab-7961-4d92-9d39-d0a89a2ef80f, fe3bfada-7cf2-4724-9953-ee261d87cec3]
  - name: node27
    <<: *kvm
    host_ip: 192.0.2.27
    vcpus: {total: 64, used: 24}
    memory_mb: {total: 262144, used: 81920, reserved: 4096}
    disk_gb: {total: 900, used: 240}
    instances: [1a28f7b3-24e4-425a-95fc-899e4fd58dbe, 43c71b9a-bd87-4865-97b6-fb7ebfeaa155]
  - name: node28
    <<: *kvm
    host_ip: 192.0.2.28
    vcpus: {total: 64, used: 16}
    memory_mb: {total: 262144, used: 65536, reserved: 4096}
    disk_gb: {total: 900, used: 160}
    instances: [f373ca53-3488-4876-85e9-99f3842e7fc2]
  - name: node29
    <<: *kvm
    host_ip: 192.0.2.29
    vcpus: {total: 64, used: 18}
    memory_mb: {total: 262144, used: 69632, reserved: 4096}
    disk_gb: {total: 900, used: 200}
    instances: [ea057543-8b0d-490b-b0a8-44e52587be6b, 4c4f9b06-8732-4e25-8215-a82a06ec41ad]
  - name: node30
    <<: *kvm
    host_ip: 192.0.2.30
    vcpus: {total: 64, used: 40}
    memory_mb: {total: 262144, used: 147456, reserved: 4096}
    disk_gb: {total: 900, used: 400}
    instances: [5de00997-84b5-4818-82d8-7208d86f40f6, c59db916-5b0e-476f-aac3-4446e883a1d4, c7702420-8aa4-448c-8857-f9a43908f227]
  - name: node31
    <<: *kvm
    host_ip: 192.0.2.31
    vcpus: {total: 64, used: 2}
    memory_mb: {total: 262144, used: 4096, reserved: 4096}
    disk_gb: {total: 900, used: 40}
    instances: [fc241d0b-c9d4-48b1-8fbf-33609cfc8652]
  - name: node32
    <<: *kvm
    host_ip: 192.0.2.32
    vcpus: {total: 64, used: 2}
    memory_mb: {total: 262144, used: 4096, reserved: 4096}
    disk_gb: {total: 900, used: 40}
    instances: [cda6c6fd-bd68-4167-a693-4036d17e4497]
  - name: node33
    <<: *kvm
    host_ip: 192.0.2.33
    vcpus: {total: 64, used: 2}
    memory_mb: {total: 262144, used: 4096, reserved: 4096}
    disk_gb: {total: 900, used: 40}
    instances: [bb2313f5-5b06-458e-be26-f36a8483f8b8]
  - name: node34
    <<: *kvm
    host_ip: 192.0.2.34
    vcpus: {total: 64, used: 2}
    memory_mb: {total: 262144, used: 4096, reserved: 4096}
    disk_gb: {total: 900, used: 40}
    instances: [42594052-78e4-498d-8787-f93bca44eb86]
  - name: node35
    <<: *kvm
    host_ip: 192.0.2.35
    vcpus: {total: 64, used: 6}
    memory_mb: {total: 262144, used: 12288, reserved: 4096}
    disk_gb: {total: 900, used: 120}
    resources: {VGPU: {total: 4}}
    traits: [HW_CPU_X86_AESNI, HW_CPU_X86_AVX2, CUSTOM_GPU]
    instances: [727d8349-5822-4b77-b4de-2c089aea6429, fcf00fec-b91e-49e5-afe0-9f07cefe2a1f, 5d58c705-f979-404a-b47a-ebdd597a1ecf]
  - name: node36
    <<: *kvm
    host_ip: 192.0.2.36
    vcpus: {total: 64, used: 8}
    memory_mb: {total: 262144, used: 16384, reserved: 4096}
    disk_gb: {total: 900, used: 80}
    resources: {VGPU: {total: 4}}
    traits: [HW_CPU_X86_AESNI, HW_CPU_X86_AVX2, CUSTOM_GPU]
    instances: [3451d013-5675-46ad-b25b-55dd78572976]

servers:
  - {id: a6a3a450-6513-470e-a69e-0d37f2a74de4, name: web-01, flavor: medium, project_id: demo}
  - {id: 892f902b-d23f-4824-928b-2f330c5c7fd0, name: app-01, flavor: large, project_id: demo}
  - {id: 36f675cc-81e7-4ef5-a8e2-5d940ed90475, name: web-02, flavor: medium, project_id: demo}
  - {id: 6b0d549b-6f03-475a-9600-a35a099950d8, name: app-02, flavor: large, project_id: demo}
  - {id: 8d116ece-1738-47d9-bd9c-172411e20b8f, name: db-01, flavor: xlarge, project_id: demo}
  - {id: a09f76b5-a170-4338-b926-3059f28c105d, name: db-02, flavor: xlarge, project_id: demo}
  - {id: 0cb1e29c-658c-4a14-95e6-0af593bd04cf, name: web-03, flavor: medium, project_id: demo}
  - {id: 4a23d596-2217-4ead-9bc4-96cb8e81973e, name: app-03, flavor: large, project_id: demo}
  - {id: 4ef8aa38-9227-4658-9e27-a1c08a6a63ec, name: db-03, flavor: xlarge, project_id: demo}
  - {id: 923a7369-94e3-4f91-9a61-dbe22e44158b, name: web-04, flavor: medium, project_id: demo}
  - {id: 18f135d2-5f55-4203-b018-50c5a38fd547, name: web-05, flavor: medium, project_id: demo}
  - {id: 907a70c3-1012-4037-b64c-e4228c38fb29, name: db-04, flavor: xlarge, project_id: demo}
  - {id: c6f87718-6d76-407e-881e-d162ae2eb154, name: app-04, flavor: large, project_id: demo}
  - {id: ec66a787-95e7-41d1-b731-af10506bf2ef, name: app-05, flavor: large, project_id: demo}
  - {id: b2f14c94-2e05-419a-8b5c-74273f98e277, name: app-06, flavor: large, project_id: demo}
  - {id: 930d6eaf-14f4-433f-be7d-1bfbc7a2ea20, name: db-05, flavor: xlarge, project_id: demo}
  - {id: 72e6cc3a-babc-4d20-97ee-05cde00902c7, name: web-06, flavor: medium, project_id: demo}
  - {id: 12bd4ace-faec-4d38-9be4-bcfc49b64a08, name: db-06, flavor: xlarge, project_id: demo}
  - {id: 26e87555-5790-482e-81d3-fcff2a3af4d4, name: web-07, flavor: medium, project_id: demo}
  - {id: 0a097c97-6bf4-4c69-bd2c-af82eeeacbe2, name: db-07, flavor: xlarge, project_id: demo}
  - {id: d17f9aca-e01f-4057-8a02-135e92b1d3f2, name: web-08, flavor: medium, project_id: demo}
  - {id: 59a54a7b-b1fe-408f-9712-42425051c1cc, name: web-09, flavor: medium, project_id: demo}
  - {id: cc011cdd-9474-431b-bf26-144b98289fcd, name: app-07, flavor: large, project_id: demo}
  - {id: 10a3d6b2-aa05-411a-b271-5945795e8229, name: db-08, flavor: xlarge, project_id: demo}
  - {id: 4f426dcb-b394-4b36-bb2d-420f0f88080b, name: db-09, flavor: xlarge, project_id: demo}
  - {id: b774eb52-48db-40af-b215-8370d269a9a5, name: web-10, flavor: medium, project_id: demo}
  - {id: 58d5563d-ab2c-431e-a315-128862c33a4f, name: web-11, flavor: medium, project_id: demo}
  - {id: 5affb229-7631-4992-b0ce-583505c6af07, name: db-10, flavor: xlarge, project_id: demo}
  - {id: 49952399-c4aa-4ac1-b7dc-76fb0f17a300, name: app-08, flavor: large, project_id: demo}
  - {id: 65dc9f50-3f63-4f83-bd05-61e6211c70cf, name: app-09, flavor: large, project_id: demo}
  - {id: 8ca81811-66d2-4876-b2fd-f2022a96fb1a, name: app-10, flavor: large, project_id: demo}
  - {id: 8cdb305f-dd2e-4609-ae36-aab0d1bc52d9, name: app-11, flavor: large, project_id: demo}
  - {id: aec6f024-5bd8-4d40-bc89-1b4a6a50df4d, name: web-12, flavor: medium, project_id: demo}
  - {id: 3b1287ff-f52d-4f5d-a164-99c9e25a7605, name: web-13, flavor: medium, project_id: demo}
  - {id: 26bb7dbd-2d1c-4af0-953e-7c2a26a2c0bd, name: db-11, flavor: xlarge, project_id: demo}
  - {id: 2eae05cf-96d0-4c5f-94c2-8c2e7c26847f, name: app-12, flavor: large, project_id: demo}
  - {id: 88daf401-6b40-43ef-a54b-0c4e010c4759, name: web-14, flavor: medium, project_id: demo}
  - {id: 519088f5-90fb-4d11-9c1c-aaf75e8766ed, name: db-12, flavor: xlarge, project_id: demo}
  - {id: ad1b72db-a7ab-41c2-9e1a-8ef4f341e07a, name: app-13, flavor: large, project_id: demo}
  - {id: e647cb8f-74e6-4a5d-8dd2-7a65bd628881, name: db-13, flavor: xlarge, project_id: demo}
  - {id: dfe01893-f3ae-40b6-87ac-1491def88334, name: db-14, flavor: xlarge, project_id: demo}
  - {id: 7b45145c-1a81-482c-a4e5-0cad66237a04, name: web-15, flavor: medium, project_id: demo}
  - {id: 30cbc97d-0fef-4928-a683-6886a260cd0b, name: web-16, flavor: medium, project_id: demo}
  - {id: 99c94309-570d-4195-9c24-42f9298cb3a5, name: web-17, flavor: medium, project_id: demo}
  - {id: 9118bb16-000f-49c8-9a35-8ca00d75985d, name: db-15, flavor: xlarge, project_id: demo}
  - {id: 068739fa-9d1d-42a0-9d15-8a2ff2ee4e45, name: web-18, flavor: medium, project_id: demo}
  - {id: a268aa87-2607-479d-a050-914a9d33a01c, name: app-14, flavor: large, project_id: demo}
  - {id: 1f7296ab-7961-4d92-9d39-d0a89a2ef80f, name: app-15, flavor: large, project_id: demo}
  - {id: fe3bfada-7cf2-4724-9953-ee261d87cec3, name: app-16, flavor: large, project_id: demo}
  - {id: 1a28f7b3-24e4-425a-95fc-899e4fd58dbe, name: app-17, flavor: large, project_id: demo}
  - {id: 43c71b9a-bd87-4865-97b6-fb7ebfeaa155, name: db-16, flavor: xlarge, project_id: demo}
  - {id: f373ca53-3488-4876-85e9-99f3842e7fc2, name: db-17, flavor: xlarge, project_id: demo}
  - {id: ea057543-8b0d-490b-b0a8-44e52587be6b, name: web-19, flavor: medium, project_id: demo}
  - {id: 4c4f9b06-8732-4e25-8215-a82a06ec41ad, name: db-18, flavor: xlarge, project_id: demo}
  - {id: 5de00997-84b5-4818-82d8-7208d86f40f6, name: app-18, flavor: large, project_id: demo}
  - {id: c59db916-5b0e-476f-aac3-4446e883a1d4, name: db-19, flavor: xlarge, project_id: demo}
  - {id: c7702420-8aa4-448c-8857-f9a43908f227, name: db-20, flavor: xlarge, project_id: demo}
  - {id: fc241d0b-c9d4-48b1-8fbf-33609cfc8652, name: web-20, flavor: medium, project_id: demo}
  - {id: cda6c6fd-bd68-4167-a693-4036d17e4497, name: web-21, flavor: medium, project_id: demo}
  - {id: bb2313f5-5b06-458e-be26-f36a8483f8b8, name: web-22, flavor: medium, project_id: demo}
  - {id: 42594052-78e4-498d-8787-f93bca44eb86, name: web-23, flavor: medium, project_id: demo}
  - {id: 727d8349-5822-4b77-b4de-2c089aea6429, name: web-24, flavor: medium, project_id: demo}
  - {id: fcf00fec-b91e-49e5-afe0-9f07cefe2a1f, name: web-25, flavor: medium, project_id: demo}
  - {id: 5d58c705-f979-404a-b47a-ebdd597a1ecf, name: web-26, flavor: medium, project_id: demo}
  - {id: 3451d013-5675-46ad-b25b-55dd78572976, name: app-19, flavor: large, project_id: demo}

aggregates:
  - name: zone-a
    metadata: {availability_zone: a}
    hosts: [node01, node02, node03, node04, node05, node06, node07, node08, node09, node10, node11, node12]
  - name: zone-b
    metadata: {availability_zone: b}
    hosts: [node13, node14, node15, node16, node17, node18, node19, node20, node21, node22, node23, node24]
  - name: zone-c
    metadata: {availability_zone: c}
    hosts: [node25, node26, node27, node28, node29, node30, node31, node32, node33, node34, node35, node36]
  - name: gpu
    metadata: {gpu: "true"}
    hosts: [node35, node36]

server_groups:
  - id: 5d1c0c0e-8f0b-4b53-8a3e-2c9f6f1d7a42
    project_id: demo
    policy: anti-affinity
    members: [a6a3a450-6513-470e-a69e-0d37f2a74de4, 10a3d6b2-aa05-411a-b271-5945795e8229]
  - id: 9c3a23cd-e67a-4b75-bc39-47249fc2d0a1
    project_id: demo
    policy: affinity
    members: [a09f76b5-a170-4338-b926-3059f28c105d]
  - id: e8c14743-7abe-4539-807d-1034d726c86b
    project_id: demo
    policy: soft-anti-affinity
  # Both are on node08, so `berth rebalance groups` parts them.
  - id: 2f6b8d14-5c0a-4e97-b3d2-7a1e9c4f6058
    project_id: demo
    policy: anti-affinity
    members: [c6f87718-6d76-407e-881e-d162ae2eb154, ec66a787-95e7-41d1-b731-af10506bf2ef]

pools:
  - {name: "node01@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 580, provisioned_capacity_gb: 420}
  - {name: "node02@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 800, provisioned_capacity_gb: 200}
  - {name: "node03@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 800, provisioned_capacity_gb: 200}
  - {name: "node04@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 400, provisioned_capacity_gb: 600}
  - {name: "node05@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 720, provisioned_capacity_gb: 280}
  - {name: "node06@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 400, provisioned_capacity_gb: 600}
  - {name: "node07@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 720, provisioned_capacity_gb: 280}
  - {name: "node08@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 400, provisioned_capacity_gb: 600}
  - {name: "node09@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 580, provisioned_capacity_gb: 420}
  - {name: "node09@lvm-thin#hdd", volume_backend_name: hdd, total_capacity_gb: 4000, free_capacity_gb: 3400, provisioned_capacity_gb: 1200,
     thin_provisioning_support: true, max_over_subscription_ratio: 2.0, reserved_percentage: 5}
  - {name: "node10@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 400, provisioned_capacity_gb: 600}
  - {name: "node10@lvm-thin#hdd", volume_backend_name: hdd, total_capacity_gb: 4000, free_capacity_gb: 2500, provisioned_capacity_gb: 3000,
     thin_provisioning_support: true, max_over_subscription_ratio: 2.0, reserved_percentage: 5}
  - {name: "node13@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 400, provisioned_capacity_gb: 600}
  - {name: "node14@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 800, provisioned_capacity_gb: 200}
  - {name: "node15@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 720, provisioned_capacity_gb: 280}
  - {name: "node16@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 720, provisioned_capacity_gb: 280}
  - {name: "node17@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 720, provisioned_capacity_gb: 280}
  - {name: "node18@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 800, provisioned_capacity_gb: 200}
  - {name: "node19@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 720, provisioned_capacity_gb: 280}
  - {name: "node20@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 150, provisioned_capacity_gb: 850}
  - {name: "node21@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 400, provisioned_capacity_gb: 600}
  - {name: "node21@lvm-thin#hdd", volume_backend_name: hdd, total_capacity_gb: 4000, free_capacity_gb: 1400, provisioned_capacity_gb: 5200,
     thin_provisioning_support: true, max_over_subscription_ratio: 2.0, reserved_percentage: 5}
  - {name: "node22@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 720, provisioned_capacity_gb: 280}
  - {name: "node22@lvm-thin#hdd", volume_backend_name: hdd, total_capacity_gb: 4000, free_capacity_gb: 1400, provisioned_capacity_gb: 5200,
     thin_provisioning_support: true, max_over_subscription_ratio: 2.0, reserved_percentage: 5}
  - {name: "node25@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 150, provisioned_capacity_gb: 850}
  - {name: "node26@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 400, provisioned_capacity_gb: 600}
  - {name: "node27@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 580, provisioned_capacity_gb: 420}
  - {name: "node28@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 720, provisioned_capacity_gb: 280}
  - {name: "node29@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 150, provisioned_capacity_gb: 850}
  - {name: "node30@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 150, provisioned_capacity_gb: 850}
  - {name: "node31@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 720, provisioned_capacity_gb: 280}
  - {name: "node32@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 800, provisioned_capacity_gb: 200}
  - {name: "node33@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 800, provisioned_capacity_gb: 200}
  - {name: "node33@lvm-thin#hdd", volume_backend_name: hdd, total_capacity_gb: 4000, free_capacity_gb: 1400, provisioned_capacity_gb: 5200,
     thin_provisioning_support: true, max_over_subscription_ratio: 2.0, reserved_percentage: 5}
  - {name: "node34@lvm#ssd", volume_backend_name: ssd, total_capacity_gb: 1000, free_capacity_gb: 800, provisioned_capacity_gb: 200}
  - {name: "node34@lvm-thin#hdd", volume_backend_name: hdd, total_capacity_gb: 4000, free_capacity_gb: 1400, provisioned_capacity_gb: 5200,
     thin_provisioning_support: true, max_over_subscription_ratio: 2.0, reserved_percentage: 5}
  - {name: "storage@ceph#volumes", volume_backend_name: ceph, storage_protocol: ceph, total_capacity_gb: 100000, free_capacity_gb: 71000,
     allocated_capacity_gb: 52000, thin_provisioning_support: true, max_over_subscription_ratio: 20.0}

volume_types:
  - {name: ssd, extra_specs: {volume_backend_name: ssd}}
  - {name: hdd, extra_specs: {volume_backend_name: hdd}}
  - {name: ceph, extra_specs: {volume_backend_name: ceph}}
  - {name: thick, extra_specs: {"provisioning:type": thick}}
  - {name: thin, extra_specs: {"provisioning:type": thin}}

volumes:
  - {id: 7c9e6679-7425-40de-944b-e07fc1f90ae7, host: "node07@lvm#ssd", size_gb: 80, volume_type: ssd, project_id: demo}
  - {id: 6f0e2289-23a5-4f88-af02-090bbfdefc15, host: "node07@lvm#ssd", size_gb: 200, volume_type: ssd, project_id: demo}
  - {id: d37ee915-31de-44f4-9f2a-8b79fc8e80b3, host: "node15@lvm#ssd", size_gb: 100, volume_type: ssd, project_id: demo}
  - {id: 40783f0a-072a-48d2-b606-defcdfb85c0d, host: "node33@lvm-thin#hdd", size_gb: 1000, volume_type: hdd, project_id: demo}
  # Has a copy in each zone.
  - {id: 3d93fd4c-804c-45d6-8aff-dcd13678bc8d, host: "node02@lvm#ssd", size_gb: 50, volume_type: ssd, project_id: demo,
     replicas: ["node14@lvm#ssd", "node26@lvm#ssd"]}
  # On shared storage, so local to no host.
  - {id: 4265bb31-5374-4902-9620-bf0dc38084a0, host: "storage@ceph#volumes", size_gb: 500, volume_type: ceph, project_id: demo}
  # Not placed yet.
  - {id: 218e0b7b-d58d-4db4-ab44-68068b5ab3ee, host: null, size_gb: 10, volume_type: ssd, project_id: demo}
  # Belongs to another project.
  - {id: 5a9196f0-bd6b-481a-a8f6-e0bd0f977044, host: "node20@lvm#ssd", size_gb: 40, volume_type: ssd, project_id: other}
  # Attached to a server on their own host.
  - {id: 0d6f3a52-71c4-4e0b-9a38-5b2e8c1f4d67, host: "node07@lvm#ssd", size_gb: 60, volume_type: ssd, project_id: demo,
     attached_to: [923a7369-94e3-4f91-9a61-dbe22e44158b]}
  - {id: b18c47e9-2f05-4a7d-8c61-e93d0a5f72b4, host: "node15@lvm#ssd", size_gb: 40, volume_type: ssd, project_id: demo,
     attached_to: [49952399-c4aa-4ac1-b7dc-76fb0f17a300]}
  # Attached to servers on node01, node03 and node14, so `berth locality` lists them, and a repair moves those.
  - {id: 52e9b7d0-c3a1-46f8-b024-7d1f6e8a93c5, host: "node04@lvm#ssd", size_gb: 120, volume_type: ssd, project_id: demo,
     attached_to: [a6a3a450-6513-470e-a69e-0d37f2a74de4]}
  - {id: e47a1c86-9b3d-4052-a7fe-28c5d60b19f3, host: "node05@lvm#ssd", size_gb: 30, volume_type: ssd, project_id: demo,
     attached_to: [a09f76b5-a170-4338-b926-3059f28c105d]}
  - {id: 8a30f5cb-46de-4917-93b2-c0e7a4d1586f, host: "node16@lvm#ssd", size_gb: 50, volume_type: ssd, project_id: demo,
     attached_to: [b774eb52-48db-40af-b215-8370d269a9a5]}

flavors:
  - {id: "1", name: small, vcpus: 1, memory_mb: 2048, root_gb: 20}
  - {id: "2", name: medium, vcpus: 2, memory_mb: 4096, root_gb: 40}
  - {id: "3", name: large, vcpus: 8, memory_mb: 16384, root_gb: 80}
  - {id: "4", name: xlarge, vcpus: 16, memory_mb: 65536, root_gb: 160}
  - {id: "5", name: gpu, vcpus: 8, memory_mb: 32768, root_gb: 80, extra_specs: {"resources:VGPU": "1", "trait:CUSTOM_GPU": required}}

images:
  - {id: 9556585e-a997-4351-b54a-09cde5cfedfa, name: debian, properties: {hw_architecture: x86_64, os_distro: debian}}
