package scheduler

import "math"

// firstRound is how many hosts are weighed before any is passed over.
const firstRound = 8

// manyHosts is where passing over hosts begins to pay. The scores of fewer stay in the processor's cache.
var manyHosts = 1500

// wantsEveryWeight says that more is read of the weights than the best few.
func (p *pass) wantsEveryWeight() bool {
	return p.ask.Verdicts || p.ask.Explain || p.ask.Focus != nil || p.chain.ShuffleBest || p.chain.HostSubsetSize > 1
}

// prospect is what the hosts of one class of aggregates may weigh.
type prospect struct {
	// slope turns the leading term's score into its share, and rest is the most that the other terms can add.
	slope, rest float64
}

// listContenders leaves out of p.indexes the hosts that cannot be among the n heaviest:
// those whose share of one term is too small, whatever the others add. In a large cloud
// that spares the reading of most scores.
func (p *pass) listContenders(lead *term, n int) {
	prospects, classOf := p.prospects(lead)
	scores, low := lead.scores, lead.low
	floor, round := math.Inf(-1), max(firstRound, n)
	var top []ranked
	for index := range p.left.All() {
		its := &prospects[0]
		if classOf != nil {
			its = &prospects[classOf[index]]
		}
		if above := scores[index] - low; above >= 0 && above*its.slope+its.rest < floor {
			continue
		}
		if p.indexes = append(p.indexes, int32(index)); len(p.indexes) == round {
			weighed := len(p.weights)
			p.addUp()
			top = p.improve(top, n, weighed)
			floor, round = top[n-1].weight, round+min(round, 64)
		}
	}
}

// leadingTerm returns the term that is likely to part the hosts most, or nil.
// A penalty is large, but the same for most hosts.
func (p *pass) leadingTerm() (lead *term) {
	for i := range p.terms {
		t := &p.terms[i]
		if t.span > 0 && t.sign > 0 && !t.unranked && (lead == nil || math.Abs(t.multiplier) > math.Abs(lead.multiplier)) {
			lead = t
		}
	}
	return lead
}

// prospects has one entry for each class, or just one if classOf is nil.
func (p *pass) prospects(lead *term) (prospects []prospect, classOf []int32) {
	const rounding = 1e-12 // Of a multiplier: far more than the order of a sum can change.
	classes := 1
	for i := range p.terms {
		if t := &p.terms[i]; t.overrides != nil {
			classes, classOf = len(t.overrides), t.classOf
		}
	}
	prospects = make([]prospect, classes)
	for class := range prospects {
		its := &prospects[class]
		for i := range p.terms {
			t := &p.terms[i]
			multiplier := t.sign * t.multiplier
			if t.overrides != nil {
				multiplier = t.sign * t.overrides[class]
			}
			if its.rest += rounding * math.Abs(multiplier); t == lead && !math.IsInf(multiplier/t.span, 0) {
				its.slope = multiplier / t.span
			} else if t.span > 0 {
				its.rest += max(multiplier, 0)
			}
		}
	}
	return prospects, classOf
}
