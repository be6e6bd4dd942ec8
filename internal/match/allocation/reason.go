package allocation

import (
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
)

// Reason says why a host does not pass. It speaks of the first query, and not of the fallback.
func (r *Request) Reason(h *hoststate.Host) string {
	if key := r.isolatedBy(h); key != "" {
		return fmt.Sprintf("is set aside for requests with %s=required", key)
	}
	if trait := r.wrongRootTrait(h); trait != "" {
		return traitReason(&h.Providers[0], trait)
	}
	q := r.queries[0]
	s := search{request: r, query: q, host: h}
	offers, offered := r.offers[h.ProviderID]
	if len(h.Providers) > 0 {
		for i := range q.slots {
			if reason := r.unserved(h, &q.slots[i]); reason != "" && q.slots[i].numbered {
				return reason + ", for " + groupName(q.slots[i].group)
			} else if reason != "" {
				return reason
			}
		}
		if class, have := s.short(); class != "" {
			return fmt.Sprintf("needs %d %s for all request groups, has %d usable", q.total[class], class, have)
		}
	}
	switch {
	case len(offers) > 0:
		return "has no room left for what Placement offered"
	case offered || len(h.Providers) == 0 || s.judge(r, q, h) != no:
		return "is not among Placement's candidates"
	}
	s.chosen = nil
	for p := range h.Providers {
		if slices.ContainsFunc(q.slots, func(slot slot) bool { return !slot.numbered && r.serves(h, p, &slot) != no }) {
			s.chosen = append(s.chosen, p)
		}
	}
	if trait := s.missingTrait(); trait != "" && !q.slots[0].numbered {
		return "lacks the trait " + trait
	}
	reason := fmt.Sprintf("has no set of providers that serves all %d request groups", len(q.groups))
	if len(q.groups) == 1 {
		reason = "has no set of providers with both the resources and the traits"
	}
	if q.policy == "isolate" {
		reason += ", with group_policy=isolate"
	}
	if len(q.subtrees) > 0 {
		reason += ", with same_subtree"
	}
	return reason
}

func traitReason(p *hoststate.Provider, trait string) string {
	if slices.Contains(p.Traits, trait) {
		return "has the forbidden trait " + trait
	}
	return "lacks the trait " + trait
}

// unserved says what is wrong with the provider that comes nearest to serving a slot, or "" if one does serve it.
func (r *Request) unserved(h *hoststate.Host, s *slot) (reason string) {
	nearest, most := -1, int64(0)
	for i := range h.Providers {
		if r.serves(h, i, s) != no {
			return ""
		}
		if passed, usable, why := fault(h, &h.Providers[i], s); passed > nearest || passed == nearest && usable > most {
			nearest, most, reason = passed, usable, why
		}
	}
	return reason
}

// fault says why a provider does not serve a slot, how many checks it passed, and its room in a class that is short.
func fault(h *hoststate.Host, p *hoststate.Provider, s *slot) (passed int, usable int64, reason string) {
	for i, n := range s.needs {
		inventory := p.Inventories[n.class]
		if usable = max(room(&inventory), 0); usable < n.amount {
			return i, usable, fmt.Sprintf("needs %d %s, has %d usable", n.amount, n.class, usable)
		}
		if !inSteps(&inventory, n.amount) {
			return i, usable, fmt.Sprintf("needs %d %s, gives at least %d in steps of %d",
				n.amount, n.class, inventory.MinUnit, inventory.StepSize)
		}
	}
	if s.hasTraits(h, p) {
		return len(s.needs) + 1, 0, "is outside the aggregates or the provider tree that the request allows"
	}
	trait := having(p, s.group.ForbiddenTraits)
	if trait == "" {
		trait = lacking(p, slices.Concat(s.group.RequiredTraits, []string{traitOwnerNova}))
	}
	return len(s.needs), 0, traitReason(p, trait)
}
