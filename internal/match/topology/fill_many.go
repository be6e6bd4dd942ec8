package topology

import "github.com/berth/berth/hoststate"

// takesAnyOrder reports whether a host takes as many instances in whichever order its cells
// fill: each instance is in one cell, or is alike in all, and only one page size will do.
func takesAnyOrder(want *hoststate.TopologyRequest, t *hoststate.Topology) bool {
	if len(want.PCI) > 0 || want.EmulatorPolicy == isolate || want.ThreadPolicy == isolate ||
		len(want.Cells) != 1 && len(want.Cells) != len(t.Cells) {
		return false
	}
	first := want.Cells[0]
	for _, other := range want.Cells {
		if other.ID = first.ID; other != first {
			return false
		}
	}
	var only int64
	for i := 0; i < len(t.Cells) && first.PageSizeKB < 0; i++ {
		small := smallestPages(&t.Cells[i])
		for _, pages := range t.Cells[i].Pages {
			if pages.Free() <= 0 || !allows(first.PageSizeKB, pages, small) {
				continue
			} else if only != 0 && only != pages.SizeKB {
				return false
			}
			only = pages.SizeKB
		}
	}
	return true
}

// atOnce returns how many instances to put in the cells that were found. If that is more than one, f.many has judged them.
func (f *Filler) atOnce(most int) int {
	if !f.anyOrder {
		return 1
	}
	m, many, n := f.matcher, f.many, most
	for guest := range m.chosen {
		n = min(n, m.mayHold(guest))
	}
	if n < 2 {
		return 1
	}
	many.host, many.chosen, many.guests = m.host, m.chosen, append(many.guests[:0], m.guests...)
	for guest, cell := range m.chosen {
		one, all, state := &m.want.Cells[guest], &many.want.Cells[guest], &many.guests[guest]
		all.Shared, all.Dedicated, all.MemoryMB = n*one.Shared, n*one.Dedicated, int64(n)*one.MemoryMB
		if state.pageSizeKB < 0 || many.fitCell(cell, guest, state).met() {
			return 1
		}
		// Sibling threads are taken alike, by one instance or by several, only if they are whole pairs.
		if many.pins() && !many.anyCPUs && (m.cores.latest(cell).threads() != 2 || one.Dedicated%2 != 0) {
			return 1
		}
	}
	return n
}

// mayHold guesses how often a guest cell fits in the cell that was found for it.
func (m *Matcher) mayHold(guest int) int {
	cell, want, state := m.chosen[guest], &m.want.Cells[guest], &m.guests[guest]
	n := int64(hoststate.MaxCPU)
	within := func(room, each int64) {
		if each > 0 {
			n = min(n, room/each)
		}
	}
	if within(int64(cell.FreeCPUs()), int64(want.Dedicated)); state.coresOf == cell && state.cores.cpus > 0 {
		within(int64(state.cores.cpus), int64(want.Dedicated))
	}
	if want.Shared > 0 {
		cpus := cell.Shared.Len()
		vcpus := int64(float64(cpus)*m.host.VCPUs.AllocationRatio) - int64(cell.SharedUsed)
		within(min(int64(cpus), vcpus), int64(want.Shared))
		within(int64(float64(cell.MemoryMB)*m.host.MemoryMB.AllocationRatio)-cell.MemoryUsedMB, want.MemoryMB)
	}
	sizeKB := state.pageSizeKB
	if sizeKB == 0 && m.pins() {
		sizeKB = smallestPages(cell).SizeKB
	}
	for _, pages := range cell.Pages {
		if pages.SizeKB == sizeKB {
			within(pages.Free()*sizeKB/1024, want.MemoryMB)
		}
	}
	return int(n)
}
