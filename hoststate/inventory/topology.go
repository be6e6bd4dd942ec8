package inventory

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
)

type numaCell struct {
	ID           *count   `json:"id"`
	Socket       *count   `json:"socket,omitzero"`
	MemoryMB     *count   `json:"memory_mb"`
	MemoryUsedMB count    `json:"memory_used_mb,omitzero"`
	Shared       string   `json:"shared_cpus,omitzero"`
	SharedUsed   count    `json:"vcpus_used,omitzero"`
	Dedicated    string   `json:"dedicated_cpus,omitzero"`
	Pinned       string   `json:"pinned_cpus,omitzero"`
	Siblings     []string `json:"siblings,omitempty"`
	Pages        []pages  `json:"pages,omitempty"`
	Physnets     []string `json:"physnets,omitempty"`
	Tunneled     flag     `json:"tunneled,omitzero"`
}

type pages struct {
	SizeKB   count  `json:"size_kb"`
	Total    *count `json:"total"`
	Used     count  `json:"used,omitzero"`
	Reserved count  `json:"reserved,omitzero"`
}

type pciPool struct {
	Count *count            `json:"count"`
	Cell  *count            `json:"numa_node,omitzero"`
	Tags  map[string]string `json:"tags,omitempty"`
}

const (
	maxPageSizes = 16
	maxPagesKB   = 1 << 50
	// maxCPUs is for all hosts together, as a range of a few bytes stands for many.
	maxCPUs = 10_000_000
)

func (b *builder) topology(h *host, model *hoststate.Host) error {
	switch {
	case len(h.NUMACells)+len(h.PCIPools) == 0:
		return nil
	case len(h.NUMACells) > hoststate.MaxNUMACells:
		return tooManyEntries("numa_cells", hoststate.MaxNUMACells)
	case len(h.PCIPools) > hoststate.MaxPCIPools:
		return tooManyEntries("pci_pools", hoststate.MaxPCIPools)
	}
	t := &hoststate.Topology{}
	ids := index{}
	var cpus hoststate.CPUSet
	for i := range h.NUMACells {
		cell, err := h.NUMACells[i].model(i)
		own := cell.Shared.With(cell.Dedicated.List()...).List()
		if at := slices.IndexFunc(own, cpus.Has); err == nil && at >= 0 {
			err = invalid("CPU %d is in an earlier cell too", own[at])
		}
		if b.cpus += max(len(own), len(slices.Concat(cell.Siblings...))); b.cpus > maxCPUs {
			err = invalid("the hosts have more than the limit of %d CPUs", maxCPUs)
		}
		if err = cmp.Or(err, ids.add("id", fmt.Sprint(cell.ID), i)); err != nil {
			return within(err, "numa_cells", i)
		}
		t.Cells, cpus = append(t.Cells, cell), cpus.With(own...)
	}
	for i, pool := range h.PCIPools {
		if pool.Count == nil {
			return within(invalidKey("count", "is required"), "pci_pools", i)
		}
		t.Pools = append(t.Pools,
			hoststate.PCIPool{Cell: pool.Cell.or(hoststate.NoID), Count: int(*pool.Count), Tags: mapOrNil(pool.Tags)})
	}
	model.Topology = t
	return nil
}

func (c *count) or(absent int) int {
	if c == nil {
		return absent
	}
	return int(*c)
}

