package decide

import (
	"slices"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
)

// MaxRejections bounds [Decision.Rejections], so that they cost the same in a cloud of any size.
const MaxRejections = 50

// rejections gives reasons to a request that did not ask for any. The hosts that hold
// its volumes come first, then the other candidates, then the rest.
func (p *pass) rejections() (verdicts []Verdict) {
	if p.ask.Explain || p.ask.Focus != nil || p.chain.SkipExplanations {
		return nil
	}
	var holders, next, pending hoststate.Set
	for _, v := range p.storage.volumes {
		for _, index := range v.holders {
			holders.Add(index)
		}
	}
	pending.CopyFrom(p.snapshot.All())
	pending.Subtract(&p.left)
	for _, some := range [...]*hoststate.Set{&holders, &p.candidates, p.snapshot.All()} {
		next.CopyFrom(&pending)
		next.Intersect(some)
		pending.Subtract(&next)
		for index := range next.All() {
			if len(verdicts) == MaxRejections {
				return verdicts
			}
			verdicts = append(verdicts, p.rejection(p.snapshot.At(index)))
		}
	}
	return verdicts
}

func (p *pass) rejection(h *hoststate.Host) Verdict {
	candidate := p.candidates.Has(h.Index)
	at := slices.IndexFunc(p.bound, func(st step) bool {
		// A host that was never to be judged must not make a plugin fail.
		if _, mayFail := st.check.(filters.Failer); mayFail && !candidate {
			return false
		}
		return st.refusal != nil || st.check != nil && !st.check.Passes(h)
	})
	switch {
	case candidate && at >= 0:
		return Verdict{Name: h.Name, RejectedBy: p.bound[at].name, Reason: p.bound[at].reason(h)}
	case candidate && p.storage.lackedTrait(h) != "":
		return Verdict{Name: h.Name, RejectedBy: StageAttach, Reason: p.storage.whyNotAttachable(h)}
	case candidate:
		return Verdict{Name: h.Name, RejectedBy: StageLocality, Reason: p.storage.reason(h)}
	}
	reason := p.whyNoCandidate(h)
	if at >= 0 && p.bound[at].refusal == nil {
		reason += ", and " + p.bound[at].reason(h)
	}
	return Verdict{Name: h.Name, RejectedBy: StageCandidates, Reason: reason}
}

func (p *pass) whyNoCandidate(h *hoststate.Host) string {
	switch {
	case p.behindShim():
		return "was not offered by Nova"
	case p.runsOn(h.Index):
		return "is the host that it would leave"
	}
	return "is ruled out by the request"
}

func (j *Job) behindShim() bool { return j.ask.Chooser == InOrder || j.ask.Chooser == AtRandom }

// forNova says that a call to Nova follows or waits, beside which explaining costs nothing.
func (j *Job) forNova() bool {
	return j.behindShim() || j.ask.Chooser == NovaUnlessPinned || j.ask.Final != nil
}

// runsOn reports whether the instance is to move, and is on that host now.
func (p *pass) runsOn(index int) bool {
	return p.req.Move && slices.Contains(p.snapshot.ReportedOn(p.req.InstanceID), index)
}
