package filters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/allocation"
)

// These filters do what the options of Nova's [scheduler] section make Placement do.

// newPlacementTenant confines a project to the aggregates that name it, if any do.
func newPlacementTenant(options Options) (Filter, error) {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		return &tenantCheck{project: req.ProjectID, required: options.TenantAggregateRequired}, nil
	}, nil
}

type tenantCheck struct {
	project            string
	required, confined bool
}

func (c *tenantCheck) namedBy(aggregate *hoststate.Aggregate) bool {
	for key, value := range aggregate.Metadata {
		if value == c.project && strings.HasPrefix(key, tenantKey) {
			return true
		}
	}
	return false
}

func (c *tenantCheck) Bind(s *hoststate.Snapshot) error {
	c.confined = slices.ContainsFunc(s.Aggregates(), func(a hoststate.Aggregate) bool { return c.namedBy(&a) })
	if c.required && !c.confined {
		return &Refusal{Cause: "no hosts are assigned to the project", Detail: "no aggregate has it as " + tenantKey}
	}
	return nil
}

func (c *tenantCheck) Passes(h *hoststate.Host) bool {
	return !c.confined || slices.ContainsFunc(h.Aggregates, c.namedBy)
}

func (c *tenantCheck) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	s.KeepByFacet(set, hoststate.FacetAggregates, c.Passes)
}

func (c *tenantCheck) Reason(*hoststate.Host) string {
	return "is in none of the aggregates of project " + c.project
}

// placementIsolation keeps a request out of the aggregates that demand a trait
// which the request does not require.
func placementIsolation(_ context.Context, req *hoststate.Request) (Check, error) {
	if req.Flavor.ExtraSpecs["pci_passthrough:alias"]+req.Flavor.ExtraSpecs["accel:device_profile"] != "" {
		return nil, &Delegated{Why: "only Nova knows which traits the flavor's devices require"}
	}
	required := allocation.RequiredTraits(req)
	unmet := func(h *hoststate.Host) (keys []string) {
		for key, values := range h.Metadata {
			if trait, isTrait := strings.CutPrefix(key, "trait:"); isTrait && slices.Contains(values, "required") &&
				!required[trait] {
				keys = append(keys, key)
			}
		}
		return keys
	}
	return facetCheck{
		facet:  hoststate.FacetAggregates,
		passes: func(h *hoststate.Host) bool { return unmet(h) == nil },
		reason: func(h *hoststate.Host) string {
			return fmt.Sprintf("is set aside for requests with %s=required", slices.Min(unmet(h)))
		},
	}, nil
}

// placementImageType keeps the hosts that can boot the image's disk format.
func placementImageType(_ context.Context, req *hoststate.Request) (Check, error) {
	switch trait := allocation.ImageTypeTrait(req.Image.DiskFormat); {
	case req.BootFromVolume:
	case req.Image.DiskFormat == "":
		return nil, &Delegated{Why: "the image's disk format is not known"}
	case trait != "":
		return &traitsCheck{required: []string{trait}}, nil
	}
	return nil, nil
}
