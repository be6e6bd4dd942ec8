package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/support/texts"
)

// advance makes every decision that needs no work: checks, deadlines, slots,
// turns to join, and endings. It reads nothing but its arguments. With no
// facts, when the cloud cannot be read, nothing new begins.
func advance(all rollouts, f *facts, now time.Time) {
	for _, r := range all {
		if r.State != Running {
			continue
		}
		for _, it := range r.items {
			if f != nil && r.Ending == "" && f.covers[r.ID] {
				check(it, f, now)
			}
			if it.Step == AwaitingSlot && !r.Follows && now.Sub(it.began()) >= r.Spec.slotTimeout() {
				it.fail(now,
					strings.TrimSuffix(fmt.Sprintf("no slot within %s: %s", r.Spec.slotTimeout(), it.waiting), ": "))
			}
		}
		windDown(r, now)
	}
	if f != nil && !f.coversEnded(all) {
		grantSlots(all, f, now)
	}
	grantJoin(all, now)
}

// windDown stops a rollout that has failed too often, and ends one with nothing left to do.
func windDown(r *rollout, now time.Time) {
	failures := r.count((*item).failing)
	if r.Ending == "" && failures >= *r.Spec.MaxFailures {
		r.Ending, r.dirty = Failed, true
	}
	for _, it := range r.items {
		if r.Ending == Cancelled && it.Step.notBegun() {
			it.enter(StepCancelled, now, "not begun: the rollout was cancelled")
		} else if r.Ending == Failed && it.Step.notBegun() {
			it.enter(StepCancelled, now, "not begun: the rollout reached max_failures (%d)", *r.Spec.MaxFailures)
		}
	}
	if r.count(func(it *item) bool { return !it.Step.Ended() }) > 0 {
		return
	}
	r.State, r.EndedAt, r.dirty = Succeeded, now, true
	if r.Ending != "" {
		r.State = r.Ending
	} else if failures > 0 {
		r.State = Failed
	}
	for _, it := range r.items {
		if it.Volumes != nil {
			it.Volumes = nil
			it.markDirty()
		}
	}
}

func check(it *item, f *facts, now time.Time) {
	if it.Step != CheckingHost {
		return
	}
	if it.of.Spec.Action == Repair {
		it.enter(AwaitingSlot, now, "is away from its data")
		return
	}
	if why := f.unknownHost(&it.of.Spec, it.Hosts); why != "" {
		it.fail(now, why)
		return
	}
	if it.of.Spec.Action == Add && !slices.ContainsFunc(it.Hosts, func(host string) bool {
		return !f.hosts[host].inService()
	}) {
		it.enter(StepSucceeded, now, "is in service already, so nothing was run")
		return
	}
	it.enter(CheckingConfig, now, "the host passed its checks")
	if why := misconfigured(it, f); why != "" {
		it.fail(now, why)
		return
	}
	it.enter(AwaitingSlot, now, "the configuration passed its checks")
}

func misconfigured(it *item, f *facts) string {
	spec := &it.of.Spec
	switch {
	case !spec.Action.runsHook():
		return ""
	case !f.hook:
		return "rollout.hook is not set in Berth's configuration"
	case spec.Join && !f.joinHook:
		return "rollout.join_hook is not set in Berth's configuration"
	}
	for _, host := range slices.Concat(spec.Machines[it.Name], f.machines[it.Name]) {
		if f.hosts[host].enabled && (spec.Action == Add || !slices.Contains(it.Hosts, host)) {
			return fmt.Sprintf("%s is enabled and on the same machine, so the hook would take it down with its servers",
				host)
		}
	}
	for _, g := range f.groups {
		if both := common(g.Members, it.Hosts); len(both) > 1 {
			return fmt.Sprintf("%s and %s are on one machine, and both in the quorum group %s", both[0], both[1], g.Name)
		}
	}
	return ""
}

// grantSlots lets waiting items go in name order. Only its own budget binds a rollout
// that takes no host out of service, but the follower's shares the hosts' slots, and goes after them.
func grantSlots(all rollouts, f *facts, now time.Time) {
	var waiting, shared []*item
	own, largest := map[*rollout][]*item{}, 0
	for it := range all.active() {
		isHost := it.of.Spec.Action.takesOut()
		if isHost {
			largest = max(largest, it.of.Budget)
		}
		if it.Step == AwaitingSlot && it.of.State == Running && !it.of.Follows {
			waiting = append(waiting, it)
		} else if it.Step.holdsSlot() {
			own[it.of] = append(own[it.of], it)
			if isHost || it.of.Follows {
				shared = append(shared, it)
			}
		}
	}
	slices.SortFunc(waiting, byName)
	guard, inTheWay := newGuard(all, f), all.movesInTheWay()
	for _, it := range waiting {
		isHost := it.of.Spec.Action.takesOut()
		if len(own[it.of]) >= it.of.Budget || inTheWay[it] != nil ||
			isHost && (len(shared) >= largest || guard.blocker(it) != "") {
			continue
		}
		takeSlot(it, f, now)
		all.handOver(it)
		own[it.of] = append(own[it.of], it)
		if isHost {
			shared = append(shared, it)
			guard.admit(it)
		}
	}
	ownInUse, sharedInUse := map[*rollout]string{}, inUse(shared, largest)
	for r, holders := range own {
		ownInUse[r] = inUse(holders, r.Budget)
	}
	for _, it := range waiting {
		switch {
		case it.Step != AwaitingSlot:
		case inTheWay[it] != nil:
			it.waiting = "waits for the move of " + inTheWay[it].Name
		case len(own[it.of]) >= it.of.Budget:
			it.waiting = ownInUse[it.of]
		case len(shared) >= largest:
			it.waiting = sharedInUse
		default:
			it.waiting = guard.blocker(it) + "; " + sharedInUse
		}
	}
	grantFollowSlots(all.followRollout(), shared, largest, f, now)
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
	for _, host := range slices.Backward(it.Hosts) {
		if it.Node = f.hosts[host].node; it.Node == "" {
			it.Node = host
		}
		if f.hosts[host].enabled {
			it.WasEnabled = append(it.WasEnabled, host)
		}
		if f.hosts[host].hasPools {
			it.HadPools = append(it.HadPools, host)
		}
		it.Volumes = append(it.Volumes, f.volumesOn[host]...)
	}
	for _, g := range f.groups {
		if common(g.Members, it.Hosts) != nil {
			it.Groups = append(it.Groups, g.Name)
		}
	}
	it.enter(firstStep[it.of.Spec.Action], now, "took a slot")
}

// grantJoin lets one host at a time join, across all rollouts.
func grantJoin(all rollouts, now time.Time) {
	var joining *item
	var waiting []*item
	for it := range all.active() {
		if it.Step == Joining {
			joining = it
		} else if it.Step == AwaitingJoin && it.of.State == Running {
			waiting = append(waiting, it)
		}
	}
	slices.SortFunc(waiting, byName)
	for _, it := range waiting {
		if joining == nil {
			joining = it
			it.enter(Joining, now, "has its turn to join")
		} else {
			it.waiting = joining.Name + " is joining"
		}
	}
}

// common returns those of a that are in b.
func common(a, b []string) (both []string) {
	for _, name := range a {
		if slices.Contains(b, name) {
			both = append(both, name)
		}
	}
	return both
}
