package weighers

import (
	"context"
	"math"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
)

// newPoolSpace scores a host by the room in its best pool for the request's
// largest volume that is new or follows. A host with no measured room ranks last.
func newPoolSpace(options Options) (Weigher, error) {
	return func(_ context.Context, req *hoststate.Request) (Scorer, error) {
		if scorer := newPoolScorer(req, options); scorer != nil {
			return scorer, nil
		}
		return nil, nil
	}, nil
}

// newPoolScorer returns nil if no volume needs room.
func newPoolScorer(req *hoststate.Request, options Options) *poolScorer {
	var largest *hoststate.VolumeRequest
	var largestGB float64
	for i, v := range req.Volumes {
		if v.Locality == hoststate.LocalityDisabled || v.Existing != nil && !v.Existing.Follows {
			continue
		}
		if v.Existing != nil {
			v.SizeGB = v.Existing.SizeGB
		}
		if largest == nil || v.SizeGB > largestGB {
			largest, largestGB = &req.Volumes[i], v.SizeGB
		}
	}
	if largest == nil {
		return nil
	}
	return &poolScorer{req: req, volume: largest, maxThinFill: options.MaxThinFillPercent}
}

type poolScorer struct {
	req         *hoststate.Request
	volume      *hoststate.VolumeRequest
	maxThinFill float64
	need        *packing.Need
}

func (p *poolScorer) Bind(s *hoststate.Snapshot) error {
	p.need = packing.NewNeed(s, p.req, p.volume, p.maxThinFill)
	return nil
}

func (p *poolScorer) Score(h *hoststate.Host) float64 {
	if room := p.need.LargestRoom(h); room.Kind == hoststate.CapacityKnown {
		return room.GB
	}
	return math.NaN()
}
