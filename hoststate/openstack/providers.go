package openstack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/wait"
)

const traitShares = "MISC_SHARES_VIA_AGGREGATE"

// providerEntry is a line of Placement's list of resource providers.
type providerEntry struct {
	ID         string `json:"uuid"`
	Root       string `json:"root_provider_uuid"`
	Generation *int64 `json:"generation"`
}

func (e providerEntry) Check() error {
	if !isUUID(e.ID) || e.Root == "" || e.Generation == nil {
		return errors.New("a provider lacks its id, root or generation")
	}
	return nil
}

type inventory struct {
	Total    int64   `json:"total"`
	Reserved int64   `json:"reserved"`
	Ratio    float64 `json:"allocation_ratio"`
	MaxUnit  int64   `json:"max_unit"`
}

func (i inventory) capacity() int64 { return int64(float64(i.Total-i.Reserved) * i.Ratio) }

type inventories map[string]inventory

func (all inventories) Check() error {
	for _, i := range all {
		if i.Total < 1 || i.Reserved < 0 || i.Ratio < 0 || i.MaxUnit < 1 {
			return errors.New("an inventory is incomplete")
		}
	}
	return nil
}

// allocations are a provider's, by consumer.
type allocations map[string]struct {
	Resources map[string]int64 `json:"resources"`
}

func (all allocations) Check() error {
	for _, allocation := range all {
		if len(allocation.Resources) == 0 {
			return errors.New("an allocation has no resources")
		}
	}
	return nil
}

// provider is all that is known of a resource provider.
type provider struct {
	// The entry was read before the rest, so its generation is never ahead of it.
	providerEntry
	inventories inventories
	traits      []string
	// aggregates are read only for a provider that shares.
	aggregates []string
	// used is summed from the same answer as consumers, so the two always agree.
	used      map[string]int64
	consumers []string
}

// providers mirrors Placement. A provider's generation moves with every change
// but one, the removal of an allocation, and that shows in its usage.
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
		if old == nil || *old.Generation != *entry.Generation || old.Root != entry.Root {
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
		return p.keep(fresh, p.readAll(ctx, fresh, summaries[entry.ID]))
	})
	if err != nil {
		return err
	}
	suspects := slices.DeleteFunc(occupied, func(old *provider) bool { return summaries[old.ID].shows(old.used) })
	err = wait.Each(ctx, p.concurrency, suspects, func(ctx context.Context, old *provider) error {
		return p.keep(old, p.readAllocations(ctx, old))
	})
	if err != nil {
		return err
	}
	return p.readSharing(ctx)
}

// keep records the outcome of reading a provider, which may have been deleted
// since it was listed.
func (p *providers) keep(read *provider, err error) error {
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

func (p *providers) part(of *provider, name string) openstack.Call {
	return p.api.Placement("resource_providers", of.ID, name)
}

// readAll skips the calls that the summary, which may be nil, makes needless.
func (p *providers) readAll(ctx context.Context, into *provider, known *summary) (err error) {
	if into.inventories, err = openstack.Get[inventories](ctx, p.part(into, "inventories"), "inventories"); err != nil {
		return err
	}
	if known != nil {
		into.traits = known.Traits
	} else if into.traits, err = openstack.Get[[]string](ctx, p.part(into, "traits"), "traits"); err != nil {
		return err
	}
	if slices.Contains(into.traits, traitShares) {
		if into.aggregates, err = openstack.Get[[]string](ctx, p.part(into, "aggregates"), "aggregates"); err != nil {
			return err
		}
	}
	if known.shows(nil) {
		return nil
	}
	return p.readAllocations(ctx, into)
}

func (p *providers) readAllocations(ctx context.Context, into *provider) error {
	all, err := openstack.Get[allocations](ctx, p.part(into, "allocations"), "allocations")
	if err != nil {
		return err
	}
	into.consumers = slices.Collect(maps.Keys(all))
	into.used = map[string]int64{}
	for _, allocation := range all {
		for class, amount := range allocation.Resources {
			into.used[class] += amount
		}
	}
	return nil
}

func (p *providers) readSharing(ctx context.Context) error {
	p.sharedWith = map[string][]*provider{}
	for _, sharer := range p.byID {
		if len(sharer.aggregates) == 0 {
			continue
		}
		query := p.api.Placement("resource_providers").With("member_of", "in:"+strings.Join(sharer.aggregates, ","))
		members, err := openstack.Get[openstack.Items[providerEntry]](ctx, query, "resource_providers")
		if err != nil {
			return err
		}
		for _, member := range members {
			if member.Root != sharer.Root && !slices.Contains(p.sharedWith[member.Root], sharer) {
				p.sharedWith[member.Root] = append(p.sharedWith[member.Root], sharer)
			}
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

// consumers lists the consumers of all providers, some of them twice.
func (p *providers) consumers() []string {
	var all []string
	for _, member := range p.byID {
		all = append(all, member.consumers...)
	}
	return all
}