func (c *numaCell) model(position int) (cell hoststate.NUMACell, err error) {
	cpus := func(text string, path ...any) hoststate.CPUSet {
		set, bad := hoststate.ParseCPUSet(text)
		if bad != nil && err == nil {
			err = within(invalid("%v", bad), path...)
		}
		return set
	}
	cell = hoststate.NUMACell{
		ID: c.ID.or(position), Socket: c.Socket.or(hoststate.NoID), SharedUsed: int(c.SharedUsed),
		MemoryMB: int64(c.MemoryMB.or(0)), MemoryUsedMB: int64(c.MemoryUsedMB),
		Shared: cpus(c.Shared, "shared_cpus"), Dedicated: cpus(c.Dedicated, "dedicated_cpus"),
		Pinned:   cpus(c.Pinned, "pinned_cpus"),
		Networks: hoststate.Networks{Physnets: listOrNil(c.Physnets), Tunneled: bool(c.Tunneled)},
	}
	var inCores hoststate.CPUSet
	for i, text := range c.Siblings {
		core := cpus(text, "siblings", i).List()
		if err == nil && (core == nil || slices.ContainsFunc(core, inCores.Has)) {
			err = within(invalid("must name CPUs that no other core has"), "siblings", i)
		}
		if err != nil {
			return cell, err
		}
		cell.Siblings, inCores = append(cell.Siblings, core), inCores.With(core...)
	}
	for _, cpu := range cell.Dedicated.List() {
		if !inCores.Has(cpu) {
			cell.Siblings = append(cell.Siblings, []int{cpu})
		}
	}
	cell.Siblings = hoststate.InternSiblings(cell.Siblings)
	if c.MemoryMB == nil {
		err = cmp.Or(err, invalidKey("memory_mb", "is required"))
	} else if cell.Dedicated.With(cell.Pinned.List()...).Len() > cell.Dedicated.Len() {
		err = cmp.Or(err, invalidKey("pinned_cpus", "must be among dedicated_cpus"))
	}
	return cell, cmp.Or(err, c.pagesInto(&cell), checkList("physnets", c.Physnets))
}

func (c *numaCell) pagesInto(cell *hoststate.NUMACell) error {
	if len(c.Pages) > maxPageSizes {
		return tooManyEntries("pages", maxPageSizes)
	}
	sizes := index{}
	for i, p := range c.Pages {
		err := sizes.add("size_kb", fmt.Sprint(p.SizeKB), i)
		switch {
		case p.SizeKB < 1:
			err = invalidKey("size_kb", "is required and must be at least 1")
		case p.Total == nil:
			err = invalidKey("total", "is required")
		case max(*p.Total, p.Used, p.Reserved) > maxPagesKB/p.SizeKB:
			err = invalid("comes to more than the limit of 1 EiB")
		}
		if err != nil {
			return within(err, "pages", i)
		}
		cell.Pages = append(cell.Pages, hoststate.Pages{
			SizeKB: int64(p.SizeKB), Total: int64(*p.Total), Used: int64(p.Used), Reserved: int64(p.Reserved)})
	}
	return nil
}

// impliedFacts are unknown without a file's saying so: it cannot name Nova's cells, and need not give any topology.
func impliedFacts(hosts []hoststate.Host) []hoststate.Fact {
	if slices.ContainsFunc(hosts, func(h hoststate.Host) bool { return h.Topology != nil }) {
		return []hoststate.Fact{hoststate.FactCells}
	}
	return []hoststate.Fact{hoststate.FactTopology, hoststate.FactCells}
}

func withoutFacts(facts, others []hoststate.Fact) []hoststate.Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(f hoststate.Fact) bool { return slices.Contains(others, f) })
}

func writtenID(id int) *count {
	if id < 0 {
		return nil
	}
	return new(count(id))
}

func writtenCell(c *hoststate.NUMACell) numaCell {
	return numaCell{
		ID: writtenID(c.ID), Socket: writtenID(c.Socket), SharedUsed: count(c.SharedUsed),
		MemoryMB: new(count(c.MemoryMB)), MemoryUsedMB: count(c.MemoryUsedMB),
		Shared: c.Shared.String(), Dedicated: c.Dedicated.String(), Pinned: c.Pinned.String(),
		Siblings: convertAll(c.Siblings, func(core *[]int) string { return hoststate.CPUSet{}.With(*core...).String() }),
		Pages: convertAll(c.Pages, func(p *hoststate.Pages) pages {
			return pages{count(p.SizeKB), new(count(p.Total)), count(p.Used), count(p.Reserved)}
		}),
		Physnets: c.Networks.Physnets, Tunneled: flag(c.Networks.Tunneled),
	}
}

func writtenPCIPool(p *hoststate.PCIPool) pciPool {
	return pciPool{Count: new(count(max(p.Count, 0))), Cell: writtenID(p.Cell), Tags: p.Tags}
}
