package openstack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/match/imageprops"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/support/texts"
	"github.com/berth/berth/internal/support/wait"
)

// batchSize is how many nodes are read before they are stored.
const batchSize = 500

// look is the reading of one node.
type look struct {
	id, cell string
	depth    depth
	old      *record // It is nil for a new node.
	surveyed novadb.Stamp
	// entries replace the old tree, if set.
	entries      []providerEntry
	summaries    summaries
	summarizedAt time.Time

	// next has no node if that is gone.
	next record
}

// inspect reads nodes and stores them. The order is what makes Host.Arriving safe: first the
// allocations, then how far their instances have come, and then the row that counts them.
func (m *mirror) inspect(ctx context.Context, looks []*look, workers int) error {
	// Groups are read even if there is no node to read.
	for first := true; first || len(looks) > 0; first = false {
		batch := looks[:min(len(looks), batchSize)]
		looks = looks[len(batch):]
		if err := wait.Each(ctx, workers, batch, m.readTree); err != nil {
			return err
		}
		sharers, err := m.readSharersOf(ctx, batch)
		if err != nil {
			return err
		}
		byCell := map[string][]*look{}
		for _, l := range batch {
			byCell[l.cell] = append(byCell[l.cell], l)
		}
		var read []*look
		for cell, some := range byCell {
			if reached, err := m.readRows(ctx, cell, some); err != nil {
				return err
			} else if reached {
				read = append(read, some...)
			}
		}
		if err := m.readGroups(ctx); err != nil {
			return err
		}
		m.keep(read, sharers)
	}
	return nil
}

func (m *mirror) readTree(ctx context.Context, l *look) (err error) {
	if l.depth == rowOnly {
		l.next = record{id: l.id, cell: l.cell, tree: l.old.tree, surveyed: l.old.surveyed, readAt: l.old.readAt}
		return nil
	}
	l.next = record{id: l.id, cell: l.cell, surveyed: l.surveyed, readAt: time.Now()}
	if l.summaries != nil {
		l.next.readAt = l.summarizedAt
	}
	var before []*provider
	if l.old != nil {
		before = l.old.tree
	}
	entries := l.entries
	if l.depth == withTree {
		if entries, err = listProviders(ctx, m.api.Placement("resource_providers").With("in_tree", l.id)); err != nil {
			return err
		}
	} else if entries == nil {
		entries = convert(before, func(p *provider) providerEntry { return p.providerEntry })
	}
	for _, entry := range entries {
		p := &provider{providerEntry: entry}
		if i := slices.IndexFunc(before, func(old *provider) bool { return old.ID == entry.ID }); i < 0 {
			err = p.readAll(ctx, m.api, l.summaries[entry.ID])
		} else {
			err = p.follow(ctx, m.api, before[i], l.depth == withTree)
		}
		if err == nil {
			l.next.tree = append(l.next.tree, p)
		} else if !openstack.Missing(err) {
			return err
		}
	}
	return nil
}

// follow reads a provider that was read before. That usually takes one call: if the generation has
// moved once for each new consumer, the rest is inferred to be the same, unless it must be sure.
func (p *provider) follow(ctx context.Context, api *openstack.Session, old *provider, sure bool) error {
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
	if *p.Generation != explained || sure && p.inferred {
		return p.readSupply(ctx, api, nil)
	}
	return nil
}

// readRows completes the records of one cell. Losing that cell is no error.
func (m *mirror) readRows(ctx context.Context, cell string, looks []*look) (reached bool, err error) {
	m.mu.Lock()
	reached = m.reaches(cell)
	m.mu.Unlock()
	if !reached {
		return false, nil
	}
	var ids, consumers []string
	for _, l := range looks {
		ids = append(ids, l.id)
		for _, p := range l.next.tree {
			consumers = append(consumers, p.consumers...)
		}
	}
	consumers = texts.Set(consumers)
	var rows map[string]*novadb.Node
	var images map[string]map[string]string
	known, err := m.db.Consumers(ctx, cell, consumers)
	if err == nil {
		rows, err = m.db.Nodes(ctx, cell, ids)
	}
	if err == nil && m.options.ImageProperties {
		images, err = m.db.ImageProperties(ctx, cell, consumers)
	}
	if err != nil {
		m.noteCell(ctx, cell, err)
		return false, ctx.Err()
	}
	strangers := slices.DeleteFunc(consumers, func(id string) bool { return known[id].Instance != "" })
	places, err := m.db.Locate(ctx, strangers)
	if err != nil {
		return false, err
	}
	for _, l := range looks {
		r, row := &l.next, rows[l.id]
		if row == nil || !slices.ContainsFunc(r.tree, func(p *provider) bool { return p.ID == l.id }) {
			continue
		}
		r.node = m.decode(row, l.old)
		r.tenants = sortOut(r.tree, r.node, known, places)
		for _, id := range r.instances {
			if c := known[id]; images[id] != nil && !c.Deleted && r.node.is(c.Host, c.Node) {
				r.count(imageprops.Pairs(images[id]))
			}
		}
	}
	return true, nil
}

func (r *record) count(imageProperties []string) {
	for _, pair := range imageProperties {
		if r.images == nil {
			r.images = map[string]int64{}
		}
		r.images[pair]++
	}
}

func (m *mirror) readGroups(ctx context.Context) error {
	m.mu.Lock()
	last, began := m.groups, time.Now()
	m.mu.Unlock()
	groups, err := m.db.Groups(ctx, last)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil && began.After(m.groupsReadAt) {
		m.groups, m.groupsReadAt = groups, began
	}
	return err
}

// keep stores what was read, unless a later look at the same node was quicker.
func (m *mirror) keep(looks []*look, sharers []*sharer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range sharers {
		m.storeSharer(s)
	}
	for _, l := range looks {
		r, current := new(l.next), m.records[l.id]
		switch {
		case current != l.old && (current == nil || current.readAt.After(r.readAt)):
		case r.node == nil:
			m.store(l.id, nil)
		default:
			r.changedAt = time.Now()
			if current != nil && slices.Equal(current.instances, r.instances) && slices.Equal(current.loose, r.loose) &&
				current.doubtful() == r.doubtful() {
				r.changedAt = current.changedAt
			}
			m.store(l.id, r)
		}
	}
}
