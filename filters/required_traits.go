package filters

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

// traitKey matches an extra spec that names a trait, in any request group.
var traitKey = regexp.MustCompile(`^trait[\w-]{0,64}:(.*)$`)

// impliedTraits lists the settings from which Nova derives a required trait. Each is
// named as an extra spec; the image property has an underscore for the colon.
var impliedTraits = map[string]map[string]string{
	"hw:cpu_thread_policy": {"require": "HW_CPU_HYPERTHREADING"},
	"hw:maxphysaddr_mode": {
		"passthrough": "COMPUTE_ADDRESS_SPACE_PASSTHROUGH", "emulate": "COMPUTE_ADDRESS_SPACE_EMULATED",
	},
	"hw:pci_numa_affinity_policy": {"socket": "COMPUTE_SOCKET_PCI_NUMA_AFFINITY"},
	"hw:tpm_version":              {"1.2": "COMPUTE_SECURITY_TPM_1_2", "2.0": "COMPUTE_SECURITY_TPM_2_0"},
	"os:secure_boot":              {"required": "COMPUTE_SECURITY_UEFI_SECURE_BOOT"},
}

// requiredTraits returns the traits that Nova requires of any of a request's
// resource providers: those that flavor and image name, and those that they imply.
func requiredTraits(req *hoststate.Request) map[string]bool {
	specs, properties := req.Flavor.ExtraSpecs, req.Image.Properties
	required := map[string]bool{}
	for key, value := range specs {
		if match := traitKey.FindStringSubmatch(key); match != nil && value == "required" {
			required[match[1]] = true
		}
	}
	for key, value := range properties {
		if trait, isTrait := strings.CutPrefix(key, "trait:"); isTrait && value == "required" {
			required[trait] = true
		}
	}

	// Nova's API has refused a flavor and an image that contradict each other.
	setting := func(key string) string { return cmp.Or(specs[key], properties[strings.Replace(key, ":", "_", 1)]) }
	for key, traits := range impliedTraits {
		if trait := traits[setting(key)]; trait != "" {
			required[trait] = true
		}
	}
	if setting("hw:tpm_version") != "" {
		required["COMPUTE_SECURITY_"+traitName(cmp.Or(setting("hw:tpm_model"), "tpm-tis"))] = true
	}
	if specmatch.IsTrue(specs["hw:mem_encryption"]) || specmatch.IsTrue(properties["hw_mem_encryption"]) {
		required["HW_CPU_X86_"+traitName(cmp.Or(setting("hw:mem_encryption_model"), "amd-sev"))] = true
	}
	if specmatch.IsTrue(properties["hw_firmware_stateless"]) && properties["hw_firmware_type"] == "uefi" {
		required["COMPUTE_SECURITY_STATELESS_FIRMWARE"] = true
	}
	return required
}

func traitName(model string) string { return strings.ToUpper(strings.ReplaceAll(model, "-", "_")) }
