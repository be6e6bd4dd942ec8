package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

// unlikeHosts has two hosts that differ in every attribute, and one that reports nothing.
var unlikeHosts = hoststate.Cloud{Hosts: []host{
	{
		Name: "amd", Enabled: true, HypervisorType: "QEMU", HypervisorVersion: 7002000, Instances: []string{"1", "2"},
		MemoryMB: hoststate.Resource{Total: 4096, Reserved: 512, Used: 1536},
		VCPUs:    hoststate.Resource{Total: 8, AllocationRatio: 4},
		Stats:    texts{"boot_mode": "uefi", "raid": `{"level": 6}`},
		CPUInfo: map[string]any{
			"vendor": "AMD", "features": []any{"aes", "avx2"}, "topology": map[string]any{"cores": 8.0},
		},
	},
	{Name: "bare"},
	{
		Name: "intel", Enabled: true, HypervisorType: "hyperv", HypervisorVersion: 6003, NumIOOps: 3,
		Stats:    texts{"boot_mode": "bios", "raid": "none"},
		MemoryMB: hoststate.Resource{Total: 8192}, VCPUs: hoststate.Resource{Total: 32, Reserved: 2, Used: 1},
		CPUInfo: map[string]any{"vendor": "Intel", "features": []any{"aes", "avx"}},
	},
}}

func TestComputeCapabilitiesFilter(t *testing.T) {
	asking := func(key, value string, pass ...string) scenario {
		return scenario{req: withSpecs(texts{key: value}), pass: append([]string{}, pass...)}
	}
	lacking := func(key string, fact hoststate.Fact) scenario {
		return scenario{req: withSpecs(texts{key: "1"}), unknown: []hoststate.Fact{fact}, err: unexposed(fact)}
	}
	run(t, "ComputeCapabilitiesFilter", unlikeHosts, map[string]scenario{
		"no specs":         {},
		"specs for others": {req: withSpecs(texts{"hw:hypervisor_type": "x"})},
		"spec for an aggregate": {
			req: withSpecs(texts{"ssd": "true"}), unknown: []hoststate.Fact{hoststate.FactStats},
			pass: []string{"amd", "bare", "intel"},
		},
		"statistic":              asking("capabilities:boot_mode", "uefi", "amd"),
		"statistic by full path": asking("capabilities:stats:boot_mode", "bios", "intel"),
		"unscoped statistic":     asking("boot_mode", "uefi", "amd", "bare"),
		"JSON in a statistic":    asking("capabilities:raid:level", ">= 5", "amd"),
		"unscoped attribute":     asking("hypervisor_type", "QEMU", "amd"),
		"at least, inclusive":    asking("capabilities:free_ram_mb", ">= 2048", "amd", "intel"),
		"at most, inclusive":     asking("capabilities:free_ram_mb", "<= 2048", "amd", "bare"),
		"number as text":         asking("capabilities:num_instances", "2", "amd"),
		"not equal":              asking("num_io_ops", "!= 3", "amd", "bare"),
		"reserve counts as use":  asking("vcpus_used", "== 3", "intel"),
		"ratio as text":          asking("cpu_allocation_ratio", "4.0", "amd"),
		"version as text":        asking("hypervisor_version", "7002000", "amd"),
		"absent is not zero":     asking("hypervisor_version", "<= 7000000", "intel"),
		"nested":                 asking("capabilities:cpu_info:topology:cores", "8", "amd"),
		"part of a feature":      asking("capabilities:cpu_info:features", "<in> avx", "amd", "intel"),
		"whole feature":          asking("capabilities:cpu_info:features", "<in> 'avx'", "intel"),
		"cpu_info is JSON":       asking("capabilities:cpu_info", `<in> "AMD"`, "amd"),
		"path past a value":      asking("capabilities:cpu_info:vendor:name", "AMD"),
		"service state":          asking("capabilities:service:disabled", "True", "bare"),
		"no such capability":     asking("capabilities:colour", "red"),
		"every spec must hold": {
			req: withSpecs(texts{"capabilities:cpu_info:vendor": "Intel", "free_ram_mb": ">= 9000"}), pass: nobody,
			reasons: texts{
				"amd":   `has cpu_info:vendor AMD, and the flavor asks for "Intel"`,
				"bare":  `reports no cpu_info:vendor, and the flavor asks for "Intel"`,
				"intel": `has free_ram_mb 8192, and the flavor asks for ">= 9000"`,
			},
		},
		"hidden cpu_info":           lacking("capabilities:cpu_info:vendor", hoststate.FactCPUInfo),
		"hidden I/O load":           lacking("num_io_ops", hoststate.FactIOOps),
		"hidden statistic":          lacking("capabilities:boot_mode", hoststate.FactStats),
		"hidden unscoped statistic": lacking("io_workload", hoststate.FactStats),
		"another fact is hidden": {
			req: withSpecs(texts{"vcpus_total": ">= 16"}), unknown: []hoststate.Fact{hoststate.FactCPUInfo},
			pass: []string{"intel"},
		},
		"beyond every source": {
			req: withSpecs(texts{"capabilities:numa_topology:cells": "2"}),
			err: &Delegated{"only Nova knows a host's numa_topology.cells"},
		},
	})
}
