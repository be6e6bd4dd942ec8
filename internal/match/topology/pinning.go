package topology

import (
	"math"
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
	for _, core := range slices.Backward(cell.Siblings) { // Cores are taken from the front.
		if need -= cell.FreeAmong(core); need <= 0 {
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
	// atLeast[n] counts the cores with n or more free threads.
	atLeast, total := append(m.freeThreads[:0], 0, 0), 0
	for _, core := range cell.Siblings {
		for len(atLeast) <= len(core) {
			atLeast = append(atLeast, 0)
		}
		free := cell.FreeAmong(core)
		atLeast[free]++
		total += free
	}
	for n := len(atLeast) - 2; n > 0; n-- {
		atLeast[n] += atLeast[n+1]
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

// pin adds to pinned the CPUs for that many threads.
func (m *Matcher) pin(cell *hoststate.NUMACell, choice coreChoice, count int, pinned []int) []int {
	earlier := len(pinned)
	for _, core := range cell.Siblings {
		if count == 0 {
			break
		}
		if cell.FreeAmong(core) < choice.free {
			continue
		}
		before := len(pinned)
		for _, cpu := range core {
			if cell.IsFree(cpu) && !slices.Contains(pinned[:earlier], cpu) {
				pinned = append(pinned, cpu)
			}
		}
		free := len(pinned) - before
		if free < choice.free {
			pinned = pinned[:before]
			continue
		}
		taken := min(count, choice.each, free)
		if count -= taken; m.want.ThreadPolicy != isolate {
			pinned = pinned[:before+taken]
		}
	}
	return pinned
}
