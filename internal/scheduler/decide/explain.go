package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
)

// verdicts lists every host, or nothing if the request does not ask.
func (p *pass) verdicts() []Verdict {
	if p.ask.Focus != nil {
		return p.focusedVerdicts()
	}
	if !p.ask.Verdicts && !p.ask.Explain {
		return nil
	}
	size := p.snapshot.All().Len()
	if p.ask.Hosts != nil && !p.ask.Explain {
		size = p.candidates.Len()
	}
	verdicts := make([]Verdict, 0, size)
	if len(p.indexes) > 0 {
		passed := p.best(len(p.indexes))
		for i := range passed {
			verdict := Verdict{Name: p.snapshot.At(passed[i].index).Name, Passed: true, Weight: &passed[i].weight}
			if p.ask.Explain {
				verdict.Weights = p.shares(passed[i].index)
			}
			verdicts = append(verdicts, verdict)
		}
	}
	passed := len(verdicts)
	for _, removed := range p.removals {
		// A caller that names its candidates has no use for all the other hosts.
		if removed.stage == StageCandidates && p.ask.Hosts != nil && !p.ask.Explain {
			continue
		}
		for index := range removed.hosts.All() {
			verdict := Verdict{Name: p.snapshot.At(index).Name, RejectedBy: removed.stage}
			if p.ask.Explain {
				verdict.Reason = removed.reason(p.snapshot.At(index))
			}
			verdicts = append(verdicts, verdict)
		}
	}
	slices.SortFunc(verdicts[passed:], func(a, b Verdict) int { return strings.Compare(a.Name, b.Name) })
	return verdicts
}

// wording builds a message twice: for operators, and for tenants.
type wording struct{ full, public strings.Builder }

func (w *wording) add(text string) { w.addEach(text, text) }

func (w *wording) addEach(full, public string) {
	w.full.WriteString(full)
	w.public.WriteString(public)
}

// refusal explains why no host is left for the nth instance, and what would help.
func (p *pass) refusal(nth int) *Error {
	var w wording
	w.add("no valid host")
	if len(p.ids) > 1 {
		w.add(fmt.Sprintf(" for instance %d of %d", nth+1, len(p.ids)))
	}
	last := slices.IndexFunc(p.counts, func(c FilterCount) bool { return c.In > 0 && c.Out == 0 })
	if last < 0 {
		w.add(": the cloud has no hosts")
	} else {
		count := p.counts[last]
		w.add(fmt.Sprintf(": %s removed the last %s of %d", count.Name, hostCount(count.In), p.counts[0].In))
		p.describeObstacles(&w, count.Name)
		p.describeHolders(&w)
	}
	decision := &Decision{
		Filters: slices.Clone(p.counts), Hosts: p.verdicts(), Warnings: p.warnings, Delegated: p.delegated,
		Strict: p.strict(), Rejections: p.rejections(),
	}
	return &Error{Code: NoValidHost, Message: w.full.String(), Public: w.public.String(), Decision: decision}
}

func (p *pass) describeObstacles(w *wording, culprit string) {
	obstacles, lastRemoved := p.obstacles()
	at := slices.IndexFunc(p.bound, func(st step) bool { return st.name == culprit })
	if at >= 0 && p.bound[at].refusal == nil && lastRemoved.Len() > 0 {
		h, _, _ := p.nearest(&p.bound[at], lastRemoved)
		w.addEach(fmt.Sprintf(" (%s %s)", h.Name, p.bound[at].reason(h)), "")
	}
	for _, st := range p.bound {
		if st.refusal != nil {
			w.addEach(": "+st.refusal.Error(), ": "+st.refusal.Cause)
		}
	}
	var lacks, without []string
	var publicLacks []string
	for _, o := range obstacles {
		if h, amount, unit := p.nearest(o.step, &o.hosts); amount > 0 {
			shortfall := fmt.Sprintf(" lacks %.10g %s", amount, unit)
			lacks, publicLacks = append(lacks, h.Name+shortfall), append(publicLacks, "the nearest host"+shortfall)
		} else {
			without = append(without, fmt.Sprintf("without %s %s", p.constraintOf(o.step), hostsFit(o.hosts.Len())))
		}
	}
	if len(obstacles) > 0 {
		w.addEach("; "+strings.Join(append(lacks, without...), "; "),
			"; "+strings.Join(append(publicLacks, without...), "; "))
	} else {
		p.describeSeveral(w)
	}
}

// obstacle is a filter that alone keeps some hosts out.
type obstacle struct {
	step  *step
	hosts hoststate.Set
}

// obstacles runs the filters again, forgiving each host one failure. It also
// returns the last hosts to have had none.
func (p *pass) obstacles() (found []obstacle, lastRemoved *hoststate.Set) {
	var clean, alive, passing, failing hoststate.Set
	lastRemoved = &hoststate.Set{}
	clean.CopyFrom(&p.candidates)
	alive.CopyFrom(&p.candidates)
	for i := range p.bound {
		st := &p.bound[i]
		if !st.applies() {
			continue
		}
		passing.CopyFrom(&alive)
		st.narrow(p.ctx, p.snapshot, &passing)
		firstFailure := obstacle{step: st}
		firstFailure.hosts.CopyFrom(&clean)
		firstFailure.hosts.Subtract(&passing)
		if firstFailure.hosts.Len() > 0 {
			lastRemoved.CopyFrom(&firstFailure.hosts)
			found = append(found, firstFailure)
		}
		failing.CopyFrom(&alive)
		failing.Subtract(&passing)
		failing.Subtract(&clean)
		alive.Subtract(&failing)
		clean.Intersect(&passing)
	}
	for i := range found {
		found[i].hosts.Intersect(&alive)
	}
	return slices.DeleteFunc(found, func(o obstacle) bool { return o.hosts.Len() == 0 }), lastRemoved
}

// nearest returns the host of a non-empty set that lacks least to pass a step.
// Where more of something would help none, it is the first by name, and amount is 0.
func (p *pass) nearest(st *step, set *hoststate.Set) (h *hoststate.Host, amount float64, unit string) {
	measurer, measures := st.check.(filters.Measurer)
	best := -1
	for index := range set.All() {
		var lacks float64
		var of string
		if measures {
			lacks, of = measurer.Lacks(p.snapshot.At(index))
		}
		if best < 0 || lacks > 0 && (amount <= 0 || lacks < amount) || lacks == amount && p.snapshot.Before(index, best) {
			best, amount, unit = index, lacks, of
		}
	}
	return p.snapshot.At(best), amount, unit
}

// constraintOf names a filter by what the caller asked for, where that is plainer.
func (p *pass) constraintOf(st *step) string {
	if st.name == filters.VolumeAffinity && len(p.req.Hints[hoststate.HintVolume]) > 0 && !p.req.Move {
		return "the volume hint"
	}
	return cmp.Or(constraints[st.name], st.name)
}

var constraints = map[string]string{
	filters.VolumeAffinity:          "strict locality",
	filters.Capacity:                "strict locality for new volumes",
	filters.ServerGroupAffinity:     "the server group",
	filters.ServerGroupAntiAffinity: "the server group",
	"AvailabilityZoneFilter":        "the availability zone",
}

func hostCount(n int) string {
	if n == 1 {
		return "host"
	}
	return fmt.Sprintf("%d hosts", n)
}
