package hoststate

import (
	"cmp"
	"math"
	"slices"
)

// Sizes counts instances by what each takes, the largest first. It is shared, and never changed in place.
type Sizes []SizeCount

// SizeCount is a number of instances of one size.
type SizeCount struct {
	Size  Used
	Count int64
}

// Size is what the flavor takes, before any extra spec that overrides an amount.
func (r *Request) Size() Used {
	f := &r.Flavor
	size := Used{VCPUs: f.VCPUs, MemoryMB: f.MemoryMB, DiskGB: f.EphemeralGB + (f.SwapMB+1023)/1024}
	if !r.BootFromVolume {
		size.DiskGB += f.RootGB
	}
	return size
}

// Unused is the room that the host has in all, after reserve and ratio.
// It is negative where the host is over its capacity.
func (h *Host) Unused() Used {
	unused := func(r *Resource) int64 { return r.Capacity() - r.Used }
	return Used{unused(&h.VCPUs), unused(&h.MemoryMB), unused(&h.DiskGB)}
}

// Holds returns how often a size fits in this much room.
func (u Used) Holds(size Used) int64 {
	n := int64(math.MaxInt64)
	for _, r := range [...][2]int64{{u.VCPUs, size.VCPUs}, {u.MemoryMB, size.MemoryMB}, {u.DiskGB, size.DiskGB}} {
		if r[1] > 0 {
			n = min(n, r[0]/r[1])
		}
	}
	return n
}

// With returns the counts with n more of a size, or fewer if n is negative.
func (s Sizes) With(size Used, n int64) Sizes {
	at, found := slices.BinarySearchFunc(s, size, func(c SizeCount, size Used) int {
		return cmp.Or(cmp.Compare(size.MemoryMB, c.Size.MemoryMB), cmp.Compare(size.VCPUs, c.Size.VCPUs),
			cmp.Compare(size.DiskGB, c.Size.DiskGB))
	})
	switch {
	case !found && (n <= 0 || size == Used{}):
		return s
	case !found:
		return slices.Concat(s[:at], Sizes{{size, n}}, s[at:])
	case s[at].Count+n <= 0:
		return slices.Concat(s[:at], s[at+1:])
	}
	s = slices.Clone(s)
	s[at].Count += n
	return s
}
