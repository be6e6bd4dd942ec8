package hoststate

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// layouts counts the values of [Snapshot.Layout] that have been given out.
var layouts atomic.Uint64

// Editor builds a Snapshot and is the only thing that changes it. It needs
// exclusive access. The scheduler owns one; a plugin's tests can make their own.
type Editor struct {
	Snapshot
	unaggregated *Membership
	// memberships remembers hosts that are absent too, in case they come back.
	memberships map[string]*Membership
	vacant      []int
	// topologies is by Host.Index.
	topologies map[int]heldTopology
}

// NewEditor indexes a cloud, which it does not change.
func NewEditor(cloud *Cloud, settings Settings) *Editor {
	instances := 0
	hosts := make([]*Host, len(cloud.Hosts))
	for i := range cloud.Hosts {
		hosts[i] = &cloud.Hosts[i]
		instances += len(hosts[i].Instances)
	}
	slices.SortFunc(hosts, func(a, b *Host) int { return strings.Compare(a.Name, b.Name) })

	e := &Editor{topologies: map[int]heldTopology{}, Snapshot: Snapshot{
		settings:   settings,
		unknown:    cloud.Unknown,
		hosts:      make([]Host, 0, len(hosts)),
		byName:     make(map[string]int, len(hosts)),
		ordered:    true,
		layout:     layouts.Add(1),
		loads:      newLoads(),
		reported:   newInstanceIndex(instances),
		claimed:    newInstanceIndex(0),
		poolZones:  map[string]bool{},
		aggregates: cloud.Aggregates,
		groups:     make(map[string]*Group, len(cloud.Groups)),
		names:      make(nameIndex, len(hosts)),
		pools:      make(map[string]*Pool, len(cloud.Pools)),
		byBackend:  map[string]*Pool{},
	}}
	for facet := range e.facets {
		e.facets[facet].byKey = map[any]int32{}
	}
	for i := range cloud.Groups {
		e.groups[cloud.Groups[i].ID] = &cloud.Groups[i]
	}
	e.indexAggregates()
	for _, host := range hosts {
		e.Put(HostUpdate{Host: *host})
	}
	for _, pool := range cloud.Pools {
		e.indexPool(&pool)
		if host := e.Locate(pool.Name, "").Host; host != nil {
			host.Pools = append(host.Pools, &pool)
		} else {
			e.elsewhere = append(e.elsewhere, &pool)
		}
	}
	return e
}

func (e *Editor) indexAggregates() {
	// A host's key is the list of its aggregates' positions.
	keys := map[string][]byte{}
	e.aggregateZones = map[string]bool{}
	for i, aggregate := range e.aggregates {
		for zone := range strings.SplitSeq(aggregate.Metadata["availability_zone"], ",") {
			e.aggregateZones[strings.TrimSpace(zone)] = true
		}
		for _, name := range aggregate.Hosts {
			keys[name] = binary.BigEndian.AppendUint32(keys[name], uint32(i))
		}
	}
	e.unaggregated = newMembership(nil, e.settings.DefaultZone)
	e.memberships = make(map[string]*Membership, len(keys))
	shared := map[string]*Membership{}
	for name, key := range keys {
		if shared[string(key)] == nil {
			var aggregates []*Aggregate
			for position := range slices.Chunk(key, 4) {
				aggregates = append(aggregates, &e.aggregates[binary.BigEndian.Uint32(position)])
			}
			shared[string(key)] = newMembership(aggregates, e.settings.DefaultZone)
		}
		e.memberships[name] = shared[string(key)]
	}
}

func (e *Editor) indexPool(pool *Pool) {
	e.pools[pool.Name] = pool
	backend, _, _ := strings.Cut(pool.Name, "#")
	e.byBackend[backend] = pool
	if pool.Zone != "" {
		e.poolZones[pool.Zone] = true
	}
}

