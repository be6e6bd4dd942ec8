package allocation

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

// Passes reports whether Placement would offer the host. It errs toward true unless the host is [Request.Exact].
func (r *Request) Passes(h *hoststate.Host) bool { return r.judge(h) != no }

// Exact reports whether Passes and Candidates are sure of the host. If not, ask Placement, and call [Request.Offer].
func (r *Request) Exact(h *hoststate.Host) bool { return r.judge(h) != unknown }

// Offer takes Placement's answer about one host, which may be empty, in place of the snapshot's.
func (r *Request) Offer(rootID string, candidates []hoststate.Allocation) {
	if r.offers == nil {
		r.offers = map[string][]hoststate.Allocation{}
	}
	r.offers[rootID] = candidates
}

// OfferAll takes Placement's answer about all hosts. Any other host that was not exact fails from then on.
func (r *Request) OfferAll(byRoot map[string][]hoststate.Allocation) {
	for rootID, candidates := range byRoot {
		r.Offer(rootID, candidates)
	}
	r.offeredAll = true
}

func (r *Request) judge(h *hoststate.Host) verdict {
	if r.isolatedBy(h) != "" || r.wrongRootTrait(h) != "" {
		return no
	}
	if offers, offered := r.offers[h.ProviderID]; offered {
		if slices.ContainsFunc(offers, func(a hoststate.Allocation) bool { return r.stillFits(h, a) }) {
			return yes
		}
		return no
	}
	v := r.judgeTree(h)
	if v == unknown && r.offeredAll {
		return no
	}
	if v == unknown && len(h.Providers) > 0 && h.Providers[len(h.Providers)-1].Shared {
		if r.sharedWith == nil {
			r.sharedWith = map[string]bool{}
		}
		r.sharedWith[h.ProviderID] = true
	}
	return v
}

// judgeTree is unknown if the answer to either query is.
func (r *Request) judgeTree(h *hoststate.Host) (v verdict) {
	if len(h.Providers) == 0 {
		return unknown
	}
	for _, q := range r.queries {
		answer := r.scratch.judge(r, q, h)
		if answer == unknown || answer == yes && q.plain != nil {
			return answer
		}
		v = max(v, answer)
	}
	return v
}

// isolatedBy returns a trait that one of the host's aggregates demands and the request does not require.
func (r *Request) isolatedBy(h *hoststate.Host) (unmet string) {
	if r.isolated == nil || h.Membership == nil {
		return ""
	}
	for _, aggregate := range h.Aggregates {
		for key, value := range aggregate.Metadata {
			trait, isTrait := strings.CutPrefix(key, "trait:")
			if isTrait && value == "required" && !r.isolated[trait] {
				unmet = max(unmet, key)
			}
		}
	}
	return unmet
}

// wrongRootTrait returns a trait that the root must have and lacks, or the reverse.
func (r *Request) wrongRootTrait(h *hoststate.Host) string {
	if len(h.Providers) == 0 {
		return ""
	}
	root := &h.Providers[0]
	for _, newer := range r.rootIfReported {
		if !slices.Contains(root.Traits, newer.trait) && having(root, newer.family) != "" {
			return newer.trait
		}
	}
	// An enabled host does not have TraitDisabled, which is often all that is forbidden.
	if trait := lacking(root, r.rootRequired); trait != "" || h.Enabled && len(r.rootForbidden) == 1 {
		return trait
	}
	return having(root, r.rootForbidden)
}

// stillFits checks an offer against the snapshot, which counts claims that Placement may not have seen.
func (r *Request) stillFits(h *hoststate.Host, a hoststate.Allocation) bool {
	for i := range h.Providers {
		p := &h.Providers[i]
		for class, amount := range a.Resources[p.ID] {
			if inventory, known := p.Inventories[class]; known && amount > room(&inventory) {
				return false
			}
		}
		for _, s := range r.queries[0].slots {
			if s.pci && slices.Contains(a.Mappings[s.group.RequesterID], p.ID) && foreign(h, p) {
				return false
			}
		}
	}
	return true
}

// Candidates yields the allocation requests that Placement would offer for an exact host: those that take
// from the host's own providers before those that take from shared ones, and those of the fallback query last.
func (r *Request) Candidates(h *hoststate.Host) iter.Seq[hoststate.Allocation] {
	return func(yield func(hoststate.Allocation) bool) {
		if r.judge(h) != yes {
			return
		}
		if offers, offered := r.offers[h.ProviderID]; offered {
			for _, a := range preferred(h, offers) {
				if r.stillFits(h, a) && !yield(a) {
					return
				}
			}
			return
		}
		for _, q := range r.queries {
			if r.scratch.judge(r, q, h) != yes {
				continue
			}
			s, wanted := &search{request: r, query: q, host: h, steps: nextSteps}, true
			s.visit = func() bool {
				s.steps, wanted = nextSteps, yield(s.allocation())
				return wanted
			}
			if s.fill(); !wanted {
				return
			}
		}
	}
}

// preferred puts offers in the order of Candidates.
func preferred(h *hoststate.Host, offers []hoststate.Allocation) []hoststate.Allocation {
	rank := func(a hoststate.Allocation) (rank int) {
		for id, amounts := range a.Resources {
			if p := find(h, id); p < 0 || h.Providers[p].Shared {
				rank++
			}
			if amounts[classPCPU] > 0 {
				rank -= maxGroups
			}
		}
		return rank
	}
	return slices.SortedStableFunc(slices.Values(offers), func(a, b hoststate.Allocation) int {
		return cmp.Compare(rank(a), rank(b))
	})
}
