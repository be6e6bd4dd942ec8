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
	for _, u := range use.Cells {
		i := slices.IndexFunc(next.Cells, func(c NUMACell) bool { return c.ID == u.ID })
		if i < 0 {
			continue
		}
		if !u.hasRoomIn(next.Cells[i]) {
			if other := slices.IndexFunc(next.Cells, u.hasRoomIn); other >= 0 {
				i = other
			}
		}
		next.Cells[i].take(u)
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

// hasRoomIn judges only what cannot be overcommitted: dedicated CPUs and huge pages.
func (u CellUse) hasRoomIn(c NUMACell) bool {
	huge, free := false, int64(0)
	for _, pages := range c.Pages {
		huge = huge || pages.SizeKB < u.PageSizeKB
		if pages.SizeKB == u.PageSizeKB {
			free = pages.Free() * pages.SizeKB
		}
	}
	return c.FreeCPUs() >= len(u.PinnedCPUs) && (!huge || free >= u.MemoryMB*1024)
}

func (c *NUMACell) take(u CellUse) {
	c.MemoryUsedMB += u.MemoryMB
	c.SharedUsed += u.SharedCPUs
	c.Pages = slices.Clone(c.Pages)
	for i, pages := range c.Pages {
		if pages.SizeKB == u.PageSizeKB && pages.SizeKB > 0 {
			c.Pages[i].Used += u.MemoryMB * 1024 / pages.SizeKB
		}
	}
	free := slices.DeleteFunc(slices.Clone(u.PinnedCPUs), func(cpu int) bool { return !c.IsFree(cpu) })
	c.Pinned = c.Pinned.With(free...)
	if lacking := len(u.PinnedCPUs) - len(free); lacking > 0 {
		free = slices.DeleteFunc(slices.Concat(c.Siblings...), func(cpu int) bool { return !c.IsFree(cpu) })
		c.Pinned = c.Pinned.With(free[:min(lacking, len(free))]...)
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
