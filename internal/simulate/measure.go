package simulate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/simulate/trace"
)

// mainSizeCount bounds the work of one sample.
const mainSizeCount = 8

type sizeShare struct {
	trace.Size
	share float64
}

// mainSizes returns the sizes that ask for the most vCPUs, with shares that add up to 1.
func mainSizes(requests []trace.Request) []sizeShare {
	asked := map[trace.Size]float64{}
	for i := range requests {
		asked[requests[i].Size] += float64(requests[i].VCPUs)
	}
	sizes := slices.SortedFunc(maps.Keys(asked), func(a, b trace.Size) int {
		return cmp.Or(cmp.Compare(asked[b], asked[a]), cmp.Compare(a.VCPUs, b.VCPUs),
			cmp.Compare(a.MemoryMB, b.MemoryMB), cmp.Compare(a.DiskGB, b.DiskGB))
	})
	shares := make([]sizeShare, min(len(sizes), mainSizeCount))
	var total float64
	for _, size := range sizes[:len(shares)] {
		total += asked[size]
	}
	for i := range shares {
		shares[i] = sizeShare{sizes[i], asked[sizes[i]] / total}
	}
	return shares
}

func usable(h *hoststate.Host) bool { return h.Enabled && h.Up }

func inUse(h *hoststate.Host) bool {
	return len(h.Instances) > 0 || h.VCPUs.Used > 0 || h.MemoryMB.Used > 0
}

// usage adds up the use of one resource.
type usage struct{ used, capacity float64 }

func (u *usage) add(used, capacity float64) { u.used, u.capacity = u.used+used, u.capacity+capacity }

func (u *usage) share() float64 {
	if u.capacity <= 0 {
		return 0
	}
	return u.used / u.capacity
}

// measure fills in what a sample says of the hosts.
func measure(s *hoststate.Snapshot, sizes []sizeShare) (sample Sample) {
	var cpu, memory, pools usage
	for h := range s.Hosts() {
		if !usable(h) {
			continue
		}
		if inUse(h) {
			sample.HostsInUse++
		}
		cpu.add(float64(h.VCPUs.Used), float64(h.VCPUs.Capacity()))
		memory.add(float64(h.MemoryMB.Used), float64(h.MemoryMB.Capacity()))
		for _, pool := range h.Pools {
			if room := pool.Room(false); room.Kind == hoststate.CapacityKnown {
				promised := pool.ProvisionedGB + pool.HeldGB
				pools.add(promised, promised+max(room.GB, 0))
			}
		}
		sample.addStranded(h, sizes)
	}
	sample.CPU, sample.Memory = cpu.share(), memory.share()
	if pools.capacity > 0 {
		sample.Pools = new(pools.share())
	}
	return sample
}

func (s *Sample) addStranded(h *hoststate.Host, sizes []sizeShare) {
	free := func(r *hoststate.Resource) int64 { return max(r.Capacity()-r.Used, 0) }
	vcpus, memory, disk := free(&h.VCPUs), free(&h.MemoryMB), free(&h.DiskGB)
	for _, size := range sizes {
		var fit int64
		if size.VCPUs <= h.VCPUs.Room() && size.MemoryMB <= h.MemoryMB.Room() && size.DiskGB <= max(h.DiskGB.Room(), 0) {
			fit = min(vcpus/size.VCPUs, memory/size.MemoryMB)
			if size.DiskGB > 0 {
				fit = min(fit, disk/size.DiskGB)
			}
		}
		s.StrandedVCPUs += size.share * float64(vcpus-fit*size.VCPUs)
		s.StrandedMemoryMB += size.share * float64(memory-fit*size.MemoryMB)
	}
}
