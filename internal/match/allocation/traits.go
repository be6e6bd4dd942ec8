package allocation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

const (
	traitHyperthreading = "HW_CPU_HYPERTHREADING"
	traitOwnerNova      = "OWNER_NOVA"
	tpmSecretPrefix     = "COMPUTE_SECURITY_TPM_SECRET_SECURITY_"
)

// settingTraits has the trait that each value of a setting requires of the unnumbered group.
var settingTraits = map[string]map[string]string{
	"hw:maxphysaddr_mode": {
		"passthrough": "COMPUTE_ADDRESS_SPACE_PASSTHROUGH", "emulate": "COMPUTE_ADDRESS_SPACE_EMULATED",
	},
	"hw:pci_numa_affinity_policy": {"socket": "COMPUTE_SOCKET_PCI_NUMA_AFFINITY"},
	"hw:tpm_version":              {"1.2": "COMPUTE_SECURITY_TPM_1_2", "2.0": "COMPUTE_SECURITY_TPM_2_0"},
	"os:secure_boot":              {"required": "COMPUTE_SECURITY_UEFI_SECURE_BOOT"},
}

func impliedTraits(req *hoststate.Request) (traits []string) {
	for key, byValue := range settingTraits {
		if trait := byValue[setting(req, key)]; trait != "" {
			traits = append(traits, trait)
		}
	}
	if isOn(req, "hw:mem_encryption") {
		traits = append(traits, "HW_CPU_X86_"+traitName(cmp.Or(setting(req, "hw:mem_encryption_model"), "amd-sev")))
	}
	if image := req.Image.Properties; specmatch.IsTrue(image["hw_firmware_stateless"]) &&
		image["hw_firmware_type"] == "uefi" {
		traits = append(traits, "COMPUTE_SECURITY_STATELESS_FIRMWARE")
	}
	return traits
}

// reportedTrait is a trait that older releases neither report nor ask for. It is required
// of the hosts that report any of its family.
type reportedTrait struct {
	trait  string
	family []string
}

func tpmModelTrait(req *hoststate.Request) string {
	if setting(req, "hw:tpm_version") == "" {
		return ""
	}
	return "COMPUTE_SECURITY_" + traitName(cmp.Or(setting(req, "hw:tpm_model"), "tpm-tis"))
}

func tpmTraits(req *hoststate.Request) []reportedTrait {
	model := tpmModelTrait(req)
	if model == "" {
		return nil
	}
	return []reportedTrait{
		{model, []string{"COMPUTE_SECURITY_TPM_TIS", "COMPUTE_SECURITY_TPM_CRB"}},
		{
			tpmSecretPrefix + traitName(cmp.Or(req.Flavor.ExtraSpecs["hw:tpm_secret_security"], "user")),
			[]string{tpmSecretPrefix + "USER", tpmSecretPrefix + "HOST", tpmSecretPrefix + "DEPLOYMENT"},
		},
	}
}

// rootTraits returns what Nova's pre-filters require of the compute node's own provider.
func rootTraits(req *hoststate.Request, options Options) (traits []string) {
	add := func(needed bool, trait string) {
		if needed {
			traits = append(traits, trait)
		}
	}
	if options.ImageTypeSupport && !req.BootFromVolume {
		trait := ImageTypeTrait(req.Image.DiskFormat)
		add(trait != "", trait)
	}
	if options.ImageMetadata {
		traits = append(traits, deviceTraits(req.Image.Properties)...)
	}
	specs := req.Flavor.ExtraSpecs
	add(specs["accel:device_profile"] != "", "COMPUTE_ACCELERATORS")
	add(isOn(req, "hw:virtio_packed_ring"), "COMPUTE_NET_VIRTIO_PACKED")
	add(remoteManaged(req.Topology), "COMPUTE_REMOTE_MANAGED_PORTS")
	add(setting(req, "hw:sound_model") == "virtio", "COMPUTE_SOUND_MODEL_VIRTIO")
	if isOn(req, "hw:ephemeral_encryption") {
		format := setting(req, "hw:ephemeral_encryption_format")
		add(true, "COMPUTE_EPHEMERAL_ENCRYPTION")
		add(format != "", "COMPUTE_EPHEMERAL_ENCRYPTION_"+traitName(format))
	}
	if security := specs["hw:tpm_secret_security"]; security != "" && security != "user" {
		add(tpmModelTrait(req) != "", tpmSecretPrefix+traitName(security))
	}
	return traits
}