// Put adds a host or replaces the one of its name. Return what was taken on
// the old host first.
func (e *Editor) Put(update HostUpdate) {
	host := e.normalize(update.Host)
	for _, pool := range update.Pools {
		host.Pools = append(host.Pools, &pool)
	}
	index, replaces := e.byName[host.Name]
	if replaces {
		if update.KeepPools {
			host.Pools = e.hosts[index].Pools
		}
		e.unlink(&e.hosts[index])
	} else {
		index = e.allocate(host.Name)
	}
	host.Index = index
	e.hosts[index] = host
	h := &e.hosts[index]

	for facet := range facetCount {
		if replaces {
			e.facets[facet].move(index, facet.key(h))
		} else {
			e.facets[facet].add(index, facet.key(h))
		}
	}
	for _, id := range h.Instances {
		e.reported.add(id, index)
	}
	for _, pool := range h.Pools {
		if old := e.pools[pool.Name]; old != nil {
			e.elsewhere = slices.DeleteFunc(e.elsewhere, func(p *Pool) bool { return p == old })
		}
		e.indexPool(pool)
	}
	e.names.add(h)
	e.hasCells = e.hasCells || h.Cell != ""
	e.measure(h)
}

// normalize fills in defaults, and unshares what claims will change.
func (e *Editor) normalize(h Host) Host {
	h.VCPUs.AllocationRatio = cmp.Or(h.VCPUs.AllocationRatio, e.settings.CPURatio, 1)
	h.MemoryMB.AllocationRatio = cmp.Or(h.MemoryMB.AllocationRatio, e.settings.RAMRatio, 1)
	h.DiskGB.AllocationRatio = cmp.Or(h.DiskGB.AllocationRatio, e.settings.DiskRatio, 1)
	h.Resources = maps.Clone(h.Resources)
	for class, resource := range h.Resources {
		resource.AllocationRatio = cmp.Or(resource.AllocationRatio, 1)
		h.Resources[class] = resource
	}
	h.Instances = slices.Clone(h.Instances)
	h.ImageProperties = maps.Clone(h.ImageProperties)
	h.Membership = cmp.Or(e.memberships[h.Name], e.unaggregated)
	h.Pools = nil
	return h
}

func (e *Editor) allocate(name string) int {
	index := len(e.hosts)
	if last := len(e.vacant) - 1; last >= 0 {
		index, e.vacant, e.ordered = e.vacant[last], e.vacant[:last], false
	} else {
		e.ordered = e.ordered && (index == 0 || e.hosts[index-1].Name < name)
		e.hosts = append(e.hosts, Host{})
	}
	if index == len(e.columns[0].values) {
		for c := range e.columns {
			e.columns[c].grow()
		}
	}
	e.byName[name], e.layout = index, layouts.Add(1)
	e.present.Add(index)
	e.overrides.Clear()
	return index
}

// Remove takes a host and its pools out, as Put does before it replaces one.
// An unknown name is ignored.
func (e *Editor) Remove(name string) {
	h := e.Host(name)
	if h == nil {
		return
	}
	e.unlink(h)
	for facet := range e.facets {
		e.facets[facet].remove(h.Index)
	}
	e.loads.remove(h.Index)
	delete(e.byName, name)
	e.layout = layouts.Add(1)
	e.present.Remove(h.Index)
	e.vacant = append(e.vacant, h.Index)
	*h = Host{}
}

func (e *Editor) unlink(h *Host) {
	delete(e.topologies, h.Index)
	e.poolMeasures.forget(h)
	for _, id := range h.Instances {
		e.reported.remove(id, h.Index)
	}
	for _, pool := range h.Pools {
		backend, _, _ := strings.Cut(pool.Name, "#")
		// Another host may have taken over the name.
		if e.pools[pool.Name] == pool {
			delete(e.pools, pool.Name)
		}
		if e.byBackend[backend] == pool {
			delete(e.byBackend, backend)
		}
	}
	e.names.remove(h)
}

func (e *Editor) measure(h *Host) {
	e.loads.put(h)
	for c := range columnCount {
		e.columns[c].set(h.Index, c.Of(h), c.hasPlanes())
	}
}
