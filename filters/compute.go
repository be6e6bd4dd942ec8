package filters

import (
	"context"

	"github.com/berth/berth/hoststate"
)

var (
	// compute keeps hosts whose compute service is enabled and up.
	compute = byStatus(func(h *hoststate.Host) bool { return h.Enabled && h.Up })
	// placementStatus keeps the enabled ones. Placement cannot tell which are down.
	placementStatus = byStatus(func(h *hoststate.Host) bool { return h.Enabled })
)

func byStatus(passes func(*hoststate.Host) bool) Filter {
	reason := func(h *hoststate.Host) string {
		if !h.Enabled {
			return "is disabled"
		}
		return "is down"
	}
	var check Check = facetCheck{facet: hoststate.FacetStatus, passes: passes, reason: reason}
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		if req.AnyStatus {
			return nil, nil
		}
		return check, nil
	}
}
