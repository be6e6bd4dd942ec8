package weighers

import (
	"context"
	"math"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/storage"
)

// newPoolSpace scores a host by the room in its best pool for the request's
// largest new volume. A host with no measured room ranks last.
func newPoolSpace(options Options) (Weigher, error) {
	return func(_ context.Context, req *hoststate.Request) (Scorer, error) {
		var largest *hoststate.VolumeRequest
		for i, v := range req.Volumes {
			if v.Existing == nil && v.Locality != hoststate.LocalityDisabled && (largest == nil || v.SizeGB > largest.SizeGB) {
				largest = &req.Volumes[i]
			}
		}
		if largest == nil {
			return nil, nil
		}
		return &poolScorer{req: req, volume: largest, maxThinFill: options.MaxThinFillPercent}, nil
	}, nil
}

type poolScorer struct {
	req         *hoststate.Request
	volume      *hoststate.VolumeRequest
	maxThinFill float64
	need        *storage.Need
}

func (p *poolScorer) Bind(s *hoststate.Snapshot) error {
	p.need = storage.NewNeed(s, p.req, p.volume, p.maxThinFill)
	return nil
}

func (p *poolScorer) Score(h *hoststate.Host) float64 {
	if room := p.need.LargestRoom(h); room.Kind == hoststate.CapacityKnown {
		return room.GB
	}
	return math.NaN()
}
