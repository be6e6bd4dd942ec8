package allocation

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// verdict is what a snapshot can tell. The lesser of two verdicts is their conjunction.
type verdict int

const (
	no verdict = iota
	unknown
	yes
)

// room is the most that one allocation may take. Unlike Resource.Room, it may exceed the total, as in Placement.
func room(inventory *hoststate.Inventory) int64 {
	if inventory.MaxUnit == 0 {
		return inventory.Room()
	}
	return min(inventory.Capacity()-inventory.Used, inventory.MaxUnit)
}

func inSteps(inventory *hoststate.Inventory, amount int64) bool {
	return amount >= inventory.MinUnit && (inventory.StepSize <= 1 || amount%inventory.StepSize == 0)
}

// gives reports whether a provider has an amount to give, besides what other groups take of it.
func gives(p *hoststate.Provider, n *need, taken int64) bool {
	inventory, stocked := p.Inventories[n.class]
	return stocked && n.amount+taken <= room(&inventory) && inSteps(&inventory, n.amount)
}

func givesAll(p *hoststate.Provider, needs []need) bool {
	for i := range needs {
		if !gives(p, &needs[i], 0) {
			return false
		}
	}
	return true
}

// lacking returns the first of the traits that the provider does not have, or "".
func lacking(p *hoststate.Provider, traits []string) string {
	for _, trait := range traits {
		if !slices.Contains(p.Traits, trait) {
			return trait
		}
	}
	return ""
}

// having returns the first of the traits that the provider has, or "".
func having(p *hoststate.Provider, traits []string) string {
	for _, trait := range traits {
		if slices.Contains(p.Traits, trait) {
			return trait
		}
	}
	return ""
}

// foreign reports whether a device is not Nova's, on a host that marks those that are.
func foreign(h *hoststate.Host, p *hoststate.Provider) bool {
	return !slices.Contains(p.Traits, traitOwnerNova) && slices.Contains(h.Providers[0].Traits, traitOwnerNova)
}

// hasTraits leaves out the unnumbered group's required traits, which its providers have between them.
func (s *slot) hasTraits(h *hoststate.Host, p *hoststate.Provider) bool {
	return having(p, s.group.ForbiddenTraits) == "" &&
		(!s.numbered || lacking(p, s.group.RequiredTraits) == "" && !(s.pci && foreign(h, p)))
}

// serves tells whether a provider could fill the slot, if no other slot took from it.
func (r *Request) serves(h *hoststate.Host, provider int, s *slot) verdict {
	p := &h.Providers[provider]
	if !givesAll(p, s.needs) || !s.hasTraits(h, p) {
		return no
	}
	return r.placed(h, provider, s)
}

// placed judges a group's in_tree and member_of. A snapshot has only Nova's aggregates, and only for roots.
func (r *Request) placed(h *hoststate.Host, provider int, s *slot) verdict {
	g, p := s.group, &h.Providers[provider]
	if g.InTree != "" {
		named := find(h, g.InTree)
		if named < 0 || named != provider && (p.Shared || h.Providers[named].Shared) || p.Shared && !s.numbered {
			return no
		}
	}
	if len(g.MemberOf)+len(g.ForbiddenAggregates) == 0 {
		return yes
	}
	inside, outside := yes, yes-r.rootIn(h, g.ForbiddenAggregates)
	for _, anyOf := range g.MemberOf {
		inside = min(inside, r.rootIn(h, anyOf))
	}
	switch {
	case provider == 0:
		return min(inside, outside)
	case s.numbered:
		return unknown
	// In the unnumbered group, the root's aggregates count for its whole tree.
	case outside == no:
		return no
	case inside == yes && len(g.ForbiddenAggregates) == 0 && !p.Shared:
		return yes
	}
	return unknown
}

// rootIn tells whether the host is in any of the aggregates.
func (r *Request) rootIn(h *hoststate.Host, ids []string) verdict {
	found := no
	for _, id := range ids {
		named := func(a *hoststate.Aggregate) bool { return a.ID == id }
		if h.Membership != nil && slices.ContainsFunc(h.Aggregates, named) {
			return yes
		}
		if !r.novaAggregates[id] {
			found = unknown
		}
	}
	return found
}

// find returns a provider's index in Host.Providers, or -1.
func find(h *hoststate.Host, id string) int {
	for i := range h.Providers {
		if h.Providers[i].ID == id {
			return i
		}
	}
	return -1
}

// under reports whether a provider is top or descends from it.
func under(h *hoststate.Host, provider, top int) bool {
	for range h.Providers {
		if provider == top || provider < 0 {
			break
		}
		provider = find(h, h.Providers[provider].ParentID)
	}
	return provider == top
}
