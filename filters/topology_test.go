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
