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
	// maxUpdated is the most hosts in one Update, during which the sink decides nothing.
	maxUpdated = 512
	// replaceInterval is the longest time between two calls of Replace.
	replaceInterval = 30 * time.Second
)

// publication is what the sink has, and what it has yet to be told.
type publication struct {
	// changed holds the nodes whose hosts may differ now. reshaped says that any may, or their names.
	changed  map[string]bool
	reshaped bool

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

// publishRefresh and all below need the lock.
func (m *mirror) publishRefresh(began time.Time, pools []hoststate.Pool, gone []string) {
	out := &m.out
	if !reflect.DeepEqual(pools, out.pools) || time.Since(out.replacedAt)+m.options.RefreshInterval > replaceInterval {
		out.replacedAt = time.Time{}
	}
	out.observedAt, out.pools = began, pools
	m.publish(hoststate.Change{ObservedAt: began, Gone: gone})
}

// publish adds the hosts that have changed to a change, or sends the whole cloud if a change cannot say it all.
func (m *mirror) publish(change hoststate.Change) {
	out := &m.out
	whole := out.reshaped || out.replacedAt.IsZero() || out.groups != m.groups || out.aggregates != m.aggregates
	if out.reshaped {
		m.rebuild()
	}
	for id := range out.changed {
		if old := out.hosts[id]; old != nil {
			if out.hosts[id] = m.host(m.records[id]); !reflect.DeepEqual(old, out.hosts[id]) {
				change.Hosts = append(change.Hosts, hoststate.HostUpdate{Host: *out.hosts[id], KeepPools: true})
			}
		}
	}
	if clear(out.changed); !whole && len(change.Hosts) <= maxUpdated {
		m.sink.Update(change)
		return
	}
	cloud := &hoststate.Cloud{
		Live: true, ObservedAt: out.observedAt, Gone: change.Gone, Pools: out.pools,
		Hosts: make([]hoststate.Host, len(out.nodes)), Groups: convert(m.groups.Rows, groupModel),
		Aggregates: convert(m.aggregates.Rows, m.aggregate),
	}
	for i, id := range out.nodes {
		cloud.Hosts[i] = *out.hosts[id]
	}
	if !m.options.ImageProperties {
		cloud.Unknown = []hoststate.Fact{hoststate.FactImageProperties}
	}
	out.groups, out.aggregates, out.replacedAt = m.groups, m.aggregates, time.Now()
	m.sink.Replace(cloud)
}

// rebuild makes all hosts anew.
func (m *mirror) rebuild() {
	out := &m.out
	clear(out.changed)
	out.reshaped, out.nodesOf, out.byName = false, map[string][]string{}, map[string]string{}
	out.hosts = make(map[string]*hoststate.Host, len(m.records))
	ids := slices.Sorted(maps.Keys(m.records))
	for _, id := range ids {
		service := m.records[id].node.Host
		out.nodesOf[service] = append(out.nodesOf[service], id)
	}
	for _, id := range ids {
		h := m.host(m.records[id])
		// A node does not take the name of another service's host, nor that of another node.
		if h.Service != "" && (out.byName[h.Name] != "" || h.Name != h.Service && out.nodesOf[h.Name] != nil) {
			m.options.Logger.Warn("leaving out a compute node whose name is taken", "host", h.Service, "node", h.Name)
			continue
		}
		out.hosts[id], out.byName[h.Name] = h, id
	}
	out.nodes = slices.SortedFunc(maps.Keys(out.hosts), func(a, b string) int {
		return strings.Compare(out.hosts[a].Name, out.hosts[b].Name)
	})
}

func (m *mirror) host(r *record) *hoststate.Host {
	h := *r.node.facts
	if h.Name = r.node.Host; r.node.bareMetal() || len(m.out.nodesOf[h.Name]) > 1 {
		h.Name, h.Service = h.HypervisorHostname, r.node.Host
	}
	h.Cell, h.CellDisabled = r.cell, m.cells[r.cell] != nil && m.cells[r.cell].disabled
	h.Instances, h.Arriving, h.ImageProperties = r.instances, r.arriving, r.images
	supply(&h, r.tree, convert(m.sharing.with(r.id), func(s *sharer) *provider { return &s.provider }))
	h.Enabled = r.node.Service.Enabled && !h.HasTrait(hoststate.TraitDisabled)
	h.Up = r.node.Service.Up && m.reaches(r.cell)
	return &h
}

// aggregate lists, in place of each service, the hosts that are its nodes.
func (m *mirror) aggregate(a novadb.Aggregate) hoststate.Aggregate {
	model := hoststate.Aggregate{ID: a.ID, Name: a.Name, Metadata: a.Metadata}
	for _, service := range a.Hosts {
		if m.out.nodesOf[service] == nil {
			model.Hosts = append(model.Hosts, service)
		}
		for _, id := range m.out.nodesOf[service] {
			if h := m.out.hosts[id]; h != nil {
				model.Hosts = append(model.Hosts, h.Name)
			}
		}
	}
	return model
}
