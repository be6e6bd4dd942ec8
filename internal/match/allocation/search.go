package allocation

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// The bounds on a search, in providers tried: for a host's first candidate, and for each further one.
const (
	firstSteps = 1 << 12
	nextSteps  = 1 << 18
)

// search gives each slot of a query a provider of one host, depth first. It tries providers in the
// host's order, which puts the host's own before those that share with it.
type search struct {
	request *Request
	query   *query
	host    *hoststate.Host
	// chosen has the provider of each slot that is filled.
	chosen []int
	steps  int
	// visit hears of each candidate, and says whether to go on. If it is nil, the first one ends the search.
	visit func() bool
}

// judge tells whether the host has a candidate. It is yes only if the snapshot can tell all of them.
func (s *search) judge(r *Request, q *query, h *hoststate.Host) verdict {
	if q.plain != nil {
		if root := &h.Providers[0]; givesAll(root, q.plain.needs) && q.plain.hasTraits(h, root) {
			return yes
		} else if len(h.Providers) == 1 {
			return no
		}
	}
	s.request, s.query, s.host, s.steps, s.chosen = r, q, h, firstSteps, s.chosen[:0]
	sure := yes
	if len(q.groups) > 1 || q.hasAggregates {
		if sure = s.precheck(); sure == no {
			return no
		}
	}
	switch {
	case s.fill():
		return no
	case s.steps < 0:
		return unknown
	}
	return sure
}

// precheck finds, without trying combinations, a slot that nothing serves and a tree with too few devices.
func (s *search) precheck() verdict {
	h, slots, sure := s.host, s.query.slots, yes
	for i := range slots {
		served := false
		for p := range h.Providers {
			if v := s.request.serves(h, p, &slots[i]); v != no {
				served, sure = true, min(sure, v)
				if !s.query.hasAggregates {
					break
				}
			}
		}
		if !served {
			return no
		}
	}
	if class, _ := s.short(); class != "" {
		return no
	}
	return sure
}

// short returns a class of which the groups together need more than their providers have.
func (s *search) short() (class string, have int64) {
	for _, class := range s.query.contested {
		have = 0
		for p := range s.host.Providers {
			inventory, stocked := s.host.Providers[p].Inventories[class]
			if stocked && have < s.query.total[class] && s.wanted(p, class) {
				have += room(&inventory)
			}
		}
		if have < s.query.total[class] {
			return class, have
		}
	}
	return "", 0
}

func (s *search) wanted(provider int, class string) bool {
	for i := range s.query.slots {
		if slot := &s.query.slots[i]; slot.amount(class) > 0 && s.request.serves(s.host, provider, slot) != no {
			return true
		}
	}
	return false
}

func (s *slot) amount(class string) int64 {
	for i := range s.needs {
		if s.needs[i].class == class {
			return s.needs[i].amount
		}
	}
	return 0
}

// fill tries every way to fill the remaining slots. It returns false if the search was ended early.
func (s *search) fill() bool {
	next := len(s.chosen)
	if next == len(s.query.slots) {
		// Nova has no use for a candidate that takes nothing from the compute node's own provider.
		return !slices.Contains(s.chosen, 0) || s.visit != nil && s.visit()
	}
	slot := &s.query.slots[next]
	for p := range s.host.Providers {
		if s.steps--; s.steps < 0 {
			return false
		}
		if s.request.serves(s.host, p, slot) == no || !s.leftFor(slot, p) {
			continue
		}
		s.chosen = append(s.chosen, p)
		if (!slot.last || s.missingTrait() == "") && s.inSubtrees() && !s.fill() {
			return false
		}
		s.chosen = s.chosen[:next]
	}
	return true
}

// leftFor reports whether the slots that are filled leave the provider to this one.
func (s *search) leftFor(slot *slot, provider int) bool {
	if !slot.numbered {
		return true
	}
	for i, p := range s.chosen {
		if p == provider && s.query.slots[i].numbered && s.query.policy == "isolate" {
			return false
		}
	}
	for n := range slot.needs {
		need, taken := &slot.needs[n], int64(0)
		for i, p := range s.chosen {
			if p == provider {
				taken += s.query.slots[i].amount(need.class)
			}
		}
		if taken > 0 && !gives(&s.host.Providers[provider], need, taken) {
			return false
		}
	}
	return true
}

// missingTrait returns a trait that the unnumbered group requires and none of its providers has.
func (s *search) missingTrait() string {
	for _, trait := range s.query.groups[0].RequiredTraits {
		has := func(p int) bool { return slices.Contains(s.host.Providers[p].Traits, trait) }
		if !slices.ContainsFunc(s.chosen, has) {
			return trait
		}
	}
	return ""
}

// inSubtrees checks each same_subtree that the latest slot completes: one of its providers is above all the others.
func (s *search) inSubtrees() bool {
	for _, slots := range s.query.subtrees {
		if slots[len(slots)-1] != len(s.chosen)-1 {
			continue
		}
		top := s.chosen[slots[0]]
		for _, i := range slots {
			if under(s.host, top, s.chosen[i]) {
				top = s.chosen[i]
			}
		}
		if slices.ContainsFunc(slots, func(i int) bool { return !under(s.host, s.chosen[i], top) }) {
			return false
		}
	}
	return true
}

// allocation returns the candidate that the chosen providers make.
func (s *search) allocation() hoststate.Allocation {
	a := hoststate.Allocation{Resources: map[string]map[string]int64{}, Mappings: map[string][]string{}}
	for i, p := range s.chosen {
		id, slot := s.host.Providers[p].ID, &s.query.slots[i]
		if a.Resources[id] == nil {
			a.Resources[id] = map[string]int64{}
		}
		for _, need := range slot.needs {
			a.Resources[id][need.class] += need.amount
		}
		if suffix := slot.group.RequesterID; !slices.Contains(a.Mappings[suffix], id) {
			a.Mappings[suffix] = append(a.Mappings[suffix], id)
		}
	}
	return a
}
