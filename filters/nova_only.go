package filters

import (
	"context"
	"regexp"

	"github.com/berth/berth/hoststate"
)

// The keys of extra specs and image properties that give an instance a NUMA
// topology, or PCI devices.
var (
	numaKeys = regexp.MustCompile(`^(hw[:_](numa_|mem_page_size$|cpu_policy$|cpu_thread_policy$|pmem$)|resources[\w-]*:PCPU$)`)
	pciKeys  = regexp.MustCompile(`^pci_passthrough:alias$`)
)

// Nova's API shows neither a host's NUMA cells nor its PCI devices, so these
// two hand over the requests that they concern, and pass all others as Nova's do.
var (
	numaTopology   = delegateOn(numaKeys, "only Nova knows the hosts' NUMA topology")
	pciPassthrough = delegateOn(pciKeys, "only Nova knows the hosts' PCI devices")
)

func delegateOn(keys *regexp.Regexp, why string) Filter {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		for _, specs := range [...]map[string]string{req.Flavor.ExtraSpecs, req.Image.Properties} {
			for key, value := range specs {
				// The CPU policy "shared" is the default spelled out.
				if value != "shared" && keys.MatchString(key) {
					return nil, &Delegated{Why: why}
				}
			}
		}
		return nil, nil
	}
}
