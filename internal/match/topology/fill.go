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
	// many judges several instances as one large one. anyOrder says that this may be done on the host.
	many     *Matcher
	anyOrder bool
}

// NewFiller takes a request that is not empty.
func NewFiller(want *hoststate.TopologyRequest, o Options) *Filler {
	m := NewMatcher(want, o)
	m.anyCPUs = want.ThreadPolicy != isolate && want.ThreadPolicy != requireThreads
	large := *want
	large.Cells = slices.Clone(want.Cells)
	many := &Matcher{want: &large, anyCPUs: m.anyCPUs, cores: m.cores}
	return &Filler{matcher: m, many: many, use: hoststate.TopologyUse{Cells: make([]hoststate.CellUse, len(want.Cells))}}
}

// Start gives the caller's own copy of a host a topology that Add changes, until
// the next Start. It reports whether there are cells and devices for an instance.
func (f *Filler) Start(h *hoststate.Host) bool {
	if f.host = h; h.Topology != nil {
		h.Topology = f.draft.Reset(h.Topology)
	}
	f.found = f.matcher.find(h)
	f.anyOrder = f.found && takesAnyOrder(f.matcher.want, h.Topology)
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
	f.takeDevices()
	f.found = f.matcher.findAgain(f.host)
	return added, f.found
}

// takeDevices drops the pools that it empties.
func (f *Filler) takeDevices() {
	t, m := f.host.Topology, f.matcher
	for i := len(t.Pools) - 1; i >= 0 && len(m.devices) > 0; i-- {
		if m.left[i] > 0 || t.Pools[i].Count == 0 {
			t.Pools[i].Count = m.left[i]
			continue
		}
		t.Pools = slices.Delete(t.Pools, i, i+1)
		for k := range m.devices {
			if d := &m.devices[k]; len(d.kinds) > 0 {
				d.kinds = slices.Delete(d.kinds, i, i+1)
			}
		}
	}
}
