package topology

import (
	"math"
	"slices"

	"github.com/berth/berth/hoststate"
)

func (m *Matcher) pins() bool { return m.want.CPUPolicy == dedicated || m.want.CPUPolicy == mixed }

// emulatorCPUs is how many CPUs a guest cell takes beside its vCPUs.
func (m *Matcher) emulatorCPUs(guest int) int {
	if guest == 0 && m.want.EmulatorPolicy == isolate {
		return 1
	}
	return 0
}

// fitCell judges one guest cell on one host cell. If memory fits, a choice of page size becomes a size.
func (m *Matcher) fitCell(cell *hoststate.NUMACell, guest int, pageSizeKB int64) (int64, obstacle) {
	want := &m.want.Cells[guest]
	pageSizeKB, why := m.fitMemory(cell, want.MemoryMB, pageSizeKB)
	if !why.met() && m.want.CPUPolicy != dedicated {
		why = m.fitShared(cell, want)
	}
	if !why.met() && m.pins() {
		_, why = m.chooseCores(cell, guest)
	}
	return pageSizeKB, why
}

func smallestPages(cell *hoststate.NUMACell) (smallest hoststate.Pages) {
	for i, pages := range cell.Pages {
		if i == 0 || pages.SizeKB < smallest.SizeKB {
			smallest = pages
		}
	}
	return smallest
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
		allowed := choice == hoststate.PagesAny || choice == pages.SizeKB ||
			choice == hoststate.PagesSmall && pages == small || choice == hoststate.PagesLarge && pages != small
		if freeKB := pages.Free() * pages.SizeKB; allowed && needMB*1024%pages.SizeKB == 0 {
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

func (m *Matcher) fitShared(cell *hoststate.NUMACell, want *hoststate.GuestCell) obstacle {
	cpus := cell.Shared.Len()
	cpuLimit := float64(cpus) * m.host.VCPUs.AllocationRatio
	memoryLimit := float64(cell.MemoryMB) * m.host.MemoryMB.AllocationRatio
	switch {
	case want.Shared > cpus:
		return lacks("has %d shared CPUs, and needs %d", cpus, want.Shared)
	case float64(cell.SharedUsed+want.Shared) > cpuLimit:
		return lacks("has room for %d more vCPUs, and needs %d", int(cpuLimit)-cell.SharedUsed, want.Shared)
	case float64(cell.MemoryUsedMB+want.MemoryMB) > memoryLimit:
		return lacks("has room for %d MiB more, and needs %d", int64(memoryLimit)-cell.MemoryUsedMB, want.MemoryMB)
	}
	return obstacle{}
}

// coreChoice says that vCPUs go to the cores with at least free idle threads, and take up to each of them.
type coreChoice struct{ free, each int }

// chooseCores fills whole cores if it can, and otherwise takes as many threads of each core as it can.
func (m *Matcher) chooseCores(cell *hoststate.NUMACell, guest int) (coreChoice, obstacle) {
	const tooFew = "has %d free dedicated CPUs, and needs %d"
	need, extra := m.want.Cells[guest].Dedicated, m.emulatorCPUs(guest)
	if free := cell.FreeCPUs(); free < need+extra {
		return coreChoice{}, lacks(tooFew, free, need+extra)
	}
	if len(cell.Siblings) == 0 || need == 0 && (extra > 0 || m.want.ThreadPolicy == isolate) {
		return coreChoice{}, obstacle{format: "has no core, or is given no vCPU, to pin"}
	}
	// atLeast[n] counts the cores with n or more free threads.
	atLeast, total := append(m.freeThreads[:0], 0, 0), 0
	for _, core := range cell.Siblings {
		for len(atLeast) <= len(core) {
			atLeast = append(atLeast, 0)
		}
		free := 0
		for _, cpu := range core {
			if cell.IsFree(cpu) {
				free++
				atLeast[free]++
			}
		}
		total += free
	}
	m.freeThreads = atLeast
	threads := len(atLeast) - 1
	switch {
	case total < need+extra:
		return coreChoice{}, lacks(tooFew, total, need+extra)
	case m.want.ThreadPolicy != isolate:
	case threads > 1 && !slices.Equal(cell.Shared, cell.Dedicated):
		// Only a host that still uses vcpu_pin_set can keep a core's other threads idle.
		return coreChoice{}, lacks("has %d threads a core, and isolation needs %d", threads, 1)
	case atLeast[threads] < need || atLeast[1] < need+extra:
		return coreChoice{}, lacks("has %d idle cores, and needs %d", atLeast[threads], need+extra)
	default:
		return coreChoice{threads, 1}, obstacle{}
	}
	most := 0
	for n := threads; n > 1 || n == 1 && m.want.ThreadPolicy != require; n-- {
		if most = max(most, n*atLeast[n]); atLeast[n] > 0 && n*atLeast[n] >= need {
			return coreChoice{n, n}, obstacle{}
		}
	}
	if m.want.ThreadPolicy == require {
		return coreChoice{}, lacks("has %d free CPUs that are sibling threads, and needs %d", most, need)
	}
	return coreChoice{1, math.MaxInt}, obstacle{}
}

// cellUse is what a guest cell takes of the cell that was chosen for it.
func (m *Matcher) cellUse(guest int) hoststate.CellUse {
	cell, want := m.chosen[guest], m.want.Cells[guest]
	use := hoststate.CellUse{
		ID: cell.ID, MemoryMB: want.MemoryMB, SharedCPUs: want.Shared, PageSizeKB: m.guests[guest].pageSizeKB}
	if use.PageSizeKB < 0 { // It went by another guest cell's verdict.
		use.PageSizeKB, _ = m.fitMemory(cell, want.MemoryMB, use.PageSizeKB)
	}
	if use.PageSizeKB <= 0 {
		use.PageSizeKB = smallestPages(cell).SizeKB
	}
	if m.pins() {
		choice, why := m.chooseCores(cell, guest)
		if why.met() { // Likewise.
			choice = coreChoice{1, math.MaxInt}
		}
		use.PinnedCPUs = m.pin(cell, choice, want.Dedicated, nil)
		use.PinnedCPUs = m.pin(cell, coreChoice{1, 1}, m.emulatorCPUs(guest), use.PinnedCPUs)
		slices.Sort(use.PinnedCPUs)
	}
	return use
}

// pin adds to pinned the CPUs for that many threads.
func (m *Matcher) pin(cell *hoststate.NUMACell, choice coreChoice, count int, pinned []int) []int {
	for _, core := range cell.Siblings {
		if count == 0 {
			break
		}
		free := slices.DeleteFunc(slices.Clone(core), func(cpu int) bool {
			return !cell.IsFree(cpu) || slices.Contains(pinned, cpu)
		})
		if len(free) >= choice.free {
			taken := min(count, choice.each, len(free))
			if count -= taken; m.want.ThreadPolicy != isolate {
				free = free[:taken]
			}
			pinned = append(pinned, free...)
		}
	}
	return pinned
}
