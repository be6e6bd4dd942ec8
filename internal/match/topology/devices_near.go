package topology

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// keepNear narrows m.pools to the devices in the cells, or if those are too few, to what the policy allows.
func (m *Matcher) keepNear(d *deviceRequest, pools []hoststate.PCIPool, cells []*hoststate.NUMACell) {
	if len(cells) == 0 {
		return
	}
	local := func(at int) bool {
		return slices.ContainsFunc(cells, func(c *hoststate.NUMACell) bool { return c.ID == pools[at].Cell })
	}
	localOrUnknown := func(at int) bool { return pools[at].Cell == hoststate.NoID || local(at) }
	keep := func(near func(int) bool) {
		m.pools = slices.DeleteFunc(m.pools, func(at int) bool { return !near(at) })
	}
	switch {
	case d.NUMAPolicy == required || m.count(local) >= d.Count:
		keep(local)
	case d.NUMAPolicy == socket:
		keep(func(at int) bool { return m.sharesSocket(pools[at].Cell, cells) })
	case d.NUMAPolicy != preferred || m.count(localOrUnknown) >= d.Count:
		keep(localOrUnknown)
	default:
		distance := func(at int) int {
			if localOrUnknown(at) {
				return 0
			}
			return 1
		}
		slices.SortStableFunc(m.pools, func(a, b int) int { return distance(a) - distance(b) })
	}
}

// sharesSocket is false for all cells of a host that leaves any socket unknown.
func (m *Matcher) sharesSocket(id int, cells []*hoststate.NUMACell) (shares bool) {
	for _, cell := range m.ranked {
		if cell.Socket == hoststate.NoID {
			return false
		}
		sameSocket := func(c *hoststate.NUMACell) bool { return c.Socket == cell.Socket }
		shares = shares || cell.ID == id && slices.ContainsFunc(cells, sameSocket)
	}
	return shares
}
