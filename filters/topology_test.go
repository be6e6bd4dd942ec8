package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestFiltersThatNovaApplies(t *testing.T) {
	numa := &Delegated{"only Nova knows the hosts' NUMA topology"}
	run(t, "NUMATopologyFilter", hoststate.Cloud{}, map[string]scenario{
		"no topology": {
			req: withSpecs(texts{"hw:cpu_policy": "shared", "hw:cpu_sockets": "2", "pci_passthrough:alias": "a:1"}),
		},
		"cells":          {req: withSpecs(texts{"hw:numa_nodes": "2"}), err: numa},
		"pinning":        {req: withSpecs(texts{"hw:cpu_policy": "dedicated"}), err: numa},
		"dedicated CPUs": {req: withSpecs(texts{"resources:PCPU": "2"}), err: numa},
		"huge pages":     {req: withImage(texts{"hw_mem_page_size": "large"}), err: numa},
	})
	run(t, "PciPassthroughFilter", hoststate.Cloud{}, map[string]scenario{
		"no device": {req: withSpecs(texts{"hw:numa_nodes": "2"})},
		"alias": {
			req: withSpecs(texts{"pci_passthrough:alias": "gpu:1"}),
			err: &Delegated{"only Nova knows the hosts' PCI devices"},
		},
	})
	run(t, "AllHostsFilter", hoststate.Cloud{}, map[string]scenario{"never applies": {}})
}

func TestTopologyFilters(t *testing.T) {
	cell := func(siblings ...[]int) []hoststate.NUMACell {
		return []hoststate.NUMACell{{MemoryMB: 1024, Dedicated: hoststate.CPUSet{}.With(0, 1), Siblings: siblings}}
	}
	cloud := hoststate.Cloud{Hosts: []host{
		{Name: "bare"},
		{Name: "cores", Topology: &hoststate.Topology{Cells: cell([]int{0}, []int{1})}},
		{Name: "threads", Topology: &hoststate.Topology{Cells: cell([]int{0, 1}), Pools: []hoststate.PCIPool{{Cell: 1, Count: 1}}}},
	}}
	cells := []hoststate.GuestCell{{Dedicated: 2, MemoryMB: 512}}
	devices := []hoststate.PCIRequest{{Count: 1, Specs: []texts{{}}}}
	pinned := request{Topology: &hoststate.TopologyRequest{CPUPolicy: "dedicated", Cells: cells}}
	both := request{Topology: &hoststate.TopologyRequest{CPUPolicy: "dedicated", Cells: cells, PCI: devices}}
	threaded := withImage(texts{"hw_cpu_policy": "dedicated", "hw_cpu_thread_policy": "require"})
	threaded.Topology = pinned.Topology
	hidden := []hoststate.Fact{hoststate.FactTopology}

	run(t, "NUMATopologyFilter", cloud, map[string]scenario{
		"no cells": {req: request{Topology: &hoststate.TopologyRequest{PCI: devices}}},
		"pinned": {
			req: pinned, pass: []string{"cores", "threads"}, reasons: texts{"bare": "has 0 NUMA cells, and the instance needs 1"},
		},
		"the image requires threads": {
			req: threaded, pass: []string{"threads"},
			reasons: texts{"cores": "has 1 thread a core, and the instance requires sibling threads"},
		},
		"a device in another cell": {req: both, pass: nobody},
		"hidden":                   {req: pinned, unknown: hidden, err: &Delegated{"only Nova knows the hosts' NUMA topology"}},
	})
	run(t, "PciPassthroughFilter", cloud, map[string]scenario{
		"no device": {req: pinned},
		"a device in any cell": {
			req: both, pass: []string{"threads"}, reasons: texts{"cores": "has 0 free PCI devices for a port, and needs 1"},
		},
		"hidden": {req: both, unknown: hidden, err: unknownDevices},
	})
}
