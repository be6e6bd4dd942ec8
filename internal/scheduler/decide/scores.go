package decide

import (
	"math"
	"math/bits"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/weighers"
)

// scoreLimit keeps the range of a weigher's scores finite.
const scoreLimit = 1e300

// score finds a term's scores and their range.
func (p *pass) score(t *term, sc weighers.Scorer) error {
	if binder, can := sc.(filters.Binder); can {
		if err := binder.Bind(p.snapshot); err != nil {
			return err
		}
	}
	var low, high float64
	if scorer, can := sc.(weighers.ColumnScorer); can {
		column := scorer.Column()
		t.scores, t.extents = p.snapshot.Column(column), p.snapshot.Extents(column)
		high = p.snapshot.Highest(column, &p.left)
		if !t.fromZero {
			low = p.snapshot.Lowest(column, &p.left)
		}
	} else {
		t.scores = p.scoresFor(p.scored, slots(p.snapshot))
		p.scored++
		seen := p.askForScores(t.scores, sc)
		if failer, can := sc.(filters.Failer); can && failer.Err() != nil {
			return failer.Err()
		}
		low, high, t.unranked = seen.low, seen.high, seen.unranked && seen.low <= seen.high
	}
	if t.fromZero {
		low, t.clipped = 0, low < 0
	}
	if high > low {
		t.low, t.span = low, high-low
	}
	return nil
}

// scoreRange is that of the scores seen so far, in which NaN takes no part.
type scoreRange struct {
	low, high float64
	unranked  bool
}

// include returns the score within its limit.
func (r *scoreRange) include(score float64) float64 {
	if score >= r.low && score <= r.high {
		return score
	}
	if score = max(-scoreLimit, min(score, scoreLimit)); math.IsNaN(score) {
		r.unranked = true
	} else {
		r.low, r.high = min(r.low, score), max(r.high, score)
	}
	return score
}

func (p *pass) askForScores(scores []float64, sc weighers.Scorer) scoreRange {
	seen := scoreRange{low: math.Inf(1), high: math.Inf(-1)}
	if sparse, can := sc.(weighers.SparseScorer); can {
		clear(scores)
		scored := 0
		for index, score := range sparse.Scores() {
			if p.left.Has(index) {
				scores[index] = seen.include(score)
				scored++
			}
		}
		if scored < p.remaining() {
			seen.include(0)
		}
	} else if scorer, can := sc.(weighers.LoadScorer); can && scorer.ByLoad() {
		p.askOncePerLoad(scores, sc, &seen)
	} else {
		for index := range p.left.All() {
			if p.ctx.Err() != nil {
				break
			}
			scores[index] = seen.include(sc.Score(p.snapshot.At(index)))
		}
	}
	return seen
}

// loadScore is the score of one of the snapshot's classes of load.
type loadScore struct {
	score float64
	known bool
}

func (p *pass) askOncePerLoad(scores []float64, sc weighers.Scorer, seen *scoreRange) {
	classOf, classes := p.snapshot.Loads()
	p.byLoad = resized(p.byLoad, classes)
	byLoad := p.byLoad
	clear(byLoad)
	for block := range p.left.Blocks() {
		for hosts := p.left.Block(block); hosts != 0; hosts &= hosts - 1 {
			index := block<<6 | bits.TrailingZeros64(hosts)
			its := &byLoad[classOf[index]]
			if !its.known {
				*its = loadScore{seen.include(sc.Score(p.snapshot.At(index))), true}
			}
			scores[index] = its.score
		}
	}
}
