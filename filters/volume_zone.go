package filters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
)

// volumeZone keeps the hosts that can attach the request's volumes while Nova's cross_az_attach
// is off: those in the zone of the existing volumes, with storage in that zone for the new ones.
func volumeZone(_ context.Context, req *hoststate.Request) (Check, error) {
	if len(req.Volumes) == 0 {
		return nil, nil
	}
	return &volumeZoneCheck{req: req}, nil
}

type volumeZoneCheck struct {
	req *hoststate.Request
	// zone is that of the existing volumes; empty allows any.
	zone string
	// creatable has, for each new volume that is limited to some zones, those zones.
	creatable []map[string]bool
}

func (c *volumeZoneCheck) Bind(s *hoststate.Snapshot) error {
	c.zone, c.creatable = "", nil
	var zones []string
	for i, v := range c.req.Volumes {
		switch {
		case v.OnlyHinted:
		case v.Existing == nil:
			if allowed := packing.NewNeed(s, c.req, &c.req.Volumes[i], 0).Zones(s); allowed != nil {
				c.creatable = append(c.creatable, allowed)
			}
		default:
			if zone := s.ZoneOf(v.Existing); zone != "" && !slices.Contains(zones, zone) {
				zones = append(zones, zone)
			}
		}
	}
	asked := c.req.AvailabilityZone
	switch {
	case len(zones) == 0:
	case c.req.Move:
		// Nova checks no move. It keeps only the zone that the boot named, or took from the volumes.
		if asked == "" && len(zones) == 1 && zones[0] != s.DefaultZone() && s.HasAggregateZone(zones[0]) {
			c.zone = zones[0]
		}
	case len(zones) > 1:
		return badRequestf("the volumes are in different availability zones (%s), and cross_az_attach is off",
			strings.Join(zones, ", "))
	case asked != "" && asked != zones[0]:
		return badRequestf("the server is to be in availability zone %s, its volumes are in %s, "+
			"and cross_az_attach is off", asked, zones[0])
	default:
		// This holds for the default zone too: Nova's scheduler lets that pass, but then the attach fails.
		c.zone = zones[0]
	}
	return nil
}

func (c *volumeZoneCheck) besideExisting(h *hoststate.Host) bool {
	return c.zone == "" || slices.Contains(h.Zones, c.zone)
}

func (c *volumeZoneCheck) Passes(h *hoststate.Host) bool {
	return c.besideExisting(h) && !slices.ContainsFunc(c.creatable, func(allowed map[string]bool) bool {
		return !slices.ContainsFunc(h.Zones, func(zone string) bool { return allowed[zone] })
	})
}

func (c *volumeZoneCheck) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	s.KeepByFacet(set, hoststate.FacetAggregates, c.Passes)
}

func (c *volumeZoneCheck) Reason(h *hoststate.Host) string {
	if !c.besideExisting(h) {
		return inOtherZone(h, c.zone) + ", where the volumes are"
	}
	return fmt.Sprintf("is in zone %s, which has no pool of a new volume's type", strings.Join(h.Zones, ", "))
}
