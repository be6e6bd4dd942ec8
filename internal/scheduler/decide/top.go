package decide

import (
	"math"
	"math/bits"
)

// fewHosts is as many as are weighed sooner than their block's ceiling is found.
const fewHosts = 4

// wantsEveryWeight says that more is read of the weights than the best few.
func (p *pass) wantsEveryWeight() bool {
	return p.wantsVerdicts() || p.ask.Chooser == ByOwnScore || p.chain.ShuffleBest || p.chain.HostSubsetSize > 1
}

// weighTop finds p.top, and leaves out of p.indexes hosts that cannot be among those n.
// The scoreBound skips most hosts that weigh less than the nth so far. A block of 64 is
// skipped whole if its best possible weight at most ties with that.
func (p *pass) weighTop(n int) {
	p.limit.prepare(p.terms, p.remaining())
	floor := math.Inf(-1)
	weighListed := func() {
		weighed := len(p.weights)
		p.addUp()
		if p.top = p.improve(p.top, n, weighed); len(p.top) == n {
			floor = p.top[n-1].weight
		}
	}
	// In a large cloud the scores come from memory, and sooner if many are fetched together.
	batch := min(p.remaining()/256, 128)
	for block := range p.left.Blocks() {
		hosts := p.left.Block(block)
		for ; hosts != 0 && len(p.top) < n; hosts &= hosts - 1 { // The first few give a floor for the rest of the block.
			p.indexes = append(p.indexes, int32(block<<6|bits.TrailingZeros64(hosts)))
			if len(p.indexes) >= n+fewHosts {
				weighListed()
			}
		}
		kept := p.limit.keep(block, hosts, floor)
		if kept == 0 || len(p.top) == n && bits.OnesCount64(kept) > fewHosts && p.beats(p.top[n-1], block) {
			continue
		}
		for ; kept != 0; kept &= kept - 1 {
			p.indexes = append(p.indexes, int32(block<<6|bits.TrailingZeros64(kept)))
		}
		if len(p.indexes)-len(p.weights) > batch {
			weighListed()
		}
	}
	weighListed()
}

// beats reports whether a host is sure to rank before all of a block. It adds up as addUp does,
// with the block's best scores. Rounding keeps the order of numbers, so even a tie is exact.
func (p *pass) beats(host ranked, block int) bool {
	var ceiling float64
	for i := range p.terms {
		if t := &p.terms[i]; t.span > 0 {
			ceiling += t.bestShare(block)
		}
	}
	return ceiling < host.weight || ceiling == host.weight && p.snapshot.BeforeBlock(host.index, block)
}

// bestShare is one that no host of the block exceeds.
func (t *term) bestShare(block int) float64 {
	switch {
	case t.extents == nil:
		return max(t.largest, 0)
	case t.largest < 0:
		return scaled(t.extents[block].Low-t.low, t.span, t.largest)
	}
	return scaled(min(t.extents[block].High-t.low, t.span), t.span, t.largest)
}
