package hoststate

import (
	"maps"
	"slices"
	"strings"
)

// Clone returns an editor on which claims can be counted while the original changes.
func (e *Editor) Clone() *Editor {
	c := &Editor{unaggregated: e.unaggregated, memberships: e.memberships, vacant: slices.Clone(e.vacant),
		topologies: maps.Clone(e.topologies),
		Snapshot: Snapshot{
			hasCells: e.hasCells, layout: e.layout, aggregateZones: e.aggregateZones,
			settings: e.settings, unknown: e.unknown, ordered: e.ordered, aggregates: e.aggregates, groups: e.groups,
			hosts: slices.Clone(e.hosts), byName: maps.Clone(e.byName), names: cloneLists(e.names),
			reported: e.reported.clone(), claimed: e.claimed.clone(), poolZones: maps.Clone(e.poolZones),
			pools: maps.Clone(e.pools), byBackend: maps.Clone(e.byBackend),
			loads: loads{
				classOf: slices.Clone(e.loads.classOf), classes: slices.Clone(e.loads.classes),
				byLoad: maps.Clone(e.loads.byLoad), vacant: slices.Clone(e.loads.vacant), used: e.loads.used,
			},
		}}
	c.present.CopyFrom(&e.present)
	for i, column := range e.columns {
		column.values, column.extents = slices.Clone(column.values), slices.Clone(column.extents)
		column.planes = cloneEach(column.planes)
		c.columns[i] = column
	}
	for i, facet := range e.facets {
		c.facets[i] = partition{maps.Clone(facet.byKey), slices.Clone(facet.classOf), cloneEach(facet.classes)}
	}
	for i := range c.hosts {
		h := &c.hosts[i]
		h.Instances, h.Pools = slices.Clone(h.Instances), c.adoptPools(h.Pools)
		h.Resources, h.ImageProperties = maps.Clone(h.Resources), maps.Clone(h.ImageProperties)
	}
	c.elsewhere = c.adoptPools(e.elsewhere)
	return c
}

// adoptPools copies pools, and has the indexes lead to the copies.
func (e *Editor) adoptPools(pools []*Pool) []*Pool {
	pools = slices.Clone(pools)
	for i, old := range pools {
		pools[i] = new(*old)
		if e.pools[old.Name] == old {
			e.pools[old.Name] = pools[i]
		}
		if backend, _, _ := strings.Cut(old.Name, "#"); e.byBackend[backend] == old {
			e.byBackend[backend] = pools[i]
		}
	}
	return pools
}

func (x *instanceIndex) clone() instanceIndex {
	return instanceIndex{first: maps.Clone(x.first), others: cloneLists(x.others)}
}

func cloneEach[T any](lists [][]T) [][]T {
	lists = slices.Clone(lists)
	for i := range lists {
		lists[i] = slices.Clone(lists[i])
	}
	return lists
}

func cloneLists[M ~map[string][]T, T any](lists M) M {
	copied := make(M, len(lists))
	for key, list := range lists {
		copied[key] = slices.Clone(list)
	}
	return copied
}
