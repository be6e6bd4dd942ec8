package decide

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
)

func drawTerm(t *rapid.T) term {
	base := rapid.SampledFrom([]float64{0, -3, 7, 1e15}).Draw(t, "base")
	unit := rapid.SampledFrom([]float64{1, 0.1, 1e6}).Draw(t, "unit")
	drawn := term{sign: 1, multiplier: rapid.SampledFrom([]float64{1, 1, -1, 0.3, 1000}).Draw(t, "multiplier")}
	for _, steps := range rapid.SliceOfN(rapid.IntRange(0, 7), 64, 64).Draw(t, "scores") {
		drawn.scores = append(drawn.scores, (base+float64(steps))*unit)
	}
	extent := hoststate.Extent{Low: slices.Min(drawn.scores), High: slices.Max(drawn.scores)}
	if drawn.fromZero = rapid.Bool().Draw(t, "from zero"); !drawn.fromZero {
		drawn.low = extent.Low
	}
	drawn.extents, drawn.span = []hoststate.Extent{extent}, max(extent.High-drawn.low, 0)
	return drawn
}

func TestTheScoreBoundKeepsEveryHostThatReachesTheFloor(t *testing.T) {
	dropped := false
	rapid.Check(t, func(t *rapid.T) {
		terms := rapid.SliceOfN(rapid.Custom(drawTerm), 1, 5).Draw(t, "terms")
		var weights [64]float64
		for host := range weights {
			for i := range terms {
				weights[host] += terms[i].share(host)
			}
		}
		var s scoreBound
		s.prepare(terms, len(weights))
		for _, floor := range weights {
			kept := s.keep(0, ^uint64(0), floor)
			for host, weight := range weights {
				if weight >= floor && kept>>host&1 == 0 {
					t.Fatalf("host %d weighs %v, and was dropped at a floor of %v", host, weight, floor)
				}
			}
			dropped = dropped || kept != ^uint64(0)
		}
	})
	require.True(t, dropped, "the scoreBound drops nothing")
}
