package decide

import (
	"context"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/allocation"
)

// StagePlacement keeps the hosts that Placement would offer.
const StagePlacement = "Placement"

func placementFilter(check filters.Check) ChainFilter {
	prepare := func(context.Context, *hoststate.Request) (filters.Check, error) { return check, nil }
	return ChainFilter{Name: StagePlacement, Prepare: prepare}
}

// providerCheck judges what a flavor and an image ask of providers beyond the usual, for a request that is
// not final. It is nil if they ask for no such thing, or if Nova must make sense of it.
func (j *Job) providerCheck() filters.Check {
	options := j.chain.Allocation
	if !j.chain.ReadsCells || j.needs == nil && !options.ImageMetadata || j.badTopology != nil {
		return nil
	}
	options.IsolatedAggregates, options.ImageTypeSupport = false, false // The chain has filters for these.
	wanted, err := allocation.New(allocation.Spec{Request: &j.req}, options)
	if err != nil {
		return nil
	}
	return whereKnown{wanted}
}

// whereKnown passes a host whose source has no providers.
type whereKnown struct{ *allocation.Request }

func (c whereKnown) Passes(h *hoststate.Host) bool {
	return len(h.Providers) == 0 || c.Request.Passes(h)
}
