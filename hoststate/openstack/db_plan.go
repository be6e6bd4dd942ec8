package openstack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
)

// Removing an allocation changes no generation in Placement, and may change nothing in Nova. So besides the nodes
// that show a change, each refresh reads this many inconsistent ones, and this many others in turn.
const (
	maxInconsistentReads = 16
	maxRoundRobinReads   = 8
)

// maxMarkedReads is how many nodes of [Source.MarkChanged] are read in Placement unconditionally. Every node
// reports its instances every few minutes, changed or not, so with more than this the databases are asked first.
const maxMarkedReads = 32

// providersPerCall is about how many providers allocation_candidates covers in the time of a call for one.
const providersPerCall = 10

// depth is how much of a node is read.
type depth int

const (
	skip depth = iota
	// rowOnly asks only the databases.
	rowOnly
	// ifUsageChanged is withAllocations, unless a summary shows the usage to be the same.
	ifUsageChanged
	// withAllocations also reads the allocations of the node's providers.
	withAllocations
	// withTree also lists the node's providers, and reads any inventories and traits that were only inferred.
	withTree
)

// planReads decides which nodes to read, and how much of each. listed says that the providers have just been listed.
func (d *dbReader) planReads(
	nodes map[string]polledNode, pending []hoststate.Pending, listed, urgent bool,
) []*nodeRead {
	d.mu.Lock()
	defer d.mu.Unlock()
	claimed := map[string]bool{}
	for _, p := range pending {
		for _, name := range p.Hosts {
			// A new list shows any new allocation by its generation.
			state := d.states[d.out.byName[name]]
			if state != nil && !listed && !slices.Contains(state.arriving, p.InstanceID) {
				claimed[state.id] = true
			}
		}
	}
	var reads, rest []*nodeRead
	for id, node := range nodes {
		old, entries := d.states[id], d.listing.trees[id]
		if entries == nil {
			d.setState(id, nil)
			continue
		}
		read, marked := nodeRead{id: id, cell: node.cell, old: old, polled: node.Fingerprint}, d.markedHosts[node.Host]
		fewMarked := len(d.markedHosts)*len(d.out.nodesOf[node.Host]) <= maxMarkedReads
		switch {
		case old == nil || old.cell != node.cell || d.listing.began.After(old.readAt) && !old.matches(entries):
			read.depth, read.entries = withAllocations, entries
		case claimed[id] || old.placementOutdated(node) || marked && (old.moving || old.inconsistent() || fewMarked):
			read.depth = withAllocations
		case urgent && (old.moving || old.inconsistent() || old.full()):
			read.depth = ifUsageChanged
		case old.moving || old.node.Fingerprint != node.Fingerprint || marked && len(old.instances) > 0:
			read.depth = rowOnly
		}
		if read.depth > rowOnly {
			reads = append(reads, new(read))
		} else if read.depth == rowOnly || len(old.instances) > 0 || old.inconsistent() || old.inferred() {
			rest = append(rest, new(read))
		}
	}
	addPeriodicReads(rest)
	return append(reads, slices.DeleteFunc(rest, func(read *nodeRead) bool { return read.depth == skip })...)
}

// addPeriodicReads has Placement read for some nodes that show no change. An inconsistent node is read
// ever less often while it stays the same.
func addPeriodicReads(reads []*nodeRead) {
	inconsistent := slices.DeleteFunc(slices.Clone(reads), func(read *nodeRead) bool {
		return !read.old.inconsistent() || time.Since(read.old.readAt) < read.old.unchangedFor()
	})
	slices.SortFunc(inconsistent, func(a, b *nodeRead) int {
		return cmp.Compare(a.old.unchangedFor(), b.old.unchangedFor())
	})
	for _, read := range inconsistent[:min(len(inconsistent), maxInconsistentReads)] {
		read.depth = withAllocations
	}
	slices.SortFunc(reads, func(a, b *nodeRead) int { return a.old.readAt.Compare(b.old.readAt) })
	for _, read := range reads[:min(len(reads), maxRoundRobinReads)] {
		if read.depth = withAllocations; read.old.inferred() {
			read.depth = withTree
		}
	}
}

// applySummaries asks Placement for the usage of all providers at once, if that is cheaper than asking about
// each one that is new or may have been freed. It drops the reads that this makes needless.
func (d *dbReader) applySummaries(ctx context.Context, reads []*nodeRead) ([]*nodeRead, error) {
	var newProviders int
	var occupied []*provider
	for _, read := range reads {
		if read.old == nil {
			newProviders += len(read.entries)
		} else if read.depth == ifUsageChanged {
			occupied = append(occupied, read.old.tree...)
		}
	}
	if (2*newProviders+len(occupied))*providersPerCall < len(d.listing.trees) {
		return reads, nil
	}
	began := time.Now()
	all, err := readSummaries(ctx, d.api, newProviders, occupied)
	return slices.DeleteFunc(reads, func(read *nodeRead) bool {
		differs := func(p *provider) bool { return !all[p.ID].shows(p.used) }
		if read.old == nil {
			read.summaries, read.summarizedAt = all, began
		} else if read.depth == ifUsageChanged && !slices.ContainsFunc(read.old.tree, differs) {
			read.depth = rowOnly
			return !read.old.moving && read.old.node.Fingerprint == read.polled
		}
		return false
	}), err
}
