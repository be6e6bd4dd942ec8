package filters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

const zoneKey = "availability_zone"

// newAvailabilityZone keeps the hosts of the requested zone.
//
// Current Nova knows a zone only as the aggregates that name it. If none does, as
// is usual for the default zone, any host passes. Nova's former filter of this name
// took the default zone to be the hosts that no aggregate puts in one.
func newAvailabilityZone(options Options) (Filter, error) {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		switch {
		case req.AvailabilityZone == "":
			return nil, nil
		case options.EnforceDefaultZone:
			return facetCheck{
				facet:  hoststate.FacetAggregates,
				passes: func(h *hoststate.Host) bool { return slices.Contains(h.Zones, req.AvailabilityZone) },
				reason: func(h *hoststate.Host) string { return inOtherZone(h, req.AvailabilityZone) },
			}, nil
		}
		return &zoneCheck{zone: req.AvailabilityZone, move: req.Move}, nil
	}, nil
}

type zoneCheck struct {
	zone          string
	move, anyHost bool
}

func (c *zoneCheck) Bind(s *hoststate.Snapshot) error {
	// Nova's API refuses to boot in a zone that does not exist, but a server may outlive its zone.
	c.anyHost = (c.move || c.zone == s.DefaultZone()) && !s.HasAggregateZone(c.zone)
	return nil
}

func (c *zoneCheck) Passes(h *hoststate.Host) bool {
	return c.anyHost || slices.Contains(h.Metadata[zoneKey], c.zone)
}

func (c *zoneCheck) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	if !c.anyHost {
		s.KeepByFacet(set, hoststate.FacetAggregates, c.Passes)
	}
}

func (c *zoneCheck) Reason(h *hoststate.Host) string {
	if slices.Contains(h.Zones, c.zone) {
		return "is in none of the aggregates that make up zone " + c.zone
	}
	return inOtherZone(h, c.zone)
}

func inOtherZone(h *hoststate.Host, zone string) string {
	return fmt.Sprintf("is in zone %s, not %s", strings.Join(h.Zones, ", "), zone)
}
