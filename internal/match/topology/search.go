package topology

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

const (
	// maxTries bounds the arrangements of cells that are tried on one host.
	maxTries = 10_000
	// longSearch is the number of tries after which it pays to ask whether any can succeed.
	longSearch = 32
)

// search is the state of finding a host cell for each guest cell.
//
// Nova remembers its verdicts by host cell and guest cell id, while it gives each guest cell the id and the page
// size of the last host cell that took it. So an earlier try can decide a later one. A host will refuse an
// instance on those grounds, so the same is done here.
type search struct {
	// ranked has the host's cells, best first. The first numbers of order pick one for each guest cell.
	ranked []rankedCell
	order  []int
	chosen []*hoststate.NUMACell
	guests []guestState
	// verdicts has, for a guest cell id, a bit for each of ranked.
	verdicts []verdict
	// remote has the sets of cells, as such bits, that are too far from the devices or networks.
	remote map[uint64]bool
}

type rankedCell struct {
	*hoststate.NUMACell
	// These are compared in turn, and the lowest comes first.
	devices, cpus int
	memoryMB      int64
}

func (c *rankedCell) before(other *rankedCell) bool {
	switch {
	case c.devices != other.devices:
		return c.devices < other.devices
	case c.cpus != other.cpus:
		return c.cpus < other.cpus
	}
	return c.memoryMB < other.memoryMB
}

type guestState struct {
	id         int
	pageSizeKB int64
	// cores is the last choice that was made, in the cell coresOf.
	cores   coreChoice
	coresOf *hoststate.NUMACell
}

type verdict struct {
	id          int
	fits, fails uint64
}

func (m *Matcher) findCells() bool {
	m.rankCells()
	m.order, m.guests, m.verdicts = m.order[:0], m.guests[:0], m.verdicts[:0]
	if len(m.remote) > 0 {
		clear(m.remote)
	}
	for i := range m.ranked {
		m.order = append(m.order, i)
	}
	for _, cell := range m.want.Cells {
		m.guests = append(m.guests, guestState{id: cell.ID, pageSizeKB: cell.PageSizeKB})
	}
	for tries := range maxTries {
		placed, renamed := m.place()
		if placed == len(m.guests) {
			if m.areNear() {
				return true
			} else if placed == len(m.ranked) {
				return false // Every order has the same cells.
			}
		}
		// If this try changed nothing, all that start as it did will end as it did.
		prefix := min(placed+1, len(m.guests))
		if renamed {
			prefix = len(m.guests)
		}
		if !advance(m.order, prefix) || tries == longSearch && m.isHopeless() {
			return false
		}
	}
	m.why = lacks("has no fit among the first %d arrangements of %d NUMA cells", maxTries, len(m.ranked))
	return false
}

// rankCells orders the cells by devices, then CPUs, then memory. An instance that takes them all leaves them as listed.
func (m *Matcher) rankCells() {
	t := m.host.Topology
	m.ranked = m.ranked[:0]
	for i := range t.Cells {
		m.ranked = append(m.ranked, rankedCell{NUMACell: &t.Cells[i]})
		if len(t.Cells) == len(m.want.Cells) {
			continue
		}
		m.rank(&m.ranked[i], t.Pools)
		// This runs for each instance of a count, and there are few cells: a sort's own calls would cost the most.
		for at := i; at > 0 && m.ranked[at].before(&m.ranked[at-1]); at-- {
			m.ranked[at], m.ranked[at-1] = m.ranked[at-1], m.ranked[at]
		}
	}
}

func (m *Matcher) rank(cell *rankedCell, pools []hoststate.PCIPool) {
	for i := range pools {
		if pools[i].Cell == cell.ID {
			cell.devices += pools[i].Count
		}
	}
	if len(m.want.PCI) > 0 {
		cell.devices = -cell.devices
	}
	cell.cpus, cell.memoryMB = -cell.SharedUsed, cell.MemoryMB-cell.MemoryUsedMB
	if m.pins() {
		cell.cpus = cell.FreeCPUs()
	}
	if !m.pack {
		cell.cpus, cell.memoryMB = -cell.cpus, -cell.memoryMB
	}
}

// place tries the present order. It returns how many guest cells fitted, and whether one got another id.
func (m *Matcher) place() (placed int, renamed bool) {
	m.chosen = m.chosen[:0]
	for i := range m.guests {
		guest, cell, bit := &m.guests[i], m.ranked[m.order[i]].NUMACell, uint64(1)<<m.order[i]
		at := slices.IndexFunc(m.verdicts, func(v verdict) bool { return v.id == guest.id })
		if at < 0 {
			at, m.verdicts = len(m.verdicts), append(m.verdicts, verdict{id: guest.id})
		}
		known := &m.verdicts[at]
		if (known.fits|known.fails)&bit == 0 {
			if m.fitCell(cell, i, guest).met() {
				known.fails |= bit
			} else {
				known.fits |= bit
			}
		}
		if known.fails&bit != 0 {
			return i, renamed || guest.id != known.id
		}
		renamed = renamed || cell.ID != known.id
		guest.id, m.chosen = cell.ID, append(m.chosen, cell)
	}
	return len(m.chosen), renamed
}

// areNear reports whether the chosen cells reach the devices and the networks.
func (m *Matcher) areNear() bool {
	var set uint64
	for _, i := range m.order[:len(m.chosen)] {
		set |= 1 << i
	}
	if m.remote[set] {
		return false
	}
	if m.why = m.takeDevices(m.host.Topology.Pools, m.chosen); !m.why.met() {
		if m.reachesNetworks() {
			return true
		}
		m.why = obstacle{format: "has room only in NUMA cells that the instance's networks are not attached to"}
	}
	if len(m.chosen) == 1 { // No other order has the same cell.
		return false
	} else if m.remote == nil {
		m.remote = map[uint64]bool{}
	}
	m.remote[set] = true
	return false
}

// reachesNetworks reports whether each network is attached to a chosen cell, or to none of the host's.
func (m *Matcher) reachesNetworks() bool {
	reaches := func(attached func(*hoststate.NUMACell) bool) bool {
		return slices.ContainsFunc(m.chosen, attached) ||
			!slices.ContainsFunc(m.ranked, func(c rankedCell) bool { return attached(c.NUMACell) })
	}
	for _, physnet := range m.want.Networks.Physnets {
		if !reaches(func(c *hoststate.NUMACell) bool { return slices.Contains(c.Networks.Physnets, physnet) }) {
			return false
		}
	}
	return !m.want.Networks.Tunneled || reaches(func(c *hoststate.NUMACell) bool { return c.Networks.Tunneled })
}

// isHopeless reports whether the host lacks devices, or too few of its cells fit any guest cell.
func (m *Matcher) isHopeless() bool {
	for i := range m.devices {
		if why := m.matchPools(&m.devices[i], m.host.Topology.Pools, nil); why.met() {
			m.why = why
			return true
		}
	}
	usable := 0
	for _, cell := range m.ranked {
		for guest := range m.want.Cells {
			if !m.fitAlone(cell.NUMACell, guest).met() {
				usable++
				break
			}
		}
	}
	return usable < len(m.guests)
}

// advance moves to the next permutation that differs within the prefix, and reports whether there is one.
func advance(order []int, prefix int) bool {
	slices.Sort(order[prefix:])
	for i := prefix - 1; i >= 0; i-- {
		value, rest := order[i], order[i+1:]
		if at, _ := slices.BinarySearch(rest, value); at < len(rest) {
			order[i], rest[at] = rest[at], value
			return true
		}
		copy(order[i:], rest)
		order[len(order)-1] = value
	}
	return false
}
