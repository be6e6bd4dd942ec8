package openstack

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
)

const (
	// maxUpdated is the most hosts in one Update, since the scheduler waits while it is applied.
	maxUpdated = 512
	// replaceInterval is the longest time between two calls of Replace.
	replaceInterval = 30 * time.Second
)

// published is what the sink has, and what it has yet to be told.
type published struct {
	// changed holds the nodes whose hosts may differ now.
	changed map[string]bool
	// needsRebuild says that hosts may have come, gone or been renamed, or that a whole cell has changed.
	needsRebuild bool

	// hosts is by node, and nodes in the order of their hosts' names.
	hosts map[string]*hoststate.Host
	nodes []string
	// byName has the node of each host, and nodesOf those of each compute service.
	byName  map[string]string
	nodesOf map[string][]string

	groups                 groupTable
	aggregates             aggregateTable
	pools                  []hoststate.Pool
	observedAt, replacedAt time.Time
}

// publishRefresh ends a refresh. It and the other methods in this file need the lock.
func (d *dbReader) publishRefresh(began time.Time, pools []hoststate.Pool, gone []string) {
	out := &d.out
	if !reflect.DeepEqual(pools, out.pools) || time.Since(out.replacedAt)+d.options.RefreshInterval > replaceInterval {
		out.replacedAt = time.Time{}
	}
	out.observedAt, out.pools = began, pools
	d.publish(hoststate.Change{ObservedAt: began, Gone: gone})
}

// publish sends the sink an update with the hosts that have changed, or the whole cloud if more than hosts has.
func (d *dbReader) publish(change hoststate.Change) {
	out := &d.out
	whole := out.needsRebuild || out.replacedAt.IsZero() || out.groups != d.groups || out.aggregates != d.aggregates
	if out.needsRebuild {
		d.rebuild()
	}
	for id := range out.changed {
		if old := out.hosts[id]; old != nil {
			if out.hosts[id] = d.host(d.states[id]); !reflect.DeepEqual(old, out.hosts[id]) {
				change.Hosts = append(change.Hosts, hoststate.HostUpdate{Host: *out.hosts[id], KeepPools: true})
			}
		}
	}
	if clear(out.changed); !whole && len(change.Hosts) <= maxUpdated {
		d.sink.Update(change)
		return
	}
	cloud := &hoststate.Cloud{
		Live: true, ObservedAt: out.observedAt, Gone: change.Gone, Pools: out.pools,
		Hosts: make([]hoststate.Host, len(out.nodes)), Groups: convert(d.groups.Rows, groupModel),
		Aggregates: convert(d.aggregates.Rows, d.aggregate),
	}
	for i, id := range out.nodes {
		cloud.Hosts[i] = *out.hosts[id]
	}
	if !d.options.ImageProperties {
		cloud.Unknown = []hoststate.Fact{hoststate.FactImageProperties}
	}
	out.groups, out.aggregates, out.replacedAt = d.groups, d.aggregates, time.Now()
	d.sink.Replace(cloud)
}

// rebuild makes all hosts anew.
func (d *dbReader) rebuild() {
	out := &d.out
	clear(out.changed)
	out.needsRebuild, out.nodesOf, out.byName = false, map[string][]string{}, map[string]string{}
	out.hosts = make(map[string]*hoststate.Host, len(d.states))
	ids := slices.Sorted(maps.Keys(d.states))
	for _, id := range ids {
		service := d.states[id].node.Host
		out.nodesOf[service] = append(out.nodesOf[service], id)
	}
	for _, id := range ids {
		h := d.host(d.states[id])
		// A node does not take the name of another service's host, nor that of another node.
		if h.Service != "" && (out.byName[h.Name] != "" || h.Name != h.Service && out.nodesOf[h.Name] != nil) {
			d.options.Logger.Warn("leaving out a compute node whose name is taken", "host", h.Service, "node", h.Name)
			continue
		}
		out.hosts[id], out.byName[h.Name] = h, id
	}
	out.nodes = slices.SortedFunc(maps.Keys(out.hosts), func(a, b string) int {
		return strings.Compare(out.hosts[a].Name, out.hosts[b].Name)
	})
}

func (d *dbReader) host(state *nodeState) *hoststate.Host {
	h := *state.node.facts
	if h.Name = state.node.Host; state.node.bareMetal() || len(d.out.nodesOf[h.Name]) > 1 {
		h.Name, h.Service = h.HypervisorHostname, state.node.Host
	}
	h.Cell, h.CellDisabled = state.cell, d.cells[state.cell] != nil && d.cells[state.cell].disabled
	h.Instances, h.Arriving, h.ImageProperties = state.instances, state.arriving, state.images
	addResources(&h, state.tree, convert(d.sharing.with(state.id), func(s *sharer) *provider { return &s.provider }))
	h.Enabled = state.node.Service.Enabled && !h.HasTrait(hoststate.TraitDisabled)
	h.Up = state.node.Service.Up && d.reachable(state.cell)
	return &h
}

// aggregate lists, in place of each service, the hosts that are its nodes.
func (d *dbReader) aggregate(a novadb.Aggregate) hoststate.Aggregate {
	model := hoststate.Aggregate{ID: a.ID, Name: a.Name, Metadata: a.Metadata}
	for _, service := range a.Hosts {
		if d.out.nodesOf[service] == nil {
			model.Hosts = append(model.Hosts, service)
		}
		for _, id := range d.out.nodesOf[service] {
			if h := d.out.hosts[id]; h != nil {
				model.Hosts = append(model.Hosts, h.Name)
			}
		}
	}
	return model
}
