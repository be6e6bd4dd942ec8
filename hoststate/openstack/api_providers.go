package openstack

import (
	"context"
	"slices"
	"sync"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/wait"
)

// providers holds Placement's resource providers. A provider's generation moves with every
// change but one, the removal of an allocation, and that shows in its usage.
type providers struct {
	api         *openstack.Session
	concurrency int

	mu   sync.Mutex
	byID map[string]*provider
	// sharedWith lists, by root provider, the providers that share with its tree.
	sharedWith map[string][]*provider
}

// refresh keeps what it has read even if it fails, so the next has less to do.
func (p *providers) refresh(ctx context.Context, listing []providerEntry) error {
	var changed []providerEntry
	var occupied []*provider
	kept := make(map[string]*provider, len(listing))
	for _, entry := range listing {
		old := p.byID[entry.ID]
		if old == nil || !old.is(entry) {
			changed = append(changed, entry)
			continue
		}
		kept[entry.ID] = old
		if len(old.consumers) > 0 {
			occupied = append(occupied, old)
		}
	}
	p.byID = kept

	summaries, err := readSummaries(ctx, p.api, len(changed), occupied)
	if err != nil {
		return err
	}
	err = wait.Each(ctx, p.concurrency, changed, func(ctx context.Context, entry providerEntry) error {
		fresh := &provider{providerEntry: entry}
		return p.storeRead(fresh, fresh.readAll(ctx, p.api, summaries[entry.ID]))
	})
	if err != nil {
		return err
	}
	freed := slices.DeleteFunc(occupied, func(old *provider) bool { return summaries[old.ID].shows(old.used) })
	err = wait.Each(ctx, p.concurrency, freed, func(ctx context.Context, old *provider) error {
		_, err := old.readAllocations(ctx, p.api)
		return p.storeRead(old, err)
	})
	if err != nil {
		return err
	}
	return p.readSharing(ctx)
}

// storeRead records the outcome of reading a provider, which may have been deleted
// since it was listed.
func (p *providers) storeRead(read *provider, err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err == nil:
		p.byID[read.ID] = read
	case openstack.Missing(err):
		delete(p.byID, read.ID)
		return nil
	}
	return err
}

func (p *providers) readSharing(ctx context.Context) error {
	p.sharedWith = map[string][]*provider{}
	for _, sharer := range p.byID {
		roots, err := sharer.sharesWith(ctx, p.api)
		if err != nil {
			return err
		}
		for _, root := range roots {
			p.sharedWith[root] = append(p.sharedWith[root], sharer)
		}
	}
	return nil
}

// trees groups the providers by their root.
func (p *providers) trees() map[string][]*provider {
	trees := make(map[string][]*provider, len(p.byID))
	for _, member := range p.byID {
		trees[member.Root] = append(trees[member.Root], member)
	}
	return trees
}
