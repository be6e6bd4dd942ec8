package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/support/texts"
)

// slots is who has a slot. Only its own budget binds a rollout that takes no host out of
// service. The others also share the largest of their budgets, with each other and with the follower's.
type slots struct {
	own     map[*rollout][]*item
	shared  []*item
	largest int
}

func (all rollouts) slots() *slots {
	s := &slots{own: map[*rollout][]*item{}}
	for _, r := range all {
		if !r.State.active() {
			continue
		}
		if r.Spec.Action.takesOut() {
			s.largest = max(s.largest, r.Budget)
		}
		for _, it := range r.slotHolders() {
			s.add(it)
		}
	}
	return s
}

func (s *slots) add(it *item) {
	if s.own[it.of] = append(s.own[it.of], it); it.of.sharesSlots() {
		s.shared = append(s.shared, it)
	}
}

func (r *rollout) sharesSlots() bool { return r.Spec.Action.takesOut() || r.Follows }

// full returns the holders and the budget that leave a rollout no slot, or nil if one is free.
func (s *slots) full(r *rollout) (holders []*item, budget int) {
	switch {
	case len(s.own[r]) >= r.Budget:
		return s.own[r], r.Budget
	case r.sharesSlots() && s.largest > 0 && len(s.shared) >= s.largest:
		return s.shared, s.largest
	}
	return nil, 0
}

// whyFull is empty if a rollout has a free slot.
func (s *slots) whyFull(r *rollout) string {
	if holders, budget := s.full(r); holders != nil {
		return inUse(holders, budget)
	}
	return ""
}

// next returns the first item after another, or after nil, that has not begun and whose rollout has a free slot.
func (s *slots) next(all rollouts, after *item) (first *item) {
	for _, r := range all {
		if r.State != Running || r.Follows {
			continue
		}
		holders, _ := s.full(r)
		if it := r.notBegun.after(after); it != nil && holders == nil && (first == nil || byName(it, first) < 0) {
			first = it
		}
	}
	return first
}

// grantSlots lets waiting items go in name order, and then the follower's. It looks at none once the slots are taken.
func grantSlots(all rollouts, f *facts, now time.Time) {
	slots, guard := all.slots(), newGuard(all, f)
	for it := slots.next(all, nil); it != nil; it = slots.next(all, it) {
		if it.Step != AwaitingSlot || it.inTheWay() != nil {
			continue
		}
		if it.of.Spec.Action.takesOut() {
			if it.heldBack = guard.blocker(it); it.heldBack.blocks() {
				continue
			}
		}
		takeSlot(it, f, now)
		all.takeOver(it)
		if slots.add(it); it.of.Spec.Action.takesOut() {
			guard.admit(it)
		}
	}
	sharedInUse := inUse(slots.shared, slots.largest)
	for _, r := range all {
		if r.waitingForSlot, r.sharedInUse = "", sharedInUse; r.State == Running && !r.Follows {
			r.waitingForSlot = slots.whyFull(r)
		}
	}
	grantFollowSlots(all.followRollout(), slots, f, now)
}

const namedHolders = 10

func inUse(holders []*item, budget int) string {
	text := fmt.Sprintf("%d of %d slots in use", len(holders), budget)
	var names []string
	for _, it := range holders[:min(len(holders), namedHolders)] {
		names = append(names, it.Name)
	}
	if len(names) > 0 {
		text += ", held by " + strings.Join(texts.Set(names), ", ")
	}
	if len(holders) > namedHolders {
		text += fmt.Sprintf(" and %d more", len(holders)-namedHolders)
	}
	return text
}

var firstStep = map[Action]Step{
	Add: Posting, Maintain: Draining, Drain: Draining, Restore: Resolving, Repair: Moving, Rebalance: Moving,
}

func takeSlot(it *item, f *facts, now time.Time) {
	it.TakenAt, it.GivesReason = now, true
	for _, name := range slices.Backward(it.Hosts) {
		host := f.host(name)
		if it.Node = cmp.Or(host.node, name); host.enabled {
			it.WasEnabled = append(it.WasEnabled, name)
		}
		if host.hasPools {
			it.HadPools = append(it.HadPools, name)
		}
		it.Volumes = append(it.Volumes, f.volumesOn[name]...)
	}
	it.of.tookCopy.add(it, it.Volumes...)
	for _, group := range f.groupsOf(it.Hosts) {
		it.Groups = append(it.Groups, group.Name)
	}
	it.enter(firstStep[it.of.Spec.Action], now, "took a slot")
}

// grantJoin lets one host at a time join, across all rollouts.
func grantJoin(all rollouts, now time.Time) {
	var joining, next *item
	for _, it := range all.inWork() {
		if it.Step == Joining {
			joining = it
		}
	}
	for _, r := range all {
		if it := r.toJoin.after(nil); it != nil && r.State == Running && (next == nil || byName(it, next) < 0) {
			next = it
		}
	}
	if joining == nil && next != nil {
		joining = next
		next.enter(Joining, now, "has its turn to join")
	}
	for _, r := range all {
		r.joining = joining
	}
}

// waitsFor says what an item waits for now, or is empty.
func (it *item) waitsFor() string {
	switch other := it.inTheWay(); {
	case other != nil && it.Step == AwaitingSlot:
		return "waits for the move of " + other.Name
	case it.Step == AwaitingSlot && it.heldBack.blocks():
		return cmp.Or(it.of.waitingForSlot, it.heldBack.String()+"; "+it.of.sharedInUse)
	case it.Step.notBegun():
		return cmp.Or(it.of.waitingForSlot, it.waiting)
	case it.Step == AwaitingJoin && it.of.joining != nil:
		return it.of.joining.Name + " is joining"
	}
	return it.waiting
}
