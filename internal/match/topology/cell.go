package topology

import "github.com/berth/berth/hoststate"

func (m *Matcher) pins() bool { return m.want.CPUPolicy == dedicated || m.want.CPUPolicy == mixed }

// emulatorCPUs is how many CPUs a guest cell takes beside its vCPUs.
func (m *Matcher) emulatorCPUs(guest int) int {
	if guest == 0 && m.want.EmulatorPolicy == isolate {
		return 1
	}
	return 0
}

// fitCell judges one guest cell on one host cell. It changes the state as Nova does, which is even if a later
// check fails: a choice of page size becomes a size once memory fits, and the id changes once CPUs are pinned.
func (m *Matcher) fitCell(cell *hoststate.NUMACell, guest int, state *guestState) (why obstacle) {
	want := &m.want.Cells[guest]
	if state.pageSizeKB, why = m.fitMemory(cell, want.MemoryMB, state.pageSizeKB); why.met() {
		return why
	}
	shares := m.want.CPUPolicy != dedicated
	if shares && want.Shared > cell.Shared.Len() {
		return lacks("has %d shared CPUs, and needs %d", cell.Shared.Len(), want.Shared)
	}
	if m.pins() {
		if state.coresOf = nil; !m.hasPlainRoom(cell, guest) {
			if state.cores, why = m.chooseCores(cell, guest); why.met() {
				return why
			}
			state.coresOf = cell
		}
		state.id = cell.ID
	}
	if shares {
		return m.fitRatios(cell, want)
	}
	return obstacle{}
}

// fitAlone is fitCell with no earlier try.
func (m *Matcher) fitAlone(cell *hoststate.NUMACell, guest int) obstacle {
	return m.fitCell(cell, guest, &guestState{pageSizeKB: m.want.Cells[guest].PageSizeKB})
}

func smallestPages(cell *hoststate.NUMACell) (smallest hoststate.Pages) {
	for i, pages := range cell.Pages {
		if i == 0 || pages.SizeKB < smallest.SizeKB {
			smallest = pages
		}
	}
	return smallest
}

// allows reports whether a choice of page size covers some pages. small are their cell's smallest.
func allows(choice int64, pages, small hoststate.Pages) bool {
	return choice == hoststate.PagesAny || choice == pages.SizeKB ||
		choice == hoststate.PagesSmall && pages == small || choice == hoststate.PagesLarge && pages != small
}

func (m *Matcher) fitMemory(cell *hoststate.NUMACell, needMB, choice int64) (int64, obstacle) {
	small := smallestPages(cell)
	if choice == 0 {
		// Memory is overcommitted only for an instance that names no page size and pins no CPU.
		totalKB, freeKB := small.Total*small.SizeKB, small.Free()*small.SizeKB
		if len(cell.Pages) == 0 {
			totalKB, freeKB = cell.MemoryMB*1024, (cell.MemoryMB-cell.MemoryUsedMB)*1024
		}
		switch {
		case m.pins() && freeKB < needMB*1024:
			return 0, lacks("has %d MiB free in small pages, and needs %d", freeKB/1024, needMB)
		case !m.pins() && totalKB < needMB*1024:
			return 0, lacks("has %d MiB in small pages, and needs %d", totalKB/1024, needMB)
		case small.SizeKB > 0 && needMB*1024%small.SizeKB != 0:
			return 0, lacks("has pages of %d KiB, which do not divide %d MiB", small.SizeKB, needMB)
		}
		return 0, obstacle{}
	}
	var largest, mostKB int64
	for _, pages := range cell.Pages {
		if freeKB := pages.Free() * pages.SizeKB; allows(choice, pages, small) && needMB*1024%pages.SizeKB == 0 {
			if mostKB = max(mostKB, freeKB); freeKB >= needMB*1024 {
				largest = max(largest, pages.SizeKB)
			}
		}
	}
	if largest == 0 {
		return choice, lacks("has %d MiB free in pages of a size that will do, and needs %d", mostKB/1024, needMB)
	}
	return largest, obstacle{}
}

func (m *Matcher) fitRatios(cell *hoststate.NUMACell, want *hoststate.GuestCell) obstacle {
	cpuLimit := float64(cell.Shared.Len()) * m.host.VCPUs.AllocationRatio
	memoryLimit := float64(cell.MemoryMB) * m.host.MemoryMB.AllocationRatio
	switch {
	case float64(cell.SharedUsed+want.Shared) > cpuLimit:
		return lacks("has room for %d more vCPUs, and needs %d", int(cpuLimit)-cell.SharedUsed, want.Shared)
	case float64(cell.MemoryUsedMB+want.MemoryMB) > memoryLimit:
		return lacks("has room for %d MiB more, and needs %d", int64(memoryLimit)-cell.MemoryUsedMB, want.MemoryMB)
	}
	return obstacle{}
}

// cellUse sets what a guest cell takes of the cell that was chosen for it.
func (m *Matcher) cellUse(guest int, use *hoststate.CellUse) {
	cell, want := m.chosen[guest], &m.want.Cells[guest]
	use.ID, use.MemoryMB, use.SharedCPUs = cell.ID, want.MemoryMB, want.Shared
	use.PageSizeKB = m.guests[guest].pageSizeKB
	if use.PageSizeKB < 0 { // It went by another guest cell's verdict.
		use.PageSizeKB, _ = m.fitMemory(cell, want.MemoryMB, use.PageSizeKB)
	}
	if use.PageSizeKB <= 0 {
		use.PageSizeKB = smallestPages(cell).SizeKB
	}
	if m.pins() {
		use.PinnedCPUs = m.pin(guest, use.PinnedCPUs[:0])
	}
}
