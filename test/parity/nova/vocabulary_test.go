//go:build parity

package nova

import (
	"maps"
	"slices"
)

// zed is the major version of Zed's Nova.
const zed = 26

// vocabulary is what the generator draws from.
type vocabulary struct {
	filters                                                  []string
	weighers, options, metadata, extraSpecs, imageProperties map[string]string
	features                                                 []feature
}

// vocabularyOf leaves out what a release lacks, and for Zed what Berth does as the current release does.
func vocabularyOf(release int) vocabulary {
	if release == zed {
		return vocabulary{
			filters: append(slices.Clone(selectiveFilters), "AvailabilityZoneFilter"), weighers: weigherModules,
			options: options, metadata: metadata, extraSpecs: extraSpecs, imageProperties: imageProperties,
			features: features,
		}
	}
	with := func(common, more map[string]string) map[string]string {
		all := maps.Clone(common)
		maps.Copy(all, more)
		return all
	}
	return vocabulary{
		filters: selectiveFilters,
		weighers: with(weigherModules, texts{
			"NumInstancesWeigher": "num_instances", "HypervisorVersionWeigher": "hypervisor_version",
		}),
		options: with(options, texts{
			"num_instances_weight_multiplier": "1|-2", "hypervisor_version_weight_multiplier": "0|-3",
		}),
		metadata: with(metadata, texts{
			"filter_tenant_id_2": "blue", "num_instances_weight_multiplier": "3",
			"hypervisor_version_weight_multiplier": "-1",
		}),
		extraSpecs: with(extraSpecs, texts{"hw:maxphysaddr_bits": "40|46|52"}),
		imageProperties: with(imageProperties, texts{
			"hypervisor_version_requires": "<=8.0|>=7|<6.2.0.1|>=v6.2rc1|>=6.2.post1|<8.0.1.dev2|==6.2.0.0",
		}),
		features: slices.Concat(features, currentFeatures),
	}
}

type texts = map[string]string

// feature is what a flavor and an image ask together, and a trait that Nova may then require.
type feature struct {
	specs, properties texts
	trait             string
}

var features = []feature{
	{texts{"trait:CUSTOM_A": "required"}, nil, "CUSTOM_A"},
	{texts{"trait:CUSTOM_A": "forbidden"}, nil, "CUSTOM_A"},
	{nil, texts{"trait:CUSTOM_A": "required"}, "CUSTOM_A"},
	{texts{"resources_gpu:VGPU": "1", "trait_gpu:CUSTOM_B": "required"}, nil, "CUSTOM_B"},
	{texts{"hw:tpm_version": "2.0"}, nil, "COMPUTE_SECURITY_TPM_2_0"},
	{nil, texts{"hw_tpm_version": "1.2"}, "COMPUTE_SECURITY_TPM_1_2"},
	{nil, texts{"os_secure_boot": "required"}, "COMPUTE_SECURITY_UEFI_SECURE_BOOT"},
	{texts{"os:secure_boot": "optional"}, nil, "COMPUTE_SECURITY_UEFI_SECURE_BOOT"},
	{texts{"hw:cpu_policy": "dedicated", "hw:cpu_thread_policy": "require"}, nil, "HW_CPU_HYPERTHREADING"},
	{texts{"hw:cpu_policy": "dedicated", "hw:cpu_thread_policy": "isolate"}, nil, "HW_CPU_HYPERTHREADING"},
	{texts{"hw:pci_numa_affinity_policy": "socket"}, nil, "COMPUTE_SOCKET_PCI_NUMA_AFFINITY"},
}

