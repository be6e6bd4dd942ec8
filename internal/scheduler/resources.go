package scheduler

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
)

// novaOnly matches the extra specs and image properties that ask for topology
// or devices. Nova's API does not tell which hosts can give them.
var novaOnly = regexp.MustCompile(`^(hw[:_](numa_|mem_page_size|mem_encryption|cpu_thread_policy|pmem|tpm_` +
	`|maxphysaddr_|ephemeral_encryption|firmware_stateless|virtio_packed_ring|sound_model|pci_numa_)|os[:_]secure_boot` +
	`|pci_passthrough:alias|accel:device_profile|(resources|trait)[\w-]+:)`)

// resolveResources works out what one instance takes, as Nova does for Placement.
func (j *job) resolveResources() {
	flavor := &j.req.Flavor
	disk := flavor.EphemeralGB + (flavor.SwapMB+1023)/1024
	if !j.req.BootFromVolume {
		disk += flavor.RootGB
	}
	amounts := map[string]int64{}
	set := func(class string, amount int64) {
		if amount == 0 {
			delete(amounts, class)
		} else {
			amounts[class] = amount
		}
	}
	set(hoststate.ClassVCPU, flavor.VCPUs)
	set(hoststate.ClassMemoryMB, flavor.MemoryMB)
	set(hoststate.ClassDiskGB, disk)
	for key, value := range flavor.ExtraSpecs {
		class, isResource := strings.CutPrefix(key, "resources:")
		if !isResource {
			continue
		}
		if amount, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32); err == nil && amount >= 0 {
			set(class, amount)
		} else {
			j.warnf("extra spec %s is ignored, as in Nova: %q is not an amount", key, value)
		}
	}
	if pinsCPUs(&j.req) {
		// Nova takes these from PCPU, or from VCPU on hosts that report none.
		delete(amounts, hoststate.ClassVCPU)
	}
	j.req.Resources, j.delegated = amounts, OnlyNovaJudges(&j.req)
}

// OnlyNovaJudges lists what a request's flavor and image ask that Berth cannot
// see. A Decision's Delegated begins with it.
func OnlyNovaJudges(req *hoststate.Request) (needs []Delegation) {
	if pinsCPUs(req) {
		needs = append(needs, Delegation{Name: "CPU pinning", Why: "only Nova knows which dedicated CPUs are free"})
	}
	for _, specs := range [...]map[string]string{req.Flavor.ExtraSpecs, req.Image.Properties} {
		for key := range specs {
			if novaOnly.MatchString(key) {
				needs = append(needs, Delegation{Name: key, Why: "only Nova knows the hosts' topology and devices"})
			}
		}
	}
	slices.SortFunc(needs, func(a, b Delegation) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(needs)
}

func pinsCPUs(req *hoststate.Request) bool {
	for _, policy := range [...]string{req.Flavor.ExtraSpecs["hw:cpu_policy"], req.Image.Properties["hw_cpu_policy"]} {
		if policy == "dedicated" || policy == "mixed" {
			return true
		}
	}
	dedicated := req.Flavor.ExtraSpecs["resources:PCPU"]
	return dedicated != "" && dedicated != "0"
}
