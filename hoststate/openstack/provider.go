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
	"github.com/berth/berth/internal/support/texts"
)

const traitShares = "MISC_SHARES_VIA_AGGREGATE"

// providerEntry is a line of Placement's list of resource providers.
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
	// inferred says that the generation has moved since the rest was read, by as much as new consumers explain.
	inferred bool
}

func (p *provider) part(api *openstack.Session, name string) openstack.Call {
	return api.Placement("resource_providers", p.ID, name)
}

// readAll skips the calls that the summary, which may be nil, makes needless.
func (p *provider) readAll(ctx context.Context, api *openstack.Session, known *summary) error {
	if err := p.readSupply(ctx, api, known); err != nil || known.shows(nil) {
		return err
	}
	_, err := p.readAllocations(ctx, api)
	return err
}

// readSupply reads all but the allocations.
func (p *provider) readSupply(ctx context.Context, api *openstack.Session, known *summary) (err error) {
	if p.inventories, err = openstack.Get[inventories](ctx, p.part(api, "inventories"), "inventories"); err != nil {
		return err
	}
	if known != nil {
		p.traits = known.Traits
	} else if p.traits, err = openstack.Get[[]string](ctx, p.part(api, "traits"), "traits"); err != nil {
		return err
	}
	slices.Sort(p.traits)
	if p.inferred = false; slices.Contains(p.traits, traitShares) {
		p.aggregates, err = openstack.Get[[]string](ctx, p.part(api, "aggregates"), "aggregates")
	}
	return err
}

// readAllocations returns the generation that the provider had then, if the answer has it.
func (p *provider) readAllocations(ctx context.Context, api *openstack.Session) (*int64, error) {
	var answer struct {
		All        allocations `json:"allocations"`
		Generation *int64      `json:"resource_provider_generation"`
	}
	call := p.part(api, "allocations")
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
