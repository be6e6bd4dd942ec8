package decide

import (
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
)

// PoolsFor chooses a pool of one host for each of some existing volumes, which must fit
// together. If they do not, it says why.
func PoolsFor(
	s *hoststate.Snapshot, chain *Chain, h *hoststate.Host, volumes []hoststate.VolumeRequest,
) (holds []PoolHold, whyNot string) {
	needs := make([]*packing.Need, len(volumes))
	for i := range volumes {
		needs[i] = packing.NewNeed(s, &hoststate.Request{}, &volumes[i], chain.MaxThinFillPercent)
	}
	for i, pool := range packing.Assign(h, needs) {
		choice := PoolChoice{Volume: i, Pool: pool.Name, SizeGB: needs[i].SizeGB, VolumeID: volumes[i].ID}
		holds = append(holds, PoolHold{PoolChoice: choice, DataGB: needs[i].DataGB()})
	}
	if holds == nil {
		return nil, packing.WhyNot(h, needs)
	}
	return holds, ""
}
