// Package hoststate is Berth's model of a cloud: hosts, pools, volumes and the
// request to be placed, the [Snapshot] that indexes them, and the interfaces
// through which a source supplies them.
package hoststate

import (
	"cmp"
	"math"
	"slices"
)

// Placement's names for the resource classes that every host has.
const (
	ClassVCPU     = "VCPU"
	ClassMemoryMB = "MEMORY_MB"
	ClassDiskGB   = "DISK_GB"
)

// Used is what instances take of those classes.
type Used struct{ VCPUs, MemoryMB, DiskGB int64 }

// Standard returns the amounts of the classes that every host has, and whether there may be others.
func Standard(amounts map[string]int64) (standard Used, others bool) {
	standard = Used{amounts[ClassVCPU], amounts[ClassMemoryMB], amounts[ClassDiskGB]}
	rest := len(amounts)
	for _, amount := range [...]int64{standard.VCPUs, standard.MemoryMB, standard.DiskGB} {
		if amount != 0 {
			rest--
		}
	}
	return standard, rest > 0
}

// OtherClasses lists, in order, the classes of some amounts that [Standard] leaves out.
func OtherClasses(amounts map[string]int64) (classes []string) {
	for class := range amounts {
		if class != ClassVCPU && class != ClassMemoryMB && class != ClassDiskGB {
			classes = append(classes, class)
		}
	}
	slices.Sort(classes)
	return classes
}

// Resource is a host's inventory and usage of one resource class.
type Resource struct {
	Total    int64
	Reserved int64
	// Used excludes Reserved. In a Snapshot it includes Berth's own claims.
	Used int64
	// AllocationRatio is 0 when the host states none. A Snapshot fills it in.
	AllocationRatio float64
	// MaxUnit is the most that one instance may take; 0 means Total.
	MaxUnit int64
}

// Capacity is how much may be handed out in all, after reserve and ratio.
func (r *Resource) Capacity() int64 {
	const most = 1 << 62 // A huge ratio must not wrap around to no room.
	capacity := float64(r.Total-r.Reserved) * r.AllocationRatio
	if capacity >= 0 && capacity < most {
		return int64(capacity)
	}
	return int64(max(-most, min(most, math.Floor(capacity))))
}

// Room is the largest amount that one more instance may take. It is negative
// on a host that is over its capacity.
func (r *Resource) Room() int64 {
	room := min(r.Capacity()-r.Used, r.Total)
	if r.MaxUnit > 0 {
		return min(room, r.MaxUnit)
	}
	return room
}

// Free is what is physically left, counting the reserve as used, as Nova does.
func (r *Resource) Free() int64 { return r.Total - r.Reserved - r.Used }

// Host is one compute host. Plugins must treat it as read-only.
type Host struct {
	Name               string
	HypervisorHostname string
	// ProviderID is the UUID of the host's resource provider or Kubernetes node.
	ProviderID string
	// Service is the compute service of a node that shares one with others, as Ironic's do.
	// Name is then the node's. It is empty for any other host.
	Service string
	// Cell is the UUID of the host's cell in Nova, if known. A disabled cell takes no new instance.
	Cell         string
	CellDisabled bool
	Enabled      bool
	Up           bool

	VCPUs    Resource
	MemoryMB Resource
	DiskGB   Resource
	// Resources holds every other class, such as PCPU or CUSTOM_FPGA.
	Resources map[string]Resource
	Traits    []string
	// Instances lists the ids of the consumers whose usage Used counts.
	Instances []string
	// Sizes counts those of Instances whose size is known. In a Snapshot it includes claims.
	Sizes Sizes
	// Arriving lists those of Instances that the compute node has not taken in yet,
	// so that Topology and NumIOOps leave them out.
	Arriving []string
	// Domains names the host's rack, zone and so on, nearest first. An unknown one is empty.
	Domains []string
	// Providers is the host's tree in Placement, root first, and then the providers that
	// share with it. It is empty unless the source is OpenStack.
	Providers []Provider
	// Topology is nil on a host with neither NUMA cells nor PCI devices. In a Snapshot it includes claims.
	Topology *Topology

	HostIP            string
	HypervisorType    string
	HypervisorVersion int64
	// CPUInfo is Nova's cpu_info, as encoding/json decodes it.
	CPUInfo map[string]any
	// SupportedInstances lists (architecture, hypervisor type, VM mode).
	SupportedInstances [][3]string
	NumIOOps           int64
	FailedBuilds       int64
	Metrics            map[string]float64
	// ImageProperties counts the instances whose image has each name=value.
	ImageProperties map[string]int64
	// Stats is the compute node's stats column.
	Stats map[string]string

	// The Snapshot derives the rest; sources leave them empty.

	// Index is the host's place in the Snapshot's sets and columns.
	Index int
	// Membership is shared by all hosts that are in the same aggregates.
	*Membership
	// Pools are the storage pools that are local to the host.
	Pools []*Pool
}

// Resource returns the host's inventory of a class, empty if it has none.
func (h *Host) Resource(class string) Resource {
	if standard := h.standard(class); standard != nil {
		return *standard
	}
	return h.Resources[class]
}

func (h *Host) standard(class string) *Resource {
	switch class {
	case ClassVCPU:
		return &h.VCPUs
	case ClassMemoryMB:
		return &h.MemoryMB
	case ClassDiskGB:
		return &h.DiskGB
	}
	return nil
}

// TraitDisabled keeps Placement from offering a host. A source takes it for disabled.
const TraitDisabled = "COMPUTE_STATUS_DISABLED"

// ServiceHost returns the host of the compute service.
func (h *Host) ServiceHost() string { return cmp.Or(h.Service, h.Name) }

// HasTrait reports whether the host has the trait.
func (h *Host) HasTrait(trait string) bool { return slices.Contains(h.Traits, trait) }

// HasInstance reports whether the instance runs on the host or has a claim there.
func (h *Host) HasInstance(id string) bool { return slices.Contains(h.Instances, id) }
