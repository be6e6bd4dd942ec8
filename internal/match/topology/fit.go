// Package topology works out what NUMA cells and PCI devices an instance needs, and
// finds them on a host as that host's own claim in Nova will.
package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

// Options are Nova's settings.
type Options struct {
	// Pack is [compute] packing_host_numa_cells_allocation_strategy.
	Pack bool
	// Aliases are the lines of [pci] alias.
	Aliases []string
}

// The policies, as Nova spells them.
const (
	shared    = "shared"
	dedicated = "dedicated"
	mixed     = "mixed"

	preferThreads  = "prefer"
	isolate        = "isolate"
	requireThreads = "require"

	required  = "required"
	legacy    = "legacy"
	preferred = "preferred"
	socket    = "socket"
)

// Fit returns what the instance would take of the host, which is nil if it needs nothing.
// mappings are those of its allocation in Placement. If they are nil, any provider's devices will do.
func Fit(
	h *hoststate.Host, want *hoststate.TopologyRequest, mappings map[string][]string, o Options,
) (*hoststate.TopologyUse, bool) {
	if want.Empty() {
		return nil, true
	}
	m := NewMatcher(want, o)
	m.mappings = mappings
	if !m.find(h) {
		return nil, false
	}
	use := &hoststate.TopologyUse{}
	use.Cells = slices.Grow(use.Cells, len(want.Cells))[:len(want.Cells)]
	for i := range use.Cells {
		m.cellUse(i, &use.Cells[i])
	}
	for i, pool := range m.host.Topology.Pools {
		if len(want.PCI) > 0 && pool.Count > m.left[i] {
			pool.Count -= m.left[i]
			use.Devices = append(use.Devices, pool)
		}
	}
	return use, true
}

// Matcher judges one host after another for one request, without allocating. It serves one goroutine.
type Matcher struct {
	want     *hoststate.TopologyRequest
	pack     bool
	mappings map[string][]string
	devices  []deviceRequest

	host *hoststate.Host
	// undecided leaves to later requests the devices that Placement may not give to an earlier one.
	undecided bool
	// anyCPUs spares the choice of cores, where only their number matters.
	anyCPUs bool
	// why is the last obstacle that was met, short of a single cell's.
	why obstacle
	search
	cores *coreCounts
	// left has the free devices of each PCI pool, and pools the positions of those that a request may take from.
	left, pools []int
}

// obstacle is a reason that is put into words only on demand. Its format takes the two numbers.
type obstacle struct {
	format     string
	have, need int64
}

func lacks[N int | int64](format string, have, need N) obstacle {
	return obstacle{format, int64(have), int64(need)}
}

func (o obstacle) met() bool { return o.format != "" }

func (o obstacle) String() string {
	if !strings.Contains(o.format, "%") {
		return o.format
	}
	return fmt.Sprintf(o.format, o.have, o.need)
}

// NewMatcher takes a request that is not nil.
func NewMatcher(want *hoststate.TopologyRequest, o Options) *Matcher {
	m := &Matcher{want: want, pack: o.Pack, cores: &coreCounts{}}
	for i := range want.PCI {
		m.devices = append(m.devices, newDeviceRequest(&want.PCI[i]))
	}
	return m
}

// Fits reports whether the host has the cells, and the devices next to them. Where Placement
// may choose among the devices, it errs toward yes, and [Fit] decides for each allocation.
func (m *Matcher) Fits(h *hoststate.Host) bool {
	if m.undecided = false; m.find(h) {
		return true
	}
	m.undecided = len(m.devices) > 1 && h.Topology != nil &&
		slices.ContainsFunc(h.Topology.Pools, func(p hoststate.PCIPool) bool { return p.Tags[tagProvider] != "" })
	return m.undecided && m.find(h)
}

func (m *Matcher) find(h *hoststate.Host) bool {
	m.cores.forget()
	for i := range m.devices {
		m.devices[i].kinds = m.devices[i].kinds[:0]
	}
	return m.findAgain(h)
}

var noTopology hoststate.Topology

// findAgain is find on the same host, of which more has been taken since.
func (m *Matcher) findAgain(h *hoststate.Host) bool {
	m.host, m.why = h, obstacle{}
	t := cmp.Or(h.Topology, &noTopology)
	switch {
	case len(t.Cells) < len(m.want.Cells):
		m.why = lacks("has %d NUMA cells, and the instance needs %d", len(t.Cells), len(m.want.Cells))
	case len(m.want.Cells) > 0:
		return m.findCells()
	default:
		m.why = m.takeDevices(t.Pools, nil)
	}
	return !m.why.met() && h.Topology != nil
}

// Reason says, with the numbers, why a host does not fit.
func (m *Matcher) Reason(h *hoststate.Host) string {
	if m.Fits(h) {
		return ""
	}
	if m.why.met() || h.Topology == nil {
		return m.why.String()
	}
	var reasons []string
	for i := range h.Topology.Cells {
		cell := &h.Topology.Cells[i]
		for guest := range m.want.Cells {
			if why := m.fitAlone(cell, guest); why.met() {
				reasons = append(reasons, fmt.Sprintf("NUMA cell %d %s", cell.ID, why))
				break
			}
		}
	}
	if len(reasons) == 0 {
		return "has no NUMA cells with the same page size for all of the instance's"
	}
	return strings.Join(reasons, "; ")
}
