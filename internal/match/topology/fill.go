package topology

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// Filler puts one instance after another on a host, as [Fit] and Topology.With
// would, but without allocating. It serves one goroutine.
type Filler struct {
	matcher *Matcher
	host    *hoststate.Host
	draft   hoststate.TopologyDraft
	use     hoststate.TopologyUse
	found   bool
	// many judges several instances as one large one. orderless says that this may be done on the host.
	many      *Matcher
	orderless bool
}

// NewFiller takes a request that is not empty.
func NewFiller(want *hoststate.TopologyRequest, o Options) *Filler {
	m := NewMatcher(want, o)
	m.anyCPUs = want.ThreadPolicy != isolate && want.ThreadPolicy != requireThreads
	large := *want
	large.Cells = slices.Clone(want.Cells)
	many := &Matcher{want: &large, anyCPUs: m.anyCPUs}
	return &Filler{matcher: m, many: many, use: hoststate.TopologyUse{Cells: make([]hoststate.CellUse, len(want.Cells))}}
}

// Start gives the caller's own copy of a host a topology that Add changes, until
// the next Start. It reports whether there are cells and devices for an instance.
func (f *Filler) Start(h *hoststate.Host) bool {
	if f.host = h; h.Topology != nil {
		h.Topology = f.draft.Reset(h.Topology)
	}
	f.found = f.matcher.find(h)
	f.orderless = f.found && isOrderless(f.matcher.want, h.Topology)
	return f.found
}

// Add counts one more instance, or up to most where that comes to the same, and reports whether there are
// cells and devices for yet another. An instance for which there are none takes nothing.
func (f *Filler) Add(most int) (added int, more bool) {
	if !f.found {
		return 1, false
	}
	m := f.matcher
	if added = f.atOnce(most); added > 1 {
		m = f.many
	}
	for i := range f.use.Cells {
		m.cellUse(i, &f.use.Cells[i])
	}
	f.draft.Take(f.use.Cells)
	if m.pins() && m.want.ThreadPolicy != isolate { // Cores are taken from the front, and need not be looked at again.
		for _, cell := range m.chosen {
			for len(cell.Siblings) > 1 && cell.FreeAmong(cell.Siblings[0]) == 0 {
				cell.Siblings = cell.Siblings[1:]
			}
		}
	}
	if f.takeDevices() {
		f.found = f.matcher.find(f.host)
	} else {
		f.found = f.matcher.findAgain(f.host)
	}
	return added, f.found
}

// takeDevices drops the pools that it empties, and reports whether there were any.
func (f *Filler) takeDevices() (dropped bool) {
	t := f.host.Topology
	for i := len(t.Pools) - 1; i >= 0 && len(f.matcher.devices) > 0; i-- {
		if left := f.matcher.left[i]; left == 0 && t.Pools[i].Count > 0 {
			t.Pools, dropped = slices.Delete(t.Pools, i, i+1), true
		} else {
			t.Pools[i].Count = left
		}
	}
	return dropped
}
