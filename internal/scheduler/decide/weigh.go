package decide

import (
	"math"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/weighers"
)

// term is one weigher's part in the weights of one pass.
type term struct {
	name string
	// scores is indexed by Host.Index. A score is scaled from low to low+span.
	scores    []float64
	low, span float64
	fromZero  bool
	// unranked says that a score is NaN, and clipped that one from a plugin is below low.
	unranked, clipped bool
	// extents is nil unless the scores are a column.
	extents []hoststate.Extent

	multiplier float64
	// Where aggregates override the multiplier, it is overrides[classOf[Host.Index]].
	overrides []float64
	classOf   []int32
	sign      float64
	// largest is the largest signed multiplier of any class.
	largest float64
}

// weigh lists in p.indexes the hosts that are left, or at least those that may
// be chosen, and their weights in p.weights.
func (p *pass) weigh() *Error {
	p.indexes, p.weights = p.indexes[:0], p.weights[:0]
	if p.remaining() > 1 { // As in Nova, a lone host is not weighed.
		if err := p.prepareTerms(); err != nil {
			return err
		}
	}
	if p.wantsEveryWeight() || p.remaining() == 1 {
		p.indexes = p.left.AppendTo(p.indexes)
		p.addUp()
	} else {
		p.weighTop(max(p.chain.MaxAttempts, 1))
	}
	return nil
}

// addUp weighs the hosts that have been listed since it last ran.
func (p *pass) addUp() {
	done := len(p.weights)
	p.weights = append(p.weights, make([]float64, len(p.indexes)-done)...)
	for i := range p.terms {
		if t := &p.terms[i]; t.span > 0 || t.unranked {
			t.addTo(p.weights[done:], p.indexes[done:])
		}
	}
}

func (p *pass) prepareTerms() *Error {
	for i := range p.scorers {
		sc := &p.scorers[i]
		if needy, can := sc.Scorer.(weighers.FactScorer); can && needy.Needs() != "" && !p.snapshot.Knows(needy.Needs()) {
			continue
		}
		t := term{name: sc.Definition.Name, multiplier: sc.Multiplier, sign: 1, fromZero: sc.Definition.FromZero}
		if sc.Definition.Penalty {
			t.sign = -1
		}
		if sc.Definition.Multiplier != "" {
			t.overrides, t.classOf = p.snapshot.Overrides(sc.Definition.Multiplier, sc.Multiplier)
		}
		t.largest = t.multiplierIn(0)
		for _, multiplier := range t.overrides {
			t.largest = max(t.largest, t.sign*multiplier)
		}
		if t.multiplier != 0 || t.overrides != nil {
			err := p.score(&t, sc.Scorer)
			if ended := p.ended(); ended != nil {
				return ended
			} else if err != nil {
				return pluginError(t.name, err)
			}
		}
		p.terms = append(p.terms, t)
	}
	return nil
}

// addTo adds each host's share to its weight. The loops are share, unrolled
// over what is the same for all hosts.
func (t *term) addTo(weights []float64, indexes []int32) {
	scores, low, span := t.scores, t.low, t.span
	weights = weights[:len(indexes)]
	switch {
	case t.unranked:
		for i, index := range indexes {
			weights[i] += t.share(int(index))
		}
	case t.overrides == nil:
		multiplier := t.sign * t.multiplier
		for i, index := range indexes {
			weights[i] += scaled(scores[index]-low, span, multiplier)
		}
	default:
		overrides, classOf, sign := t.overrides, t.classOf, t.sign
		for i, index := range indexes {
			weights[i] += scaled(scores[index]-low, span, sign*overrides[classOf[index]])
		}
	}
}

// scaled counts a score below the range as its low end, without a branch.
func scaled(above, span, multiplier float64) float64 {
	bits := math.Float64bits(above)
	above = math.Float64frombits(bits &^ uint64(int64(bits)>>63))
	return float64(multiplier * (above / span)) // The conversion forbids a fused multiply-add.
}

// mayClip reports whether some score may be below the range.
func (t *term) mayClip() bool {
	return t.clipped || t.fromZero && slices.ContainsFunc(t.extents, func(e hoststate.Extent) bool { return e.Low < 0 })
}

// multiplierIn is the signed multiplier for a class of aggregates.
func (t *term) multiplierIn(class int32) float64 {
	if t.overrides == nil {
		return t.sign * t.multiplier
	}
	return t.sign * t.overrides[class]
}

// share is the term's part of one host's weight.
func (t *term) share(index int) float64 {
	var class int32
	if t.classOf != nil {
		class = t.classOf[index]
	}
	multiplier := t.multiplierIn(class)
	switch {
	case t.unranked && math.IsNaN(t.scores[index]):
		// Just below the worst share that a score can give.
		return min(multiplier, 0) - math.Abs(multiplier)/1024
	case t.span == 0:
		return 0
	}
	return scaled(t.scores[index]-t.low, t.span, multiplier) + 0 // Adding 0 turns -0 into 0.
}

// shares returns each weigher's part of a host's weight, or nil if none ran.
func (p *pass) shares(index int) map[string]float64 {
	if len(p.terms) == 0 {
		return nil
	}
	shares := make(map[string]float64, len(p.terms))
	for i := range p.terms {
		shares[p.terms[i].name] += p.terms[i].share(index)
	}
	return shares
}

// slots is the length of a list that has a place for every Host.Index.
func slots(s *hoststate.Snapshot) int { return len(s.Column(hoststate.NumInstances)) }
