package decide

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// Plan puts the answer together. first is the choice for the first instance that was
// placed now, or nil if all had been placed before.
func (j *Job) Plan(placements []Placement, first *Choice) *Decision {
	plan := &Decision{
		Placements: placements, Filters: []FilterCount{}, Replayed: first == nil,
		Warnings: j.warnings, Delegated: j.delegated, Strict: j.strict(), Pin: j.pins(),
	}
	if first != nil {
		plan.Filters, plan.Hosts, plan.Rejections = first.counts, first.verdicts, first.rejections
		plan.Offer = first.offer
		plan.Warnings = append(slices.Clip(first.warnings), plan.Warnings...)
	}
	if j.behindShim() {
		plan.Allowed = j.allowed(plan)
	}
	for i := range placements {
		if !j.shortlists() {
			placements[i].Held = nil
		}
	}
	return plan
}

// pins is false if Nova may know better, since it tries no other host for a pinned
// server. A strict request is pinned all the same: no other host would do.
func (j *Job) pins() bool { return j.strict() || len(j.delegated) == 0 }

func (j *Job) shortlists() bool {
	switch j.ask.Chooser {
	case InOrder, AtRandom:
		return true
	case NovaUnlessPinned:
		return !j.pins()
	default:
		return j.ask.Shortlist
	}
}

// allowed lists all hosts that pass, so that the chooser has somewhere to go if its own
// claim fails. Where a host without a claim could break a promise, it lists only those held.
func (j *Job) allowed(plan *Decision) (hosts []string) {
	placement, group := &plan.Placements[0], j.req.Group
	heldOnly := j.ask.Chooser == AtRandom ||
		group != nil && (group.Policy == hoststate.Affinity || group.Policy == hoststate.AntiAffinity)
	switch {
	case heldOnly && !j.ask.Batch:
		return placement.Held
	case plan.Replayed && j.ask.Batch && !plan.Strict:
		return j.ask.Hosts
	case plan.Replayed:
		return placement.Preferred()
	}
	for _, verdict := range plan.Hosts {
		// A chooser that follows the order reaches a host without the data only as a last resort.
		if verdict.Passed || verdict.RejectedBy == StageLocality {
			hosts = append(hosts, verdict.Name)
		}
	}
	return hosts
}

// Allows reports whether the request's own lists leave a host in.
func (r *Request) Allows(host string) bool {
	return (r.Hosts == nil || slices.Contains(r.Hosts, host)) && !slices.Contains(r.IgnoreHosts, host) &&
		!slices.ContainsFunc(r.IgnoreSets, func(ignored *HostSet) bool { return ignored.Has(host) })
}