var currentFeatures = []feature{
	{texts{"hw:tpm_version": "2.0"}, nil, "COMPUTE_SECURITY_TPM_TIS"},
	{texts{"hw:tpm_version": "2.0"}, texts{"hw_tpm_model": "tpm-crb"}, "COMPUTE_SECURITY_TPM_CRB"},
	{texts{"hw:maxphysaddr_mode": "emulate"}, nil, "COMPUTE_ADDRESS_SPACE_EMULATED"},
	{nil, texts{"hw_maxphysaddr_mode": "passthrough"}, "COMPUTE_ADDRESS_SPACE_PASSTHROUGH"},
	{nil, texts{"hw_firmware_stateless": "true", "hw_firmware_type": "uefi"}, "COMPUTE_SECURITY_STATELESS_FIRMWARE"},
	{nil, texts{"hw_firmware_stateless": "true"}, "COMPUTE_SECURITY_STATELESS_FIRMWARE"},
	{texts{"hw:mem_encryption": "yes"}, texts{"hw_firmware_type": "uefi", "hw_machine_type": "q35"}, "HW_CPU_X86_AMD_SEV"},
	{
		texts{"hw:mem_encryption": "yes", "hw:mem_encryption_model": "amd-sev-es"},
		texts{"hw_firmware_type": "uefi", "hw_machine_type": "q35"}, "HW_CPU_X86_AMD_SEV_ES",
	},
}

// preFilters do the work of Nova's request pre-filters, and must each reject some host in a run.
var preFilters = []string{
	"AvailabilityZoneFilter", "PlacementIsolationFilter", "PlacementStatusFilter", "PlacementTenantFilter",
}

// selectiveFilters must each reject some host in a run.
var selectiveFilters = []string{
	"AggregateImagePropertiesIsolation", "AggregateInstanceExtraSpecsFilter", "AggregateIoOpsFilter",
	"AggregateMultiTenancyIsolation", "AggregateNumInstancesFilter", "AggregateTypeAffinityFilter",
	"ComputeCapabilitiesFilter", "ComputeFilter", "DifferentHostFilter",
	"ImagePropertiesFilter", "IoOpsFilter", "IsolatedHostsFilter", "JsonFilter", "MetricsFilter", "NumInstancesFilter",
	"SameHostFilter", "ServerGroupAffinityFilter", "ServerGroupAntiAffinityFilter", "SimpleCIDRAffinityFilter",
}

var weigherModules = map[string]string{
	"RAMWeigher": "ram", "CPUWeigher": "cpu", "DiskWeigher": "disk", "IoOpsWeigher": "io_ops",
	"BuildFailureWeigher": "compute", "MetricsWeigher": "metrics",
	"ServerGroupSoftAffinityWeigher": "affinity", "ServerGroupSoftAntiAffinityWeigher": "affinity",
}

var policies = map[string]string{
	"ServerGroupAffinityFilter": "affinity", "ServerGroupAntiAffinityFilter": "anti-affinity",
	"ServerGroupSoftAffinityWeigher": "soft-affinity", "ServerGroupSoftAntiAffinityWeigher": "soft-anti-affinity",
}

var images = []string{"11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"}

// In the maps below, | separates the values that a key may take.

var options = map[string]string{
	"ram_weight_multiplier": "-1|0|2.5", "cpu_weight_multiplier": "-0.5|3", "disk_weight_multiplier": "0|-2",
	"io_ops_weight_multiplier": "1|-4", "build_failure_weight_multiplier": "0|2",
	"soft_affinity_weight_multiplier": "5", "soft_anti_affinity_weight_multiplier": "0.5",
	"restrict_isolated_hosts_to_isolated_images":     "false",
	"image_properties_default_architecture":          "x86_64|aarch64",
	"aggregate_image_properties_isolation_namespace": "hw|os",
	"aggregate_image_properties_isolation_separator": "_",
}

