package hoststate

// Limits on a [Topology], which whatever reads one checks.
const (
	MaxNUMACells = 64
	MaxCPU       = 8191
	MaxPCIPools  = 4096
)

// NoID stands for a socket or a NUMA cell that a host does not report.
const NoID = -1

// Topology is a host's NUMA cells and PCI devices. It never changes once made.
type Topology struct {
	Cells []NUMACell
	// Pools are in the order in which devices are taken from them.
	Pools []PCIPool
}

// NUMACell is one NUMA node of a host.
type NUMACell struct {
	ID int
	// Socket may be NoID.
	Socket int
	// Shared CPUs run unpinned vCPUs, of which there are SharedUsed. Pinned are the Dedicated ones in use.
	Shared, Dedicated, Pinned CPUSet
	SharedUsed                int
	// Siblings lists the threads of each core. A CPU that is in no core cannot be pinned.
	Siblings               [][]int
	MemoryMB, MemoryUsedMB int64
	Pages                  []Pages
	// Networks are those whose NIC is attached to this cell.
	Networks Networks
}

// Pages counts a cell's memory pages of one size.
type Pages struct{ SizeKB, Total, Used, Reserved int64 }

// Free is how many more may be taken.
func (p Pages) Free() int64 { return p.Total - p.Used - p.Reserved }

// Networks names physical networks, and says whether there is a tunneled one.
type Networks struct {
	Physnets []string
	Tunneled bool
}

// PCIPool is a number of free PCI devices that are alike.
type PCIPool struct {
	// Cell is the id of their NUMA cell, or NoID.
	Cell  int `json:"numa_node"`
	Count int `json:"count"`
	// Tags has vendor_id, product_id, dev_type, physical_network, rp_uuid and the like. Null is "".
	Tags map[string]string `json:"tags"`
}

// IsFree reports whether the CPU may still be pinned.
func (c *NUMACell) IsFree(cpu int) bool { return c.Dedicated.bit(cpu)&^c.Pinned.bit(cpu) != 0 }

// FreeCPUs counts the CPUs that may still be pinned.
func (c *NUMACell) FreeCPUs() int { return c.Dedicated.lenWithout(c.Pinned) }

// FreeDevices counts the free PCI devices. The topology may be nil.
func (t *Topology) FreeDevices() (count int) {
	if t != nil {
		for i := range t.Pools {
			count += t.Pools[i].Count
		}
	}
	return count
}

// TopologyRequest is the NUMA topology and the PCI devices that an instance needs.
type TopologyRequest struct {
	Cells []GuestCell
	// CPUPolicy is shared, dedicated, mixed or empty. ThreadPolicy is prefer, isolate, require or empty.
	// EmulatorPolicy is share, isolate or empty; isolate takes one more dedicated CPU, in the first cell.
	CPUPolicy, ThreadPolicy, EmulatorPolicy string
	PCI                                     []PCIRequest
	// Networks are the instance's. They matter only if it has cells.
	Networks Networks
}

// GuestCell is one NUMA node of an instance.
type GuestCell struct {
	ID int
	// Shared and Dedicated count its vCPUs.
	Shared, Dedicated int
	MemoryMB          int64
	// PageSizeKB is a size, one of the choices below, or 0 if none is asked for.
	PageSizeKB int64
}

// The choices of page size, as Nova numbers them.
const (
	PagesSmall = -1
	PagesLarge = -2
	PagesAny   = -3
)

// PCIRequest asks for Count devices, each with all the tags of one of Specs.
type PCIRequest struct {
	// ID starts the suffixes of its request groups, if Placement tracks the devices.
	ID string
	// Alias is empty for a port's request.
	Alias string
	Count int
	Specs []map[string]string
	// NUMAPolicy is required, preferred, socket, or legacy, which is the default.
	NUMAPolicy string
}

// Empty reports whether any host will do. The request may be nil.
func (r *TopologyRequest) Empty() bool { return r == nil || len(r.Cells)+len(r.PCI) == 0 }

// DedicatedCPUs counts the pinned vCPUs, without the emulator's. The request may be nil.
func (r *TopologyRequest) DedicatedCPUs() (count int) {
	if r != nil {
		for _, cell := range r.Cells {
			count += cell.Dedicated
		}
	}
	return count
}

// SharedCPUs counts the unpinned vCPUs of the cells. The request may be nil.
func (r *TopologyRequest) SharedCPUs() (count int) {
	if r != nil {
		for _, cell := range r.Cells {
			count += cell.Shared
		}
	}
	return count
}
