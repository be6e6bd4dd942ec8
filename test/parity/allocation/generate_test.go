//go:build parity

package allocation

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/allocation"
)

type testCase struct {
	Spec          allocation.Spec
	Options       allocation.Options
	RemoteManaged bool
}

// Each line is a set of keys that come together, with the values of each.
const (
	extraSpecs = `resources:VCPU=0|3|-1|x
		resources:PCPU=0|2
		resources:MEMORY_MB=0|64
		resources:DISK_GB=0|7
		resources:CUSTOM_GOLD=1|0|+2
		resources:NONSUCH=1
		resources1:VGPU=1|0 trait1:CUSTOM_B=required|forbidden|preferred
		resources2:VCPU=1|0
		resources_a-B:DISK_GB=5 resources_a-B:FPGA=1
		group_policy=none|isolate|other
		group_policy=none|isolate
		trait:CUSTOM_A=required|forbidden|preferred
		hw:cpu_policy=dedicated|shared
		hw:cpu_policy=dedicated hw:cpu_thread_policy=isolate|require|prefer
		hw:cpu_policy=dedicated hw:emulator_threads_policy=isolate|share
		hw:cpu_policy=mixed hw:cpu_dedicated_mask=0|^0|0-1 hw:emulator_threads_policy=isolate|share
		hw:pmem=4GB|4GB,a.b,,4GB
		hw:mem_encryption=true|false
		hw:tpm_version=1.2|2.0
		hw:tpm_version=2.0 hw:tpm_model=tpm-tis|tpm-crb
		hw:pci_numa_affinity_policy=socket|required
		os:secure_boot=required|optional
		accel:device_profile=fpga
		hw:ephemeral_encryption=yes|no
		hw:ephemeral_encryption=true hw:ephemeral_encryption_format=luks|luksv2|plain`
	properties = `trait:CUSTOM_B=required|forbidden
		hw_cpu_policy=dedicated|shared
		hw_cpu_policy=dedicated hw_cpu_thread_policy=isolate|require|prefer
		hw_mem_encryption=True|False
		hw_tpm_version=2.0
		hw_pci_numa_affinity_policy=socket
		os_secure_boot=required
		hw_ephemeral_encryption=True
		hw_disk_bus=virtio|scsi|ide
		hw_cdrom_bus=sata|usb
		hw_video_model=qxl|none|vmvga
		hw_vif_model=e1000|spapr-vlan|ne2k_pci
		hw_architecture=x86_64|aarch64|s390x
		hw_emulation_architecture=aarch64|i686`
	// Zed knows none of these.
	newerExtraSpecs = `
		hw:maxphysaddr_mode=emulate|passthrough
		hw:mem_encryption=true hw:mem_encryption_model=amd-sev|amd-sev-es|amd-sev-snp|intel-tdx
		hw:tpm_version=2.0 hw:tpm_secret_security=user|host|deployment
		hw:virtio_packed_ring=true|false
		hw:sound_model=virtio|ich9`
	newerProperties = `
		hw_firmware_stateless=True|False
		hw_firmware_stateless=True hw_video_model=none
		hw_viommu_model=intel|auto
		hw_virtio_packed_ring=True
		hw_sound_model=virtio
		hw_maxphysaddr_mode=emulate`
)

type generator struct {
	*rand.Rand
	zed bool
}

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) pick(choices string) string {
	list := strings.Split(choices, "|")
	return list[g.IntN(len(list))]
}

func (g generator) settings(table, newer string, oneIn int) map[string]string {
	if !g.zed {
		table += newer
	}
	chosen := map[string]string{}
	for line := range strings.Lines(table) {
		if g.oneIn(oneIn) {
			for field := range strings.FieldsSeq(line) {
				key, values, _ := strings.Cut(field, "=")
				chosen[key] = g.pick(values)
			}
		}
	}
	return chosen
}

func id(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

func (g generator) testCase() testCase {
	req := &hoststate.Request{
		Flavor: hoststate.Flavor{
			VCPUs: 3 + g.Int64N(4), MemoryMB: 512, RootGB: g.Int64N(3), EphemeralGB: g.Int64N(2),
			SwapMB: 512 * g.Int64N(4), ExtraSpecs: g.settings(extraSpecs, newerExtraSpecs, 10),
		},
		Image: hoststate.Image{
			DiskFormat: g.pick("qcow2|raw|iso|other"), Properties: g.settings(properties, newerProperties, 12),
		},
		BootFromVolume: g.oneIn(3),
		Topology:       &hoststate.TopologyRequest{},
	}
	if !g.oneIn(5) {
		req.Image.Properties["hw_firmware_type"], req.Image.Properties["hw_machine_type"] = "uefi", "q35"
	}
	c := testCase{Spec: allocation.Spec{Request: req}, RemoteManaged: g.oneIn(10), Options: allocation.Options{
		IsolatedAggregates: g.oneIn(3), ImageTypeSupport: g.oneIn(2), ImageMetadata: g.oneIn(2),
		PCPUFallback: g.oneIn(2),
	}}
	if c.RemoteManaged {
		req.Topology.PCI = []hoststate.PCIRequest{{Count: 1, Specs: []map[string]string{{"remote_managed": "True"}}}}
	}
	for i := range max(0, g.IntN(6)-2) {
		group := hoststate.RequestGroup{
			RequesterID: id(100 + i), RequiredTraits: []string{g.pick("CUSTOM_A|CUSTOM_PHYSNET")},
			Resources: map[string]int64{g.pick("NET_BW_EGR_KILOBIT_PER_SEC|VGPU|VCPU"): 1 + g.Int64N(9)},
		}
		if g.oneIn(4) {
			group.MemberOf, group.ForbiddenAggregates = [][]string{{id(11), id(10)}}, []string{id(12)}
			group.InTree, group.ForbiddenTraits = id(13), []string{"CUSTOM_C"}
		}
		c.Spec.Groups = append(c.Spec.Groups, group)
	}
	if len(c.Spec.Groups) > 1 && g.oneIn(2) {
		c.Spec.SameSubtree = [][]string{{id(101), id(100)}}
	}
	if g.oneIn(5) {
		c.Spec.MemberOf, c.Spec.RootRequired = [][]string{{id(21), id(20)}, {id(22)}}, []string{"CUSTOM_ROOT"}
	}
	if g.oneIn(5) {
		c.Spec.ForbiddenAggregates, c.Spec.RootForbidden = []string{id(24), id(23)}, []string{"CUSTOM_OLD"}
	}
	return c
}
