package hoststate

import (
	"math"
	"math/bits"
	"slices"
)

// Column is a number that a [Snapshot] keeps side by side for all hosts, so
// that a plugin can judge them without visiting each Host.
type Column int

// The columns.
const (
	RoomVCPUs Column = iota
	RoomMemoryMB
	RoomDiskGB
	// FreeVCPUs has the allocation ratio applied, as in Nova's CPUWeigher.
	FreeVCPUs
	FreeMemoryMB
	FreeDiskMB
	NumInstances
	NumIOOps
	FailedBuilds
	HypervisorVersion
	// FewPCIDevices is 100 less the free devices, and at least 1, as in Nova's PCIWeigher.
	FewPCIDevices
	columnCount
)

// Of returns the column's value for one host.
func (c Column) Of(h *Host) float64 {
	switch c {
	case RoomVCPUs:
		return float64(h.VCPUs.Room())
	case RoomMemoryMB:
		return float64(h.MemoryMB.Room())
	case RoomDiskGB:
		return float64(h.DiskGB.Room())
	case FreeVCPUs:
		return float64(float64(h.VCPUs.Total)*h.VCPUs.AllocationRatio) - float64(h.VCPUs.Used+h.VCPUs.Reserved)
	case FreeMemoryMB:
		return float64(h.MemoryMB.Free())
	case FreeDiskMB:
		return float64(h.DiskGB.Free()) * 1024
	case NumInstances:
		return float64(len(h.Instances))
	case NumIOOps:
		return float64(h.NumIOOps)
	case FailedBuilds:
		return float64(h.FailedBuilds)
	case HypervisorVersion:
		return float64(h.HypervisorVersion)
	case FewPCIDevices:
		return float64(max(100-h.Topology.FreeDevices(), 1))
	}
	panic("hoststate: no such column")
}

// column is padded to whole words of a Set.
type column struct {
	values  []float64
	extents []Extent
	// planes[n] has the hosts whose value has bit n set, taking a negative one for 0.
	// Only the columns of room have them, as every request compares all of those.
	planes [][]uint64
}

func (c Column) hasPlanes() bool { return c <= RoomDiskGB }

func (c *column) grow() {
	c.values = append(c.values, make([]float64, 64)...)
	c.extents = append(c.extents, Extent{atLow: ^uint64(0), atHigh: ^uint64(0)})
	for n := range c.planes {
		c.planes[n] = append(c.planes[n], 0)
	}
}

func (c *column) set(index int, value float64, withPlanes bool) {
	if c.values[index] == value {
		return
	}
	changed := uint64(max(c.values[index], 0)) ^ uint64(max(value, 0))
	for ; withPlanes && changed != 0; changed &= changed - 1 {
		n := bits.TrailingZeros64(changed)
		for len(c.planes) <= n {
			c.planes = append(c.planes, make([]uint64, len(c.extents)))
		}
		c.planes[n][index>>6] ^= 1 << (index & 63)
	}
	c.values[index] = value
	c.extents[index>>6].update((*[64]float64)(c.values[index&^63:]), index&63)
}

// Column returns a column's values by Host.Index. The caller must not change them.
func (s *Snapshot) Column(c Column) []float64 { return s.columns[c].values }

// KeepAtLeast removes from set the hosts whose value in a column is below least.
func (s *Snapshot) KeepAtLeast(set *Set, c Column, least float64) {
	planes := s.columns[c].planes
	if !c.hasPlanes() || least <= 0 || least > math.Ldexp(1, len(planes))-1 {
		set.KeepAtLeast(s.Column(c), least)
		return
	}
	bound := uint64(math.Ceil(least))
	for start := 0; start < len(set.words); start += chunkWords {
		if words := set.words[start:min(start+chunkWords, len(set.words))]; slices.Max(words) != 0 {
			keepAtLeast(words, start, planes, bound)
		}
	}
}

const chunkWords = 16

// keepAtLeast compares from the lowest bit up, so that the highest in which a value differs has the last word.
func keepAtLeast(words []uint64, start int, planes [][]uint64, bound uint64) {
	var buffer [chunkWords]uint64
	enough := buffer[:len(words)]
	copy(enough, words)
	for n := bits.TrailingZeros64(bound); n < len(planes); n++ {
		plane := planes[n][start:][:len(enough)]
		if bound>>n&1 == 1 {
			for i := range enough {
				enough[i] &= plane[i]
			}
		} else {
			for i := range enough {
				enough[i] |= plane[i]
			}
		}
	}
	for i := range words {
		words[i] &= enough[i]
	}
}
