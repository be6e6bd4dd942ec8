package filters

import (
	"context"

	"github.com/berth/berth/hoststate"
)

// compute keeps hosts whose compute service is enabled and up.
func compute(_ context.Context, req *hoststate.Request) (Check, error) {
	if req.AnyStatus {
		return nil, nil
	}
	return facetCheck{
		facet:  hoststate.FacetStatus,
		passes: func(h *hoststate.Host) bool { return h.Enabled && h.Up },
		reason: func(h *hoststate.Host) string {
			if !h.Enabled {
				return "is disabled"
			}
			return "is down"
		},
	}, nil
}
