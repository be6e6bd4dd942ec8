package rollout

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
)

// headroomTimeout keeps a warning from holding up its plan.
const headroomTimeout = 15 * time.Second

// checkHeadroom warns if the hosts that are out of service together leave no room for a failure.
func (p *dryRun) checkHeadroom(ctx context.Context) {
	if p.CheckOutages == nil || firstStep[p.plan.Action] != Draining || len(p.plan.Waves) == 0 {
		return
	}
	var outages [][]string
	for _, wave := range p.plan.Waves {
		outages = append(outages, wave.Hosts)
	}
	if p.plan.Action == Drain { // Its hosts stay out.
		outages = [][]string{slices.Concat(outages...)}
	}
	ctx, cancel := context.WithTimeout(ctx, headroomTimeout)
	defer cancel()
	if warning, err := p.CheckOutages(ctx, outages); err != nil {
		p.warn("", "the failure headroom is not checked: %v", err)
	} else if warning != "" {
		p.warn("", "%s", warning)
	}
}

// SoleHolders names the hosts that have a volume's copies, or none if it has one elsewhere.
func SoleHolders(s *hoststate.Snapshot, v *hoststate.Volume) []string {
	if copyElsewhere(s, v) {
		return nil
	}
	return holdersOf(s, v)
}
