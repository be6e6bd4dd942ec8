package decide

import (
	"math"
	"math/bits"
	"slices"
)

const maxLeads = 3

// ManyHosts is where scores no longer stay in the processor's cache, so that reading them
// costs more than arithmetic. Tests lower it, so that their small clouds take both paths.
var ManyHosts = 1500

// scoreBound skips a host that cannot reach the top few: even with full marks from the other
// weighers, its shares of the leading ones are too small. It estimates those shares
// without a division, and leaves a margin for the difference.
type scoreBound struct {
	// leads are the terms that are likely to part the hosts most.
	// There is just one with many hosts, several classes, or clipped scores.
	leads []*term
	// classes has one entry for each class, or just one if classOf is nil.
	classes []classBound
	classOf []int32
}

// classBound is what the hosts of one class of aggregates may weigh.
type classBound struct {
	// slopes turn the leads' scores into their shares, whose sum is too large by offset.
	slopes [maxLeads]float64
	offset float64
	// rest is the most that the other terms can add.
	rest float64
}

func (s *scoreBound) prepare(terms []term, hosts int) {
	const rounding = 1e-12 // Of each part of a sum: far more than the order of the arithmetic can change.
	classes := 1
	s.classOf = nil
	for i := range terms {
		if t := &terms[i]; t.overrides != nil {
			classes, s.classOf = len(t.overrides), t.classOf
		}
	}
	if s.chooseLeads(terms); hosts >= ManyHosts || s.classOf != nil || slices.ContainsFunc(s.leads, (*term).mayClip) {
		s.leads = s.leads[:min(len(s.leads), 1)]
	}
	s.classes = resized(s.classes, classes)
	for class := range s.classes {
		var its classBound
		for i := range terms {
			t := &terms[i]
			multiplier := t.multiplierIn(int32(class))
			its.rest += rounding * math.Abs(multiplier)
			if lead := slices.Index(s.leads, t); lead >= 0 && !math.IsInf(multiplier/t.span, 0) {
				its.slopes[lead] = multiplier / t.span
				its.offset += its.slopes[lead] * t.low
				its.rest += rounding * math.Abs(its.slopes[lead]*t.low)
			} else if t.span > 0 {
				its.rest += max(multiplier, 0)
			}
		}
		s.classes[class] = its
	}
}

// chooseLeads leaves penalties out: they are large, but the same for most hosts.
func (s *scoreBound) chooseLeads(terms []term) {
	s.leads = s.leads[:0]
	for i := range terms {
		if t := &terms[i]; t.span > 0 && t.sign > 0 && !t.unranked {
			at := len(s.leads)
			for at > 0 && math.Abs(t.multiplier) > math.Abs(s.leads[at-1].multiplier) {
				at--
			}
			s.leads = slices.Insert(s.leads, at, t)
		}
	}
	s.leads = s.leads[:min(len(s.leads), maxLeads)]
}

// keep returns those of a block's hosts, given as bits, that may weigh as much as floor.
func (s *scoreBound) keep(block int, hosts uint64, floor float64) uint64 {
	switch {
	case len(s.leads) == 0 || hosts == 0 || math.IsInf(floor, -1):
		return hosts
	case len(s.leads) == 1:
		return s.keepByOne(block, hosts, floor)
	}
	return hosts & s.keepByAll(block, floor)
}

func (s *scoreBound) keepByOne(block int, hosts uint64, floor float64) (kept uint64) {
	scores, low, classes := s.leads[0].block(block), s.leads[0].low, s.classes
	classOf := oneClass[:]
	if s.classOf != nil {
		classOf = s.classOf[block<<6:]
	}
	for ; hosts != 0; hosts &= hosts - 1 {
		i := bits.TrailingZeros64(hosts) & 63
		its := &classes[classOf[i]]
		if above := scores[i] - low; above >= 0 && above*its.slopes[0]+its.rest < floor {
			continue
		}
		kept |= hosts & -hosts
	}
	return kept
}

var oneClass [64]int32

// keepByAll reads the whole block, which is quicker than picking from it.
func (s *scoreBound) keepByAll(block int, floor float64) (kept uint64) {
	// Of two leads, the third slope is 0.
	a, b, c := s.leads[0].block(block), s.leads[1].block(block), s.leads[len(s.leads)-1].block(block)
	its := &s.classes[0]
	slopeA, slopeB, slopeC, least := its.slopes[0], its.slopes[1], its.slopes[2], floor-its.rest+its.offset
	for i := range a {
		if a[i]*slopeA+b[i]*slopeB+c[i]*slopeC < least {
			continue
		}
		kept |= 1 << i
	}
	return kept
}

func (t *term) block(block int) *[64]float64 { return (*[64]float64)(t.scores[block<<6:]) }
