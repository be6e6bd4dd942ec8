package openstack

import (
	"context"
	"reflect"
	"time"
)

// Providers are listed again after listCostFactor times what the last list took, or after listMaxAge if that is less.
const (
	listCostFactor = 50
	listMaxAge     = time.Minute
)

// providerList is Placement's last list of providers.
type providerList struct {
	// trees has the providers by their root.
	trees map[string][]providerEntry
	// absent holds the nodes that had no provider then.
	absent map[string]bool
	began  time.Time
	took   time.Duration
}

func (l *providerList) due(nodes map[string]polledNode) bool {
	for id := range nodes {
		if l.trees[id] == nil && !l.absent[id] {
			return true
		}
	}
	return time.Since(l.began) >= min(listCostFactor*l.took, listMaxAge)
}

func (d *dbReader) refreshProviderList(ctx context.Context, nodes map[string]polledNode) error {
	next := providerList{
		trees: make(map[string][]providerEntry, len(nodes)), absent: map[string]bool{}, began: time.Now(),
	}
	entries, err := listProviders(ctx, d.api.Placement("resource_providers"))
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
	shares, err := d.readSharing(ctx)
	if err != nil {
		return err
	}
	next.took = time.Since(next.began)
	d.listing = next

	d.mu.Lock()
	defer d.mu.Unlock()
	d.out.needsRebuild = d.out.needsRebuild || !reflect.DeepEqual(shares.roots, d.sharing.roots)
	old := d.sharing.sharers
	d.sharing = shares
	for id, s := range shares.sharers {
		if last := old[id]; last != nil {
			shares.sharers[id] = last
			d.storeSharer(s)
		}
	}
	return nil
}
