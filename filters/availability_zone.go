package filters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

// availabilityZone keeps the hosts of the requested zone.
func availabilityZone(_ context.Context, req *hoststate.Request) (Check, error) {
	zone := req.AvailabilityZone
	if zone == "" {
		return nil, nil
	}
	return facetCheck{
		facet:  hoststate.FacetAggregates,
		passes: func(h *hoststate.Host) bool { return slices.Contains(h.Zones, zone) },
		reason: func(h *hoststate.Host) string {
			return fmt.Sprintf("is in zone %s, not %s", strings.Join(h.Zones, ", "), zone)
		},
	}, nil
}
