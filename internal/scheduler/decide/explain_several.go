package decide

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

// flavorClasses has the resource that each filter judges, of those that a smaller flavor satisfies.
var flavorClasses = map[string]string{
	"RamFilter": hoststate.ClassMemoryMB, "CoreFilter": hoststate.ClassVCPU, "DiskFilter": hoststate.ClassDiskGB,
}

// describeSeveral names the changes that would help together, where no single one would.
func (p *pass) describeSeveral(w *wording) {
	blockers, hosts := p.blockers()
	var short []*step
	var without []string
	for _, st := range blockers {
		switch {
		case flavorClasses[st.name] != "" && measures(st):
			short = append(short, st)
		case st.name != StagePlacement || short == nil: // Placement judges the amounts once more.
			without = append(without, p.constraintOf(st))
		}
	}
	if short == nil {
		if without != nil {
			w.add(fmt.Sprintf("; without %s %s", texts.Series(without, "and"), hostsFit(hosts.Len())))
		}
		return
	}
	if w.add("; "); without != nil {
		w.add("even without " + texts.Series(without, "and") + ", ")
	}
	h := p.nearestInAll(short, &hosts)
	var lacks, fits []string
	for _, st := range short {
		amount, unit := st.check.(filters.Measurer).Lacks(h)
		lacks = append(lacks, fmt.Sprintf("%.10g %s", amount, unit))
		if room := p.asked(st) - amount; room >= 1 {
			fits = append(fits, fmt.Sprintf("%.0f %s", math.Floor(room), unit))
		}
	}
	w.addEach(h.Name, "the nearest host")
	if w.add(" lacks " + texts.Series(lacks, "and")); len(fits) == len(short) {
		w.add(": it has room for a flavor of at most " + texts.Series(fits, "and"))
	} else {
		w.add(": free that much there, or add a host")
	}
}

// blockers returns filters without which some hosts would pass, and those hosts. None of the filters is
// named needlessly. The amounts are judged late, so that a host which is down or in another zone is not proposed.
func (p *pass) blockers() (blockers []*step, hosts hoststate.Set) {
	var steps []*step
	for i := range p.bound {
		if st := &p.bound[i]; st.refusal != nil {
			return nil, hosts // It has said what is wrong.
		} else if st.applies() {
			steps = append(steps, st)
		}
	}
	turn := func(st *step) int {
		switch {
		case st.name == StagePlacement:
			return 2
		case flavorClasses[st.name] != "":
			return 1
		}
		return 0
	}
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(turn(a), turn(b)) })
	var passing hoststate.Set
	hosts.CopyFrom(&p.candidates)
	for i := 0; i < len(steps) && hosts.Len() > 0; i++ {
		passing.CopyFrom(&hosts)
		if steps[i].narrow(p.ctx, p.snapshot, &passing); passing.Len() == 0 {
			blockers = append(blockers, steps[i])
		} else {
			hosts.CopyFrom(&passing)
		}
	}
	return blockers, hosts
}

func measures(st *step) bool {
	_, can := st.check.(filters.Measurer)
	return can
}

func (p *pass) asked(st *step) float64 { return float64(p.req.Resources[flavorClasses[st.name]]) }

// nearestInAll returns the host of a non-empty set that lacks the least, as shares of what is asked.
func (p *pass) nearestInAll(steps []*step, set *hoststate.Set) *hoststate.Host {
	best, least := -1, 0.0
	for index := range set.All() {
		var shares float64
		for _, st := range steps {
			amount, _ := st.check.(filters.Measurer).Lacks(p.snapshot.At(index))
			shares += amount / p.asked(st)
		}
		if best < 0 || shares < least || shares == least && p.snapshot.Before(index, best) {
			best, least = index, shares
		}
	}
	return p.snapshot.At(best)
}

func hostsFit(n int) string {
	if n == 1 {
		return "1 host fits"
	}
	return fmt.Sprintf("%d hosts fit", n)
}
