package hoststate

import (
	"maps"
	"slices"
)

// TopologyUse is the CPUs, pages and devices that one instance takes. Claims store its JSON.
type TopologyUse struct {
	Cells []CellUse `json:"cells,omitempty"`
	// Devices names each pool by its cell and tags, and counts what is taken from it.
	Devices []PCIPool `json:"devices,omitempty"`
}

// CellUse is what an instance takes of one of the host's cells.
type CellUse struct {
	ID       int   `json:"id"`
	MemoryMB int64 `json:"memory_mb"`
	// PageSizeKB is 0 if the cell reports no pages.
	PageSizeKB int64 `json:"page_size_kb,omitzero"`
	SharedCPUs int   `json:"shared_cpus,omitzero"`
	// PinnedCPUs includes the emulator's, and the threads that are kept idle.
	PinnedCPUs []int `json:"pinned_cpus,omitempty"`
}

// With returns the topology after the use is counted. Either may be nil.
//
// Instances reach their host in any order, so one may get what was picked for another. What the use
// names but is no longer free is therefore made up for by its like, as far as the host has any.
func (t *Topology) With(use *TopologyUse) *Topology {
	if t == nil || use == nil {
		return t
	}
	next := *t
	if len(use.Cells) > 0 {
		next.Cells = slices.Clone(t.Cells)
	}
	for i := range use.Cells {
		if cell := next.cellFor(&use.Cells[i]); cell != nil {
			cell.Pages, cell.Pinned = slices.Clone(cell.Pages), slices.Clone(cell.Pinned)
			cell.take(&use.Cells[i])
		}
	}
	if len(use.Devices) > 0 {
		next.Pools = slices.Clone(t.Pools)
	}
	for _, u := range use.Devices {
		u.Count = next.takeDevices(u.Count, u.same)
		next.takeDevices(u.Count, u.alike)
	}
	return &next
}

// TopologyDraft is a private copy of a topology, on which one use after another is counted without allocating.
type TopologyDraft struct{ own Topology }

// Reset makes the draft a copy of a topology, and returns that copy. It changes with the draft.
func (d *TopologyDraft) Reset(t *Topology) *Topology {
	d.own.Pools = append(d.own.Pools[:0], t.Pools...)
	d.own.Cells = slices.Grow(d.own.Cells[:0], len(t.Cells))[:len(t.Cells)]
	for i := range t.Cells {
		cell := &d.own.Cells[i]
		pages, pinned := cell.Pages[:0], cell.Pinned[:0]
		*cell = t.Cells[i]
		cell.Pages, cell.Pinned = append(pages, cell.Pages...), append(pinned, cell.Pinned...)
	}
	return &d.own
}

// Take counts the cells of a use as [Topology.With] does.
func (d *TopologyDraft) Take(cells []CellUse) {
	for i := range cells {
		if cell := d.own.cellFor(&cells[i]); cell != nil {
			cell.take(&cells[i])
		}
	}
}

// cellFor returns the cell that a use names, or another if only that has the room. It is nil for an unknown id.
func (t *Topology) cellFor(u *CellUse) *NUMACell {
	for i := range t.Cells {
		named := &t.Cells[i]
		if named.ID != u.ID {
			continue
		}
		if !u.hasRoomIn(named) {
			for other := range t.Cells {
				if u.hasRoomIn(&t.Cells[other]) {
					return &t.Cells[other]
				}
			}
		}
		return named
	}
	return nil
}

// hasRoomIn judges only what cannot be overcommitted: dedicated CPUs and huge pages.
func (u *CellUse) hasRoomIn(c *NUMACell) bool {
	huge, free := false, int64(0)
	for _, pages := range c.Pages {
		huge = huge || pages.SizeKB < u.PageSizeKB
		if pages.SizeKB == u.PageSizeKB {
			free = pages.Free() * pages.SizeKB
		}
	}
	return c.FreeCPUs() >= len(u.PinnedCPUs) && (!huge || free >= u.MemoryMB*1024)
}

// take needs a cell whose Pages and Pinned are its own.
func (c *NUMACell) take(u *CellUse) {
	c.MemoryUsedMB += u.MemoryMB
	c.SharedUsed += u.SharedCPUs
	for i, pages := range c.Pages {
		if pages.SizeKB == u.PageSizeKB && pages.SizeKB > 0 {
			c.Pages[i].Used += u.MemoryMB * 1024 / pages.SizeKB
		}
	}
	lacking := len(u.PinnedCPUs)
	pin := func(cpus []int) {
		for _, cpu := range cpus {
			if lacking > 0 && c.IsFree(cpu) {
				c.Pinned.add(cpu)
				lacking--
			}
		}
	}
	pin(u.PinnedCPUs)
	for i := 0; lacking > 0 && i < len(c.Siblings); i++ {
		pin(c.Siblings[i])
	}
}

// takeDevices takes from the pools that match, drops those that it empties, and returns how many it lacked.
func (t *Topology) takeDevices(count int, matches func(PCIPool) bool) int {
	for i := 0; i < len(t.Pools) && count > 0; i++ {
		if pool := &t.Pools[i]; pool.Count > 0 && matches(*pool) {
			taken := min(count, pool.Count)
			count -= taken
			if pool.Count -= taken; pool.Count == 0 {
				t.Pools = slices.Delete(t.Pools, i, i+1)
				i--
			}
		}
	}
	return count
}

func (p PCIPool) same(other PCIPool) bool {
	return p.Cell == other.Cell && maps.Equal(p.Tags, other.Tags)
}

func (p PCIPool) alike(other PCIPool) bool {
	for _, tag := range [...]string{"vendor_id", "product_id", "dev_type", "physical_network", "rp_uuid"} {
		if p.Tags[tag] != other.Tags[tag] {
			return false
		}
	}
	return true
}
