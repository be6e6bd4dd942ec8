package openstack

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/support/wait"
)

// sharing has the providers, such as shared storage, that serve other trees.
// Only their usage is read, and not their consumers.
type sharing struct {
	sharers map[string]*sharer
	// roots lists, by sharer, the trees that it shares with, in order.
	roots map[string][]string
}

// sharer is a sharing provider, with the time at which its usage was read.
type sharer struct {
	provider
	readAt time.Time
}

// with returns the providers that share with a tree.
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
	s.used, err = openstack.Get[map[string]int64](ctx, s.subresource(api, "usages"), "usages")
	return err
}

func (d *dbReader) readSharing(ctx context.Context) (sharing, error) {
	all := sharing{sharers: map[string]*sharer{}, roots: map[string][]string{}}
	entries, err := listProviders(ctx, d.api.Placement("resource_providers").With("required", placement.TraitSharing))
	if err != nil {
		return all, err
	}
	var mu sync.Mutex
	return all, wait.Each(ctx, d.options.Concurrency, entries, func(ctx context.Context, entry providerEntry) error {
		s := &sharer{provider: provider{providerEntry: entry}}
		var roots []string
		err := s.readInventory(ctx, d.api, nil)
		if err == nil {
			roots, err = s.sharesWith(ctx, d.api)
		}
		if err == nil {
			err = s.readUsage(ctx, d.api)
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
func (d *dbReader) readSharersOf(ctx context.Context, reads []*nodeRead) ([]*sharer, error) {
	found := map[string]*sharer{}
	d.mu.Lock()
	for _, read := range reads {
		for _, s := range d.sharing.with(read.id) {
			if read.depth > rowOnly && found[s.ID] == nil {
				found[s.ID] = new(*s)
			}
		}
	}
	d.mu.Unlock()
	sharers := slices.Collect(maps.Values(found))
	return sharers, wait.Each(ctx, d.options.Concurrency, sharers, func(ctx context.Context, s *sharer) error {
		return openstack.IgnoreMissing(s.readUsage(ctx, d.api))
	})
}

// storeSharer keeps the newer inventories and the newer usage. It needs the lock.
func (d *dbReader) storeSharer(read *sharer) {
	old := d.sharing.sharers[read.ID]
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
	if d.sharing.sharers[read.ID] = &next; !reflect.DeepEqual(next.model(true), old.model(true)) {
		for _, root := range d.sharing.roots[read.ID] {
			d.out.changed[root] = true
		}
	}
}
