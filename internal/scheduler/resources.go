package scheduler

import (
	"maps"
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
	amounts := map[string]int64{hoststate.ClassVCPU: flavor.VCPUs, hoststate.ClassMemoryMB: flavor.MemoryMB, hoststate.ClassDiskGB: disk}
	for key, value := range flavor.ExtraSpecs {
		class, isResource := strings.CutPrefix(key, "resources:")
		if !isResource {
			continue
		}
		if amount, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32); err == nil && amount >= 0 {
			amounts[class] = amount
		} else {
			j.warnf("extra spec %s is ignored, as in Nova: %q is not an amount", key, value)
		}
	}
	if amounts["PCPU"] > 0 || pinsCPUs(flavor.ExtraSpecs["hw:cpu_policy"]) || pinsCPUs(j.req.Image.Properties["hw_cpu_policy"]) {
		// Nova takes these from PCPU, or from VCPU on hosts that report none.
		delete(amounts, hoststate.ClassVCPU)
		j.delegate("CPU pinning", "only Nova knows which dedicated CPUs are free")
	}
	maps.DeleteFunc(amounts, func(_ string, amount int64) bool { return amount == 0 })
	j.req.Resources = amounts

	var keys []string
	for _, specs := range [...]map[string]string{flavor.ExtraSpecs, j.req.Image.Properties} {
		for key := range specs {
			if novaOnly.MatchString(key) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		j.delegate(key, "only Nova knows the hosts' topology and devices")
	}
}

func pinsCPUs(policy string) bool { return policy == "dedicated" || policy == "mixed" }
