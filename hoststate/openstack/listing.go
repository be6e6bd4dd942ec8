package openstack

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/wait"
)

// Providers are listed again after this many times what the last list took, and at least this often.
const (
	listingRest   = 50
	listingMaxAge = time.Minute
)

// listing is Placement's last list of providers.
type listing struct {
	// trees has the providers by their root.
	trees map[string][]providerEntry
	// absent holds the nodes that had no provider then.
	absent map[string]bool
	began  time.Time
	took   time.Duration
}

func (l *listing) due(nodes map[string]surveyedNode) bool {
	for id := range nodes {
		if l.trees[id] == nil && !l.absent[id] {
			return true
		}
	}
	return time.Since(l.began) >= min(listingRest*l.took, listingMaxAge)
}

func (m *mirror) list(ctx context.Context, nodes map[string]surveyedNode) error {
	next := listing{trees: make(map[string][]providerEntry, len(nodes)), absent: map[string]bool{}, began: time.Now()}
	entries, err := listProviders(ctx, m.api.Placement("resource_providers"))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		next.trees[entry.Root] = append(next.trees[entry.Root], entry)
	}
	for id := range nodes {
		if next.trees[id] == nil {
			next.absent[id] = true
		}
	}
	shares, err := m.readSharing(ctx)
	if err != nil {
		return err
	}
	next.took = time.Since(next.began)
	m.listing = next

	m.mu.Lock()
	defer m.mu.Unlock()
	m.out.reshaped = m.out.reshaped || !reflect.DeepEqual(shares.roots, m.sharing.roots)
	old := m.sharing.sharers
	m.sharing = shares
	for id, s := range shares.sharers {
		if last := old[id]; last != nil {
			shares.sharers[id] = last
			m.storeSharer(s)
		}
	}
	return nil
}

// sharing has the providers that share with other trees. Only their usage is read, and not their consumers.
type sharing struct {
	sharers map[string]*sharer
	// roots lists, by sharer, the trees that it shares with, in order.
	roots map[string][]string
}

type sharer struct {
	provider
	readAt time.Time
}

func (s *sharing) with(root string) (sharers []*sharer) {
	for id, roots := range s.roots {
		if _, found := slices.BinarySearch(roots, root); found {
			sharers = append(sharers, s.sharers[id])
		}
	}
	return sharers
}

func (s *sharer) readUsage(ctx context.Context, api *openstack.Session) (err error) {
	s.readAt = time.Now()
	s.used, err = openstack.Get[map[string]int64](ctx, s.part(api, "usages"), "usages")
	return err
}

func (m *mirror) readSharing(ctx context.Context) (sharing, error) {
	all := sharing{sharers: map[string]*sharer{}, roots: map[string][]string{}}
	entries, err := listProviders(ctx, m.api.Placement("resource_providers").With("required", traitShares))
	if err != nil {
		return all, err
	}
	var mu sync.Mutex
	return all, wait.Each(ctx, m.options.Concurrency, entries, func(ctx context.Context, entry providerEntry) error {
		s := &sharer{provider: provider{providerEntry: entry}}
		var roots []string
		err := s.readSupply(ctx, m.api, nil)
		if err == nil {
			roots, err = s.sharesWith(ctx, m.api)
		}
		if err == nil {
			err = s.readUsage(ctx, m.api)
		}
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			all.sharers[s.ID], all.roots[s.ID] = s, roots
		}
		return openstack.IgnoreMissing(err) // It may have been deleted since it was listed.
	})
}

// readSharersOf reads again the usage of the providers that share with some nodes.
func (m *mirror) readSharersOf(ctx context.Context, looks []*look) ([]*sharer, error) {
	found := map[string]*sharer{}
	m.mu.Lock()
	for _, l := range looks {
		for _, s := range m.sharing.with(l.id) {
			if l.depth > rowOnly && found[s.ID] == nil {
				found[s.ID] = new(*s)
			}
		}
	}
	m.mu.Unlock()
	sharers := slices.Collect(maps.Values(found))
	return sharers, wait.Each(ctx, m.options.Concurrency, sharers, func(ctx context.Context, s *sharer) error {
		return openstack.IgnoreMissing(s.readUsage(ctx, m.api))
	})
}

// storeSharer keeps the newer supply and the newer usage. It needs the lock.
func (m *mirror) storeSharer(read *sharer) {
	old := m.sharing.sharers[read.ID]
	if old == nil {
		return
	}
	next := *old
	if *read.Generation > *old.Generation {
		next.provider, next.used = read.provider, old.used
	}
	if read.used != nil && read.readAt.After(old.readAt) {
		next.used, next.readAt = read.used, read.readAt
	}
	if m.sharing.sharers[read.ID] = &next; !reflect.DeepEqual(next.model(true), old.model(true)) {
		for _, root := range m.sharing.roots[read.ID] {
			m.out.changed[root] = true
		}
	}
}
