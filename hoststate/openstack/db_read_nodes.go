package openstack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/match/imageprops"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/support/wait"
)

// batchSize is how many nodes are read before they are stored.
const batchSize = 500

// nodeRead is one read of a compute node: what to read, and the result.
type nodeRead struct {
	id, cell string
	depth    depth
	old      *nodeState // It is nil for a new node.
	// polled is the fingerprint from before this read.
	polled novadb.Fingerprint
	// entries replace the old tree, if set.
	entries []providerEntry
	// summaries, if set, save calls for a new node. They were asked for at summarizedAt.
	summaries    summaries
	summarizedAt time.Time

	// next is the result. Its node is nil if the compute node is gone.
	next nodeState
}

// readNodes reads nodes and stores them. Host.Arriving is right only because of the order: first the
// allocations, then the state of their instances, and then the node's row that counts them.
func (d *dbReader) readNodes(ctx context.Context, reads []*nodeRead, workers int) error {
	// Groups are read even if there is no node to read.
	for first := true; first || len(reads) > 0; first = false {
		batch := reads[:min(len(reads), batchSize)]
		reads = reads[len(batch):]
		if err := wait.Each(ctx, workers, batch, d.readTree); err != nil {
			return err
		}
		sharers, err := d.readSharersOf(ctx, batch)
		if err != nil {
			return err
		}
		byCell := map[string][]*nodeRead{}
		for _, read := range batch {
			byCell[read.cell] = append(byCell[read.cell], read)
		}
		var done []*nodeRead
		for cell, inCell := range byCell {
			if reached, err := d.readRows(ctx, cell, inCell); err != nil {
				return err
			} else if reached {
				done = append(done, inCell...)
			}
		}
		if err := d.readGroups(ctx); err != nil {
			return err
		}
		d.storeReads(done, sharers)
	}
	return nil
}

func (d *dbReader) readTree(ctx context.Context, read *nodeRead) (err error) {
	if read.depth == rowOnly {
		old := read.old
		read.next = nodeState{id: read.id, cell: read.cell, tree: old.tree, polled: old.polled, readAt: old.readAt}
		return nil
	}
	read.next = nodeState{id: read.id, cell: read.cell, polled: read.polled, readAt: time.Now()}
	if read.summaries != nil {
		read.next.readAt = read.summarizedAt
	}
	var before []*provider
	if read.old != nil {
		before = read.old.tree
	}
	entries := read.entries
	if read.depth == withTree {
		query := d.api.Placement("resource_providers").With("in_tree", read.id)
		if entries, err = listProviders(ctx, query); err != nil {
			return err
		}
	} else if entries == nil {
		entries = convert(before, func(p *provider) providerEntry { return p.providerEntry })
	}
	for _, entry := range entries {
		p := &provider{providerEntry: entry}
		if i := slices.IndexFunc(before, func(old *provider) bool { return old.ID == entry.ID }); i < 0 {
			err = p.readAll(ctx, d.api, read.summaries[entry.ID])
		} else {
			err = p.reread(ctx, d.api, before[i], read.depth == withTree)
		}
		if err == nil {
			read.next.tree = append(read.next.tree, p)
		} else if !openstack.Missing(err) {
			return err
		}
	}
	return nil
}

// reread reads a provider that was read before. That usually takes one call: if the generation has moved
// once for each new consumer, the inventories and traits are taken to be the same. verify reads them anyway.
func (p *provider) reread(ctx context.Context, api *openstack.Session, old *provider, verify bool) error {
	generation, err := p.readAllocations(ctx, api)
	if err != nil {
		return err
	}
	p.Generation = cmp.Or(generation, p.Generation)
	explained := *old.Generation
	for _, consumer := range p.consumers {
		if _, known := slices.BinarySearch(old.consumers, consumer); !known {
			explained++
		}
	}
	p.inventories, p.traits, p.aggregates = old.inventories, old.traits, old.aggregates
	p.inferred = old.inferred || *p.Generation != *old.Generation
	if *p.Generation != explained || verify && p.inferred {
		return p.readInventory(ctx, api, nil)
	}
	return nil
}

// readRows completes the reads of one cell from its database. If that fails, the cell is marked as
// unreachable, and there is no error.
func (d *dbReader) readRows(ctx context.Context, cell string, reads []*nodeRead) (reached bool, err error) {
	d.mu.Lock()
	reached = d.reachable(cell)
	d.mu.Unlock()
	if !reached {
		return false, nil
	}
	var ids []string
	var trees []*provider
	for _, read := range reads {
		ids, trees = append(ids, read.id), append(trees, read.next.tree...)
	}
	consumers := consumersOf(trees)
	var rows map[string]*novadb.Node
	var images map[string]map[string]string
	known, err := d.db.Consumers(ctx, cell, consumers)
	if err == nil {
		rows, err = d.db.Nodes(ctx, cell, ids)
	}
	if err == nil && d.options.ImageProperties {
		images, err = d.db.ImageProperties(ctx, cell, consumers)
	}
	if err != nil {
		d.setCellFailure(ctx, cell, err)
		return false, ctx.Err()
	}
	notInCell := slices.DeleteFunc(consumers, func(id string) bool { return known[id].Instance != "" })
	mappings, err := d.db.InstanceMappings(ctx, notInCell)
	if err != nil {
		return false, err
	}
	for _, read := range reads {
		state, row := &read.next, rows[read.id]
		if row == nil || !slices.ContainsFunc(state.tree, func(p *provider) bool { return p.ID == read.id }) {
			continue
		}
		state.node = d.decode(row, read.old)
		state.nodeInstances = classifyConsumers(state.tree, state.node, known, mappings)
		for _, id := range state.instances {
			if c := known[id]; images[id] != nil && !c.Deleted && state.node.is(c.Host, c.Node) {
				state.countImageProperties(imageprops.Pairs(images[id]))
			}
		}
	}
	return true, nil
}

func (s *nodeState) countImageProperties(imageProperties []string) {
	for _, pair := range imageProperties {
		if s.images == nil {
			s.images = map[string]int64{}
		}
		s.images[pair]++
	}
}

func (d *dbReader) readGroups(ctx context.Context) error {
	d.mu.Lock()
	last, began := d.groups, time.Now()
	d.mu.Unlock()
	groups, err := d.db.Groups(ctx, last)
	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil && began.After(d.groupsReadAt) {
		d.groups, d.groupsReadAt = groups, began
	}
	return err
}

// storeReads keeps what was read, unless a later read of the same node has finished first.
func (d *dbReader) storeReads(reads []*nodeRead, sharers []*sharer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range sharers {
		d.storeSharer(s)
	}
	for _, read := range reads {
		state, current := new(read.next), d.states[read.id]
		switch {
		case current != read.old && (current == nil || current.readAt.After(state.readAt)):
		case state.node == nil:
			d.setState(read.id, nil)
		default:
			state.changedAt = time.Now()
			if current != nil && slices.Equal(current.instances, state.instances) &&
				slices.Equal(current.orphaned, state.orphaned) && current.inconsistent() == state.inconsistent() {
				state.changedAt = current.changedAt
			}
			d.setState(read.id, state)
		}
	}
}