var metadata = map[string]string{
	"class": "fast|slow|fast, cheap|", "rack": "1|2,7|12", "site:room": "a|b",
	"filter_tenant_id": "red|red , green|", "instance_type": "m1|m2, m3",
	"os_distro": "alpine|alpine,gentoo", "os_type": "linux|Linux", "hw_architecture": "x86_64|amd64",
	"hw_pmu": "True|true", "hw_cpu_cores": "2|4", "purpose": "build",
	"max_io_ops_per_host": "0|2|9|3.0|1,2", "max_instances_per_host": "1| 4 |9|2.5|none",
	"ram_weight_multiplier": "-3|0|1e1|1,2", "cpu_weight_multiplier": "4|off", "disk_weight_multiplier": "-1.5",
	"io_ops_weight_multiplier": "2", "build_failure_weight_multiplier": "-1|7", "metrics_weight_multiplier": "0|3",
	"soft_affinity_weight_multiplier": "-2", "soft_anti_affinity_weight_multiplier": "6",
}

var extraSpecs = map[string]string{
	"class":                               "fast|s!= fast|<or> slow <or> cheap|<in> ea|<all-in> a s|s>= g|s==",
	"aggregate_instance_extra_specs:rack": "= 2|<= 2|== 7.0|!= 1|s< 2|> 1",
	"aggregate_instance_extra_specs:site:room": "a",
	"quota:class": "slow",

	"host": "<in> -1|s> compute-4", "nodename": "compute-2", "host_ip": "<in> 10.0.1.",
	"hypervisor_type": "QEMU|s!= QEMU", "hypervisor_version": ">= 6002000|4011",
	"free_ram_mb": ">= 4096|<= 0", "capabilities:free_disk_mb": "= 20480", "capabilities:disk_mb_used": "<= 102400",
	"vcpus_total": "16|== 8", "vcpus_used": "<= 6", "total_usable_ram_mb": "!= 8192",
	"total_usable_disk_gb": "<or> 80 <or> 160",
	"cpu_allocation_ratio": "16.0|16|>= 1.5", "ram_allocation_ratio": "1.5", "capabilities:disk_allocation_ratio": "<= 1",
	"num_instances": "0|<= 2", "num_io_ops": "<= 1", "failed_builds": "0",
	"capabilities:cpu_info:model": "EPYC|<in> lake", "capabilities:cpu_info:topology:threads": "2|>= 2",
	"capabilities:cpu_info:features": "<in> avx|<in> 'avx'|<all-in> avx2 pdpe1gb|[]",
	"capabilities:cpu_info:topology": "{'threads': 1}", "capabilities:cpu_info": `<in> "EPYC"`,
	"capabilities:cpu_info:cache": "1", "capabilities:colour": "s!= red",
	"capabilities:supported_instances": "<in> 'aarch64'",
}

var imageProperties = map[string]string{
	"hw_architecture": "x86_64|AMD64|aarch64|i386", "architecture": "x86_64|i686",
	"img_hv_type": "kvm|QEMU|xapi", "hypervisor_type": "qemu", "hw_vm_mode": "hvm|pv", "vm_mode": "hv",
	"img_hv_requested_version": ">=6.2|<6.2.0|>4.11, !=8.0.1|==4.11|>6.2a1", "hypervisor_version_requires": "<=8.0",
	"os_distro": "alpine|gentoo|", "vmware_ostype": "gentoo", "os_type": "Linux|windows",
	"hw_pmu": "yes|false", "hw_cpu_cores": "02|0|8", "purpose": "test",
}

var comparisons = []string{
	`[">=", "$free_ram_mb", 4096]`, `["<", "$num_io_ops", 2, "$num_instances"]`, `[">", "$free_disk_mb", 0]`,
	`["<=", "$cpu_allocation_ratio", 1.5]`, `["=", "$hypervisor_type", "QEMU"]`, `["<", "$host", "compute-3"]`,
	`["in", "$vcpus_total", 8, "16", 64.0]`, `["=", "$service.disabled", false]`, `["=", "$failed_builds", true]`,
	`["=", "$missing", "$num_instances", "", null, 1]`, `["=", "$missing", 1]`, `["or", "$failed_builds", {}]`, `[]`,
}
