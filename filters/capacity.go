package filters

import (
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
)

// newCapacity keeps the hosts whose pools take all the strict-local new
// volumes together. Best-effort ones refuse no host: the locality stage sees to them.
func newCapacity(options Options) (Filter, error) {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		if !slices.ContainsFunc(req.Volumes, strictAndNew) {
			return nil, nil
		}
		return &capacityCheck{req: req, maxThinFill: options.MaxThinFillPercent}, nil
	}, nil
}

func strictAndNew(v hoststate.VolumeRequest) bool {
	return v.Existing == nil && v.Locality == hoststate.StrictLocal
}

type capacityCheck struct {
	req         *hoststate.Request
	maxThinFill float64
	needs       []*packing.Need
}

func (c *capacityCheck) Bind(s *hoststate.Snapshot) error {
	c.needs = nil
	for i, v := range c.req.Volumes {
		if !strictAndNew(v) {
			continue
		}
		if need := packing.NewNeed(s, c.req, &c.req.Volumes[i], c.maxThinFill); !need.OnlyShared(s) {
			c.needs = append(c.needs, need)
		}
	}
	return nil
}

func (c *capacityCheck) Passes(h *hoststate.Host) bool   { return packing.Fits(h, c.needs) }
func (c *capacityCheck) Reason(h *hoststate.Host) string { return packing.WhyNot(h, c.needs) }

// KeepSureToPass spares the scheduler packing any host but those that are nearly full.
func (c *capacityCheck) KeepSureToPass(s *hoststate.Snapshot, set *hoststate.Set) {
	packing.KeepRoomy(s, set, c.needs)
}

func (c *capacityCheck) Lacks(h *hoststate.Host) (float64, string) {
	if len(c.needs) != 1 {
		return 0, ""
	}
	if room := c.needs[0].LargestRoom(h); room.Kind == hoststate.CapacityKnown {
		return c.needs[0].SizeGB - room.GB, "GB of pool space"
	}
	return 0, ""
}
