package topology

import (
	"math"
	"math/bits"
	"slices"

	"github.com/berth/berth/hoststate"
)

// hasPlainRoom is a shortcut past chooseCores, for the usual policy that any free threads will do.
func (m *Matcher) hasPlainRoom(cell *hoststate.NUMACell, guest int) bool {
	vcpus := m.want.Cells[guest].Dedicated
	need := vcpus + m.emulatorCPUs(guest)
	if m.want.ThreadPolicy == isolate || m.want.ThreadPolicy == requireThreads || vcpus == 0 || cell.FreeCPUs() < need {
		return false
	}
	if m.anyCPUs {
		return cell.FreeCPUs()-m.cores.latest(cell).outside >= need
	}
	free := m.cores.freeCPUs(cell)
	for _, core := range slices.Backward(cell.Siblings) { // Cores are taken from the front.
		if need -= free.Among(core); need <= 0 {
			return true
		}
	}
	return false
}

// coreChoice says that vCPUs go to the cores with at least free idle threads, and take up to each of them.
// cpus is how many could be had so, if that has been counted.
type coreChoice struct{ free, each, cpus int }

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
	count := m.cores.current(cell)
	atLeast, total, threads := count.atLeast, count.inCores, count.threads()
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
		return coreChoice{free: threads, each: 1}, obstacle{}
	}
	most := 0
	for n := threads; n > 1 || n == 1 && m.want.ThreadPolicy != requireThreads; n-- {
		if most = max(most, n*atLeast[n]); atLeast[n] > 0 && n*atLeast[n] >= need {
			return coreChoice{n, n, n * atLeast[n]}, obstacle{}
		}
	}
	if m.want.ThreadPolicy == requireThreads {
		return coreChoice{}, lacks("has %d free CPUs that are sibling threads, and needs %d", most, need)
	}
	return coreChoice{free: 1, each: math.MaxInt}, obstacle{}
}

// pin appends to pinned the CPUs that a guest cell takes of the cell that was chosen for it, in order.
func (m *Matcher) pin(guest int, pinned []int) []int {
	cell, vcpus := m.chosen[guest], m.want.Cells[guest].Dedicated
	if m.anyCPUs && m.cores.latest(cell).outside == 0 {
		return appendLowest(pinned, m.cores.freeCPUs(cell), vcpus+m.emulatorCPUs(guest))
	}
	choice := coreChoice{free: 1, each: math.MaxInt}
	if state := &m.guests[guest]; state.coresOf == cell {
		choice = state.cores
	} else if best, why := m.chooseCores(cell, guest); !why.met() { // It may have gone by another guest cell's verdict.
		choice = best
	}
	free := m.cores.freeCPUs(cell)
	pinned = m.takeThreads(pinned, cell, free, choice, vcpus)
	pinned = m.takeThreads(pinned, cell, free, coreChoice{free: 1, each: 1}, m.emulatorCPUs(guest))
	slices.Sort(pinned)
	return pinned
}

func appendLowest(cpus []int, set hoststate.CPUSet, count int) []int {
	for i, word := range set {
		for ; word != 0 && count > 0; word, count = word&(word-1), count-1 {
			cpus = append(cpus, i*64+bits.TrailingZeros64(word))
		}
	}
	return cpus
}

// takeThreads moves from free to pinned the CPUs for count threads. Under isolation that is all of their cores.
func (m *Matcher) takeThreads(
	pinned []int, cell *hoststate.NUMACell, free hoststate.CPUSet, choice coreChoice, count int,
) []int {
	isolates := m.want.ThreadPolicy == isolate
	for _, core := range cell.Siblings {
		if count == 0 {
			break
		}
		idle := free.Among(core)
		if idle < choice.free {
			continue
		}
		taken := min(count, choice.each, idle)
		if count -= taken; isolates {
			taken = idle
		}
		for _, cpu := range core {
			if taken > 0 && free.Has(cpu) {
				pinned, taken = append(pinned, cpu), taken-1
				free[cpu/64] &^= 1 << (cpu % 64)
			}
		}
	}
	return pinned
}
