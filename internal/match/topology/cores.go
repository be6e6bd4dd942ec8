package topology

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// coreCount is what a pass over one cell's cores has found.
type coreCount struct {
	cell *hoststate.NUMACell
	// inCores and outside count the free CPUs that are in some core, and in none. Pinning never changes outside.
	inCores, outside int
	// atLeast[n] counts the cores with n or more free threads.
	atLeast []int
}

// threads is how many the largest core has.
func (c *coreCount) threads() int { return len(c.atLeast) - 1 }

// coreCounts spares reading the cores of one host again and again.
type coreCounts struct {
	counts []coreCount
	free   hoststate.CPUSet
}

func (all *coreCounts) forget() { all.counts = all.counts[:0] }

// current returns the count of a cell as it is now. CPUs may have been pinned since the last call, but not freed.
func (all *coreCounts) current(cell *hoststate.NUMACell) *coreCount {
	c := all.latest(cell)
	if c.inCores+c.outside != cell.FreeCPUs() {
		all.count(c)
	}
	return c
}

// latest is current for a caller that reads only what pinning does not change.
func (all *coreCounts) latest(cell *hoststate.NUMACell) *coreCount {
	for i := range all.counts {
		if all.counts[i].cell == cell {
			return &all.counts[i]
		}
	}
	last := len(all.counts)
	all.counts = slices.Grow(all.counts, 1)[:last+1] // This keeps the memory of an earlier host's atLeast.
	c := &all.counts[last]
	c.cell = cell
	all.count(c)
	return c
}

func (all *coreCounts) count(c *coreCount) {
	free, atLeast, inCores := all.freeCPUs(c.cell), append(c.atLeast[:0], 0, 0), 0
	for _, core := range c.cell.Siblings {
		for len(atLeast) <= len(core) {
			atLeast = append(atLeast, 0)
		}
		n := free.Among(core)
		atLeast[n]++
		inCores += n
	}
	for n := len(atLeast) - 2; n > 0; n-- {
		atLeast[n] += atLeast[n+1]
	}
	c.atLeast, c.inCores, c.outside = atLeast, inCores, free.Len()-inCores
}

// freeCPUs returns those of a cell that may be pinned. The caller may change the set, until the next call.
func (all *coreCounts) freeCPUs(cell *hoststate.NUMACell) hoststate.CPUSet {
	all.free = all.free[:0]
	for i, word := range cell.Dedicated {
		if i < len(cell.Pinned) {
			word &^= cell.Pinned[i]
		}
		all.free = append(all.free, word)
	}
	return all.free
}
