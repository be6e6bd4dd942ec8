package openstack

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/support/texts"
)

// providerEntry is an item in Placement's list of resource providers.
type providerEntry struct {
	ID         string `json:"uuid"`
	Root       string `json:"root_provider_uuid"`
	Parent     string `json:"parent_provider_uuid"`
	Generation *int64 `json:"generation"`
}

func (e providerEntry) Check() error {
	if !isUUID(e.ID) || e.Root == "" || e.Generation == nil {
		return errors.New("a provider lacks its id, root or generation")
	}
	return nil
}

// is reports whether two entries are of one provider, in the same place and at the same generation.
func (e providerEntry) is(other providerEntry) bool {
	return e.ID == other.ID && e.Root == other.Root && e.Parent == other.Parent && *e.Generation == *other.Generation
}

// listProviders makes a query for resource providers.
func listProviders(ctx context.Context, query openstack.Call) ([]providerEntry, error) {
	return openstack.Get[openstack.Items[providerEntry]](ctx, query, "resource_providers")
}

type inventory struct {
	Total    int64   `json:"total"`
	Reserved int64   `json:"reserved"`
	Ratio    float64 `json:"allocation_ratio"`
	MaxUnit  int64   `json:"max_unit"`
	MinUnit  int64   `json:"min_unit"`
	StepSize int64   `json:"step_size"`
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
	sizes     hoststate.Sizes
	// inferred says that the inventories and traits were not read again when the generation last moved,
	// because new consumers explained the move.
	inferred bool
}

// consumersOf lists the consumers of some providers, sorted and each once.
func consumersOf(providers []*provider) (consumers []string) {
	for _, p := range providers {
		consumers = append(consumers, p.consumers...)
	}
	return texts.Set(consumers)
}

func (p *provider) subresource(api *openstack.Session, name string) openstack.Call {
	return api.Placement("resource_providers", p.ID, name)
}

// readAll skips the calls whose answers are in the summary, which may be nil.
func (p *provider) readAll(ctx context.Context, api *openstack.Session, known *summary) error {
	if err := p.readInventory(ctx, api, known); err != nil || known.shows(nil) {
		return err
	}
	_, err := p.readAllocations(ctx, api)
	return err
}

// readInventory reads the inventories and the traits, and the aggregates of a provider that shares.
func (p *provider) readInventory(ctx context.Context, api *openstack.Session, known *summary) (err error) {
	p.inventories, err = openstack.Get[inventories](ctx, p.subresource(api, "inventories"), "inventories")
	if err != nil {
		return err
	}
	if known != nil {
		p.traits = known.Traits
	} else if p.traits, err = openstack.Get[[]string](ctx, p.subresource(api, "traits"), "traits"); err != nil {
		return err
	}
	slices.Sort(p.traits)
	if p.inferred = false; slices.Contains(p.traits, placement.TraitSharing) {
		p.aggregates, err = openstack.Get[[]string](ctx, p.subresource(api, "aggregates"), "aggregates")
	}
	return err
}

// readAllocations returns the generation that the provider had then, if the answer has it.
func (p *provider) readAllocations(ctx context.Context, api *openstack.Session) (*int64, error) {
	var answer struct {
		All        allocations `json:"allocations"`
		Generation *int64      `json:"resource_provider_generation"`
	}
	call := p.subresource(api, "allocations")
	if err := call.Do(ctx, http.MethodGet, nil, &answer); err != nil {
		return nil, err
	}
	if answer.All == nil || answer.All.Check() != nil {
		return nil, call.Unusable("the allocations are incomplete")
	}
	p.consumers, p.used = slices.Sorted(maps.Keys(answer.All)), map[string]int64{}
	p.sizes = nil
	for _, allocation := range answer.All {
		size, _ := hoststate.Standard(allocation.Resources)
		p.sizes = p.sizes.With(size, 1)
		for class, amount := range allocation.Resources {
			p.used[class] += amount
		}
	}
	return answer.Generation, nil
}

// sharesWith lists the roots of the other trees that are in the provider's aggregates.
func (p *provider) sharesWith(ctx context.Context, api *openstack.Session) ([]string, error) {
	if len(p.aggregates) == 0 {
		return nil, nil
	}
	members, err := listProviders(ctx,
		api.Placement("resource_providers").With("member_of", "in:"+strings.Join(p.aggregates, ",")))
	roots := texts.Set(convert(members, func(member providerEntry) string { return member.Root }))
	return slices.DeleteFunc(roots, func(root string) bool { return root == p.Root }), err
}
