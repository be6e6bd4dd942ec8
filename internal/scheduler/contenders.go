package scheduler

import "math"

// firstRound is how many hosts are weighed before any is passed over.
const firstRound = 32

// wantsEveryWeight says that more is read of the weights than the best few.
func (p *pass) wantsEveryWeight() bool {
	return p.ask.Verdicts || p.ask.Explain || p.ask.Focus != nil || p.chain.ShuffleBest || p.chain.HostSubsetSize > 1
}

// prospect is what the hosts of one class of aggregates may weigh.
type prospect struct {
	// multiplier is the leading term's, and rest the most that the other terms can add.
	multiplier, rest float64
}

// listContenders leaves out of p.indexes the hosts that cannot be among the n heaviest:
// those whose share of one term is too small, whatever the others add. In a large cloud
// that spares the reading of most scores.
func (p *pass) listContenders(lead *term, n int) {
	prospects, classOf := p.prospects(lead)
	scores, low, span := lead.scores, lead.low, lead.span
	floor, round := math.Inf(-1), max(firstRound, n)
	for index := range p.left.All() {
		its := &prospects[0]
		if classOf != nil {
			its = &prospects[classOf[index]]
		}
		if scaled(scores[index]-low, span, its.multiplier)+its.rest < floor {
			continue
		}
		if p.indexes = append(p.indexes, int32(index)); len(p.indexes) == round {
			p.addUp()
			floor, round = p.best(n)[n-1].weight, 2*round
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
			if its.rest += rounding * math.Abs(multiplier); t == lead {
				its.multiplier = multiplier
			} else if t.span > 0 {
				its.rest += max(multiplier, 0)
			}
		}
	}
	return prospects, classOf
}
