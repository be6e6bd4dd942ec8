package openstack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
)

// Removing an allocation moves no generation, and may leave no mark in Nova. So besides the nodes
// that show a change, each refresh reads this many that are in doubt, and this many others in turn.
const (
	maxDoubtful = 16
	maxSwept    = 8
)

// maxTouchedReads is how many touched hosts are all read in Placement. Every node reports its instances
// every few minutes, changed or not, so with more than this the databases say which are worth it.
const maxTouchedReads = 32

// providersPerCall is about how many providers allocation_candidates covers in the time of a call for one.
const providersPerCall = 10

// depth is how closely a node is looked at.
type depth int

const (
	noLook depth = iota
	// rowOnly asks only the databases.
	rowOnly
	// ifFreed is withAllocations, unless a summary shows the usage to be the same.
	ifFreed
	withAllocations
	// withTree also lists the node's providers, and leaves nothing inferred.
	withTree
)

// choose returns the nodes to look at. listed says that the providers have just been listed.
func (m *mirror) choose(nodes map[string]surveyedNode, pending []hoststate.Pending, listed, urgent bool) []*look {
	m.mu.Lock()
	defer m.mu.Unlock()
	claimed := map[string]bool{}
	for _, p := range pending {
		for _, name := range p.Hosts {
			// A new list shows any new allocation by its generation.
			if r := m.records[m.out.byName[name]]; r != nil && !listed && !slices.Contains(r.arriving, p.InstanceID) {
				claimed[r.id] = true
			}
		}
	}
	var looks, rest []*look
	for id, node := range nodes {
		old, entries := m.records[id], m.listing.trees[id]
		if entries == nil {
			m.store(id, nil)
			continue
		}
		l, touched := look{id: id, cell: node.cell, old: old, surveyed: node.Stamp}, m.unread[node.Host]
		switch {
		case old == nil || old.cell != node.cell || m.listing.began.After(old.readAt) && !old.matches(entries):
			l.depth, l.entries = withAllocations, entries
		case claimed[id] || old.behind(node),
			touched && (old.moving || old.doubtful() || len(m.unread)*len(m.out.nodesOf[node.Host]) <= maxTouchedReads):
			l.depth = withAllocations
		case urgent && (old.moving || old.doubtful() || old.full()):
			l.depth = ifFreed
		case old.moving || old.node.Stamp != node.Stamp || touched && len(old.instances) > 0:
			l.depth = rowOnly
		}
		if l.depth > rowOnly {
			looks = append(looks, new(l))
		} else if l.depth == rowOnly || len(old.instances) > 0 || old.doubtful() || old.inferred() {
			rest = append(rest, new(l))
		}
	}
	sweep(rest)
	return append(looks, slices.DeleteFunc(rest, func(l *look) bool { return l.depth == noLook })...)
}

// sweep deepens some of the looks. A node in doubt is read ever less often while it stays the same.
func sweep(looks []*look) {
	doubtful := slices.DeleteFunc(slices.Clone(looks), func(l *look) bool {
		return !l.old.doubtful() || time.Since(l.old.readAt) < l.old.unchangedFor()
	})
	slices.SortFunc(doubtful, func(a, b *look) int { return cmp.Compare(a.old.unchangedFor(), b.old.unchangedFor()) })
	for _, l := range doubtful[:min(len(doubtful), maxDoubtful)] {
		l.depth = withAllocations
	}
	slices.SortFunc(looks, func(a, b *look) int { return a.old.readAt.Compare(b.old.readAt) })
	for _, l := range looks[:min(len(looks), maxSwept)] {
		if l.depth = withAllocations; l.old.inferred() {
			l.depth = withTree
		}
	}
}

// summarize asks about the whole cloud at once where that is cheaper than asking about
// each provider that is new or may have been freed. It drops the looks that this makes needless.
func (m *mirror) summarize(ctx context.Context, looks []*look) ([]*look, error) {
	var unread int
	var occupied []*provider
	for _, l := range looks {
		if l.old == nil {
			unread += len(l.entries)
		} else if l.depth == ifFreed {
			occupied = append(occupied, l.old.tree...)
		}
	}
	if (2*unread+len(occupied))*providersPerCall < len(m.listing.trees) {
		return looks, nil
	}
	began := time.Now()
	all, err := readSummaries(ctx, m.api, unread, occupied)
	return slices.DeleteFunc(looks, func(l *look) bool {
		differs := func(p *provider) bool { return !all[p.ID].shows(p.used) }
		if l.old == nil {
			l.summaries, l.summarizedAt = all, began
		} else if l.depth == ifFreed && !slices.ContainsFunc(l.old.tree, differs) {
			l.depth = rowOnly
			return !l.old.moving && l.old.node.Stamp == l.surveyed
		}
		return false
	}), err
}
