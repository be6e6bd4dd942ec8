package decide

import (
	"fmt"
	"slices"
	"strings"
)

// MaxFocus bounds both parts of a Focus.
const MaxFocus = 100

// Focus explains a decision by a few hosts, however large the cloud: the best,
// the named ones, and the first by name of those that each filter removed.
type Focus struct {
	Best  int      `json:"best"`
	Hosts []string `json:"hosts"`
}

func validateFocus(req *Request) *Error {
	switch focus := req.Focus; {
	case focus == nil:
	case focus.Best < 0 || focus.Best > MaxFocus:
		return mustBe("focus.best", fmt.Sprintf("between 0 and %d", MaxFocus))
	case len(focus.Hosts) > MaxFocus:
		return mustBe("focus.hosts", fmt.Sprintf("at most %d names", MaxFocus))
	}
	return nil
}

// focusedVerdicts skips a name that is no host's.
func (p *pass) focusedVerdicts() []Verdict {
	var named []int
	for _, name := range p.ask.Focus.Hosts {
		if h := p.snapshot.Host(name); h != nil && !slices.Contains(named, h.Index) {
			named = append(named, h.Index)
		}
	}
	return append(p.focusedPasses(named), p.focusedRejections(named)...)
}

func (p *pass) focusedPasses(named []int) (verdicts []Verdict) {
	var shown []ranked
	if best := p.ask.Focus.Best; best > 0 && len(p.indexes) > 0 {
		shown = p.best(best)
	}
	for _, index := range named {
		if at := slices.Index(p.indexes, int32(index)); at >= 0 && !slices.Contains(shown, ranked{index, p.weights[at]}) {
			shown = append(shown, ranked{index, p.weights[at]})
		}
	}
	slices.SortFunc(shown, p.compare)
	for i, host := range shown {
		rank := i + 1
		if i >= p.ask.Focus.Best {
			rank = p.rankOf(host)
		}
		verdicts = append(verdicts, Verdict{
			Name: p.snapshot.At(host.index).Name, Passed: true, Rank: rank, Weight: &host.weight,
			Weights: p.shares(host.index),
		})
	}
	return verdicts
}

func (p *pass) rankOf(host ranked) int {
	rank := 1
	for i, index := range p.indexes {
		if p.compare(ranked{int(index), p.weights[i]}, host) < 0 {
			rank++
		}
	}
	return rank
}

func (p *pass) focusedRejections(named []int) (verdicts []Verdict) {
	for _, removed := range p.removals {
		first := -1
		for index := range removed.hosts.All() {
			if first < 0 || p.snapshot.Before(index, first) {
				first = index
			}
		}
		shown := slices.DeleteFunc(slices.Clone(named), func(index int) bool {
			return index == first || !removed.hosts.Has(index)
		})
		if first >= 0 {
			shown = append(shown, first)
		}
		for _, index := range shown {
			h := p.snapshot.At(index)
			verdicts = append(verdicts, Verdict{Name: h.Name, RejectedBy: removed.stage, Reason: removed.reason(h)})
		}
	}
	slices.SortFunc(verdicts, func(a, b Verdict) int { return strings.Compare(a.Name, b.Name) })
	return verdicts
}
