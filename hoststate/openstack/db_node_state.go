package openstack

import (
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
)

// nodeState is all that is known of a compute node. It never changes once stored.
type nodeState struct {
	id, cell string
	tree     []*provider
	// polled is the fingerprint from before the tree was read. That read began at readAt.
	polled novadb.Fingerprint
	readAt time.Time
	// changedAt is when its instances, or its inconsistencies, were last seen to change.
	changedAt time.Time

	// The consumers were looked up after the tree was read, and the node after that.
	nodeInstances
	node   *computeNode
	images map[string]int64
}

// matches reports whether the tree is as listed.
func (s *nodeState) matches(entries []providerEntry) bool {
	return len(entries) == len(s.tree) && !slices.ContainsFunc(s.tree, func(p *provider) bool {
		return !slices.ContainsFunc(entries, p.is)
	})
}

// placementOutdated reports whether a poll shows a change that Placement should have too: other usage,
// a deleted instance, or a service that was enabled or disabled, which changes a trait.
func (s *nodeState) placementOutdated(node polledNode) bool {
	return node.UsageChecksum != s.polled.UsageChecksum || node.Service.Enabled != s.polled.Service.Enabled ||
		slices.ContainsFunc(node.deleted, func(id string) bool {
			return slices.Contains(s.instances, id) && !slices.Contains(s.orphaned, id)
		})
}

// inconsistent reports whether Placement and Nova disagree, so that Placement may change while Nova does not.
func (s *nodeState) inconsistent() bool {
	return len(s.orphaned) > 0 || s.node.Service.Enabled && slices.ContainsFunc(s.tree, func(p *provider) bool {
		return slices.Contains(p.traits, hoststate.TraitDisabled)
	})
}

func (s *nodeState) unchangedFor() time.Duration { return s.readAt.Sub(s.changedAt) }

func (s *nodeState) inferred() bool {
	return slices.ContainsFunc(s.tree, func(p *provider) bool { return p.inferred })
}

// full reports whether some class has less room left than its consumers take on average.
func (s *nodeState) full() bool {
	for _, p := range s.tree {
		for class, used := range p.used {
			if used > 0 && (p.inventories[class].capacity()-used)*int64(len(p.consumers)) < used {
				return true
			}
		}
	}
	return false
}

// setState stores a node's state or, for nil, removes it. It needs the lock.
func (d *dbReader) setState(id string, s *nodeState) {
	old := d.states[id]
	if s == nil {
		delete(d.states, id)
		d.out.needsRebuild = d.out.needsRebuild || old != nil
		return
	}
	d.states[id], d.out.changed[id] = s, true
	d.out.needsRebuild = d.out.needsRebuild || old == nil || old.node.Host != s.node.Host ||
		old.node.facts.HypervisorHostname != s.node.facts.HypervisorHostname ||
		old.node.bareMetal() != s.node.bareMetal()
}