// remoteManaged reports whether a port is on a DPU. Nova tags such a port's PCI request.
func remoteManaged(topology *hoststate.TopologyRequest) bool {
	return topology != nil && slices.ContainsFunc(topology.PCI, func(device hoststate.PCIRequest) bool {
		return device.Alias == "" && slices.ContainsFunc(device.Specs, func(tags map[string]string) bool {
			return specmatch.IsTrue(tags["remote_managed"])
		})
	})
}

var imageTypes = strings.Fields("AKI AMI ARI ISO PLOOP QCOW2 RAW VDI VHD VHDX VMDK")

// ImageTypeTrait returns the trait of the hosts that can boot a disk format, or "" if there is none.
func ImageTypeTrait(diskFormat string) string {
	if format := strings.ToUpper(diskFormat); slices.Contains(imageTypes, format) {
		return "COMPUTE_IMAGE_TYPE_" + format
	}
	return ""
}

var buses = strings.Fields("FDC IDE LXC SATA SCSI USB VIRTIO UML XEN")

// deviceProperties lists the image properties that name a trait, with the values that have one.
var deviceProperties = []struct {
	name, prefix string
	values       []string
}{
	{"hw_cdrom_bus", "COMPUTE_STORAGE_BUS_", buses},
	{"hw_disk_bus", "COMPUTE_STORAGE_BUS_", buses},
	{"hw_video_model", "COMPUTE_GRAPHICS_MODEL_", strings.Fields("BOCHS CIRRUS GOP NONE QXL VGA VIRTIO VMVGA XEN")},
	{"hw_vif_model", "COMPUTE_NET_VIF_MODEL_", strings.Fields(
		"E1000 E1000E IGB LAN9118 NETFRONT NE2K_PCI PCNET RTL8139 SPAPR_VLAN SRIOV VIRTIO VMXNET VMXNET3")},
	{"hw_architecture", "HW_ARCH_", strings.Fields(`ALPHA ARMV6 ARMV7 ARMV7B AARCH64 CRIS I686 IA64 LM32 M68K
		MICROBLAZE MICROBLAZEEL MIPS MIPSEL MIPS64 MIPS64EL OPENRISC PARISC PARISC64 PPC PPCLE PPC64 PPC64LE PPCEMB
		S390 S390X SH4 SH4EB SPARC SPARC64 UNICORE32 X86_64 XTENSA XTENSAEB`)},
	{"hw_emulation_architecture", "COMPUTE_ARCH_", strings.Fields("AARCH64 PPC64LE MIPSEL S390X RISCV64 X86_64")},
	// Nova leaves MODEL_ out of this prefix, so no value names a trait.
	{"hw_viommu_model", "COMPUTE_VIOMMU_", nil},
}

// deviceTraits returns the traits for an image's devices. As in Nova, one value without a trait voids them all.
func deviceTraits(properties map[string]string) (traits []string) {
	for _, property := range deviceProperties {
		if value := traitName(properties[property.name]); slices.Contains(property.values, value) {
			traits = append(traits, property.prefix+value)
		} else if value != "" {
			return nil
		}
	}
	return traits
}

func traitName(value string) string { return strings.ToUpper(strings.ReplaceAll(value, "-", "_")) }

// RequiredTraits returns the traits that a flavor and an image require of any provider, by name or by implication.
func RequiredTraits(req *hoststate.Request) map[string]bool {
	gs := flavorGroups(req.Flavor.ExtraSpecs)
	_ = gs.complete(Spec{Request: req}, true) // Only a Spec's own groups can clash.
	return gs.requiredTraits(req)
}

func (gs groups) requiredTraits(req *hoststate.Request) map[string]bool {
	required := map[string]bool{}
	if model := tpmModelTrait(req); model != "" {
		required[model] = true
	}
	for _, g := range gs {
		for _, trait := range g.RequiredTraits {
			required[trait] = true
		}
	}
	return required
}
