package scheduler

import (
	"math"
	"math/bits"
	"slices"
)

// wantsEveryWeight says that more is read of the weights than the best few.
func (p *pass) wantsEveryWeight() bool {
	return p.wantsVerdicts() || p.chain.ShuffleBest || p.chain.HostSubsetSize > 1
}

// weighContenders finds p.top, and leaves out of p.indexes hosts that cannot be among those n.
// It begins with the most promising block, and passes over those whose ceiling is too low.
func (p *pass) weighContenders(n int) {
	p.findCeilings()
	p.sieve.prepare(p.terms, p.remaining())
	last := ranked{weight: math.Inf(-1)}
	visit := func(block int) {
		weighed := len(p.indexes)
		for kept := p.sieve.keep(block, p.left.Block(block), last.weight); kept != 0; kept &= kept - 1 {
			p.indexes = append(p.indexes, int32(block<<6|bits.TrailingZeros64(kept)))
		}
		if len(p.indexes) == weighed {
			return
		}
		p.addUp()
		if p.top = p.improve(p.top, n, weighed); len(p.top) == n {
			last = p.top[n-1]
		}
	}
	first := max(slices.Index(p.ceilings, slices.Max(p.ceilings)), 0)
	visit(first)
	for block, ceiling := range p.ceilings {
		beaten := len(p.top) == n && (ceiling < last.weight || ceiling == last.weight && p.snapshot.BeforeBlock(last.index, block))
		if block != first && !beaten {
			visit(block)
		}
	}
}

// findCeilings adds up as addUp does, with the best score of each block. Rounding
// keeps the order of numbers, so a ceiling needs no margin, and a tie with it is exact.
func (p *pass) findCeilings() {
	p.ceilings = resized(p.ceilings, p.left.Blocks())
	clear(p.ceilings)
	for i := range p.terms {
		if t := &p.terms[i]; t.span > 0 {
			t.raise(p.ceilings)
		}
	}
}

// raise adds to each ceiling the largest share that a host of its block can have.
func (t *term) raise(ceilings []float64) {
	multiplier := t.multiplierIn(0)
	for class := range t.overrides {
		multiplier = max(multiplier, t.multiplierIn(int32(class)))
	}
	for block := range ceilings {
		switch {
		case t.extents == nil:
			ceilings[block] += max(multiplier, 0)
		case multiplier < 0:
			ceilings[block] += scaled(t.extents[block].Low-t.low, t.span, multiplier)
		default:
			ceilings[block] += scaled(min(t.extents[block].High-t.low, t.span), t.span, multiplier)
		}
	}
}
