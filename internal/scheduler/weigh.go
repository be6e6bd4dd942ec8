package scheduler

import (
	"math"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/weighers"
)

// scoreLimit keeps the range of a weigher's scores finite.
const scoreLimit = 1e300

// term is one weigher's part in the weights of one pass.
type term struct {
	name string
	// scores is indexed by Host.Index. A score is scaled from low to low+span.
	scores    []float64
	low, span float64
	unranked  bool

	multiplier float64
	// Where aggregates override the multiplier, it is overrides[classOf[Host.Index]].
	overrides []float64
	classOf   []int32
	sign      float64
}

// weigh lists the hosts that are left in p.indexes, and their weights in p.weights.
func (p *pass) weigh() *Error {
	p.indexes = p.indexes[:0]
	for index := range p.left.All() {
		p.indexes = append(p.indexes, int32(index))
	}
	p.weights = resized(p.weights, len(p.indexes))
	clear(p.weights)
	if len(p.indexes) < 2 { // As in Nova, a lone host is not weighed.
		return nil
	}
	p.terms = make([]term, 0, len(p.scorers))
	for i := range p.scorers {
		sc := &p.scorers[i]
		if needy, can := sc.Scorer.(weighers.FactScorer); can && needy.Needs() != "" && !p.snapshot.Knows(needy.Needs()) {
			continue
		}
		t := term{name: sc.Definition.Name, multiplier: sc.Multiplier, sign: 1}
		if sc.Definition.Penalty {
			t.sign = -1
		}
		if sc.Definition.Multiplier != "" {
			t.overrides, t.classOf = p.snapshot.Overrides(sc.Definition.Multiplier, sc.Multiplier)
		}
		if t.multiplier != 0 || t.overrides != nil {
			if err := p.score(&t, sc.Scorer); err != nil {
				return pluginError(t.name, err)
			}
			t.scale(p.indexes, sc.Definition.FromZero)
			t.addTo(p.weights, p.indexes)
		}
		p.terms = append(p.terms, t)
	}
	return nil
}

func (p *pass) score(t *term, sc weighers.Scorer) error {
	if binder, can := sc.(filters.Binder); can {
		if err := binder.Bind(p.snapshot); err != nil {
			return err
		}
	}
	if column, can := sc.(weighers.ColumnScorer); can {
		t.scores = p.snapshot.Column(column.Column())
		return nil
	}
	t.scores = p.scoresFor(p.scored, slots(p.snapshot))
	p.scored++
	set := func(index int, score float64) {
		t.scores[index] = max(-scoreLimit, min(score, scoreLimit))
		t.unranked = t.unranked || math.IsNaN(score)
	}
	if sparse, can := sc.(weighers.SparseScorer); can {
		for _, index := range p.indexes {
			t.scores[index] = 0
		}
		for index, score := range sparse.Scores() {
			set(index, score)
		}
	} else {
		for _, index := range p.indexes {
			set(int(index), sc.Score(p.snapshot.At(int(index))))
		}
	}
	if failer, can := sc.(filters.Failer); can {
		return failer.Err()
	}
	return nil
}

// scale finds the range of the hosts' scores. NaN takes no part in it.
func (t *term) scale(indexes []int32, fromZero bool) {
	low, high := math.Inf(1), math.Inf(-1)
	scores := t.scores
	for _, index := range indexes {
		score := scores[index]
		if score < low {
			low = score
		}
		if score > high {
			high = score
		}
	}
	t.unranked = t.unranked && low <= high
	if fromZero {
		low = 0
	}
	if high > low {
		t.low, t.span = low, high-low
	}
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
	case span == 0:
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

// share is the term's part of one host's weight.
func (t *term) share(index int) float64 {
	multiplier := t.sign * t.multiplier
	if t.overrides != nil {
		multiplier = t.sign * t.overrides[t.classOf[index]]
	}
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
