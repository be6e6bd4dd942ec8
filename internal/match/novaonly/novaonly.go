// Package novaonly lists what a flavor or an image asks of a host that Nova's API
// does not show: NUMA topology, PCI devices and other devices.
package novaonly

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

// Kind says which of Nova's own checks judges a [Need].
type Kind int

// The kinds. Placement judges a Device.
const (
	NUMA Kind = iota
	PCI
	Device
)

// Need is one such demand. Name is usually the extra spec or image property.
type Need struct {
	Name string
	Kind Kind
}

// keys has one group for each Kind, in their order.
var keys = regexp.MustCompile(`^(?:` +
	`(hw[:_](?:numa_|mem_page_size|cpu_thread_policy|pmem)|resources[\w-]+:PCPU$)|` +
	`(pci_passthrough:alias)|` +
	`(hw[:_](?:mem_encryption|tpm_|maxphysaddr_|ephemeral_encryption|firmware_stateless|virtio_packed_ring` +
	`|sound_model|pci_numa_)|os[:_]secure_boot|accel:device_profile|(?:resources|trait)[\w-]+:))`)

// Needs returns them in name order.
func Needs(req *hoststate.Request) (needs []Need) {
	if PinsCPUs(req) {
		needs = append(needs, Need{"CPU pinning", NUMA})
	}
	for _, specs := range [...]map[string]string{req.Flavor.ExtraSpecs, req.Image.Properties} {
		for key := range specs {
			if groups := keys.FindStringSubmatch(key); groups != nil {
				needs = append(needs, Need{key, Kind(slices.Index(groups[1:], groups[0]))})
			}
		}
	}
	slices.SortFunc(needs, func(a, b Need) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(needs)
}

// PinsCPUs reports whether the instance gets dedicated CPUs.
func PinsCPUs(req *hoststate.Request) bool {
	for _, policy := range [...]string{req.Flavor.ExtraSpecs["hw:cpu_policy"], req.Image.Properties["hw_cpu_policy"]} {
		if policy == "dedicated" || policy == "mixed" {
			return true
		}
	}
	dedicated := req.Flavor.ExtraSpecs["resources:PCPU"]
	return dedicated != "" && dedicated != "0"
}
