package openstack

import (
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
)

// record is all that is known of a compute node. It never changes once stored.
type record struct {
	id, cell string
	tree     []*provider
	// surveyed is from before the tree was read, which began at readAt.
	surveyed novadb.Stamp
	readAt   time.Time
	// changedAt is when its instances, or what is in doubt, were last seen to change.
	changedAt time.Time

	// The consumers were looked up after the tree was read, and the node after that.
	tenants
	node   *node
	images map[string]int64
}

// matches reports whether the tree is as listed.
func (r *record) matches(entries []providerEntry) bool {
	return len(entries) == len(r.tree) && !slices.ContainsFunc(r.tree, func(p *provider) bool {
		return !slices.ContainsFunc(entries, p.is)
	})
}

// behind reports whether a survey shows something that Placement should know of too.
// Disabling a service sets a trait.
func (r *record) behind(now surveyedNode) bool {
	return now.Usage != r.surveyed.Usage || now.Service.Enabled != r.surveyed.Service.Enabled ||
		slices.ContainsFunc(now.deleted, func(id string) bool {
			return slices.Contains(r.instances, id) && !slices.Contains(r.loose, id)
		})
}

// doubtful reports whether Placement and Nova disagree, so that Placement may change with no mark in Nova.
func (r *record) doubtful() bool {
	return len(r.loose) > 0 || r.node.Service.Enabled && slices.ContainsFunc(r.tree, func(p *provider) bool {
		return slices.Contains(p.traits, hoststate.TraitDisabled)
	})
}

func (r *record) unchangedFor() time.Duration { return r.readAt.Sub(r.changedAt) }

func (r *record) inferred() bool {
	return slices.ContainsFunc(r.tree, func(p *provider) bool { return p.inferred })
}

// full reports whether some class has less room left than its consumers take on average.
func (r *record) full() bool {
	for _, p := range r.tree {
		for class, used := range p.used {
			if used > 0 && (p.inventories[class].capacity()-used)*int64(len(p.consumers)) < used {
				return true
			}
		}
	}
	return false
}

// store sets a record or, for nil, removes it. It needs the lock.
func (m *mirror) store(id string, r *record) {
	old := m.records[id]
	if r == nil {
		delete(m.records, id)
		m.out.reshaped = m.out.reshaped || old != nil
		return
	}
	m.records[id], m.out.changed[id] = r, true
	m.out.reshaped = m.out.reshaped || old == nil || old.node.Host != r.node.Host ||
		old.node.facts.HypervisorHostname != r.node.facts.HypervisorHostname || old.node.bareMetal() != r.node.bareMetal()
}
