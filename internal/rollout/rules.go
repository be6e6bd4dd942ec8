package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// advance makes every decision that needs no work: checks, deadlines, slots,
// turns to join, and endings. It reads nothing but its arguments. With no
// facts, when the cloud cannot be read, nothing new begins. With facts, it runs within their view.
func advance(all rollouts, f *facts, now time.Time) {
	for _, r := range all {
		if r.State != Running {
			continue
		}
		if f != nil && r.Ending == "" && f.covers[r.ID] != nil && r.inStep[CheckingHost] > 0 {
			for _, it := range slices.Clone(r.notBegun) {
				check(it, f, now)
			}
		}
		failOverdue(r, now)
		endIfDue(r, now)
	}
	if f != nil && !f.coversEnded(all) {
		grantSlots(all, f, now)
	}
	grantJoin(all, now)
}

// failOverdue fails the items that have waited too long for a slot.
func failOverdue(r *rollout, now time.Time) {
	limit := r.Spec.slotTimeout()
	if r.Follows || now.Sub(r.waitingSince) < limit {
		return
	}
	r.waitingSince = now
	for _, it := range slices.Clone(r.notBegun) {
		switch {
		case it.Step != AwaitingSlot:
		case now.Sub(it.began()) >= limit:
			it.fail(now, strings.TrimSuffix(fmt.Sprintf("no slot within %s: %s", limit, it.waitsFor()), ": "))
		case it.began().Before(r.waitingSince):
			r.waitingSince = it.began()
		}
	}
}

// endIfDue stops a rollout that has failed too often, and ends one with nothing left to do.
func endIfDue(r *rollout, now time.Time) {
	failures := r.failures()
	if r.Ending == "" && failures >= *r.Spec.MaxFailures {
		r.Ending, r.dirty = Failed, true
	}
	for r.Ending != "" && len(r.notBegun) > 0 {
		if it := r.notBegun[0]; r.Ending == Cancelled {
			it.enter(StepCancelled, now, "not begun: the rollout was cancelled")
		} else {
			it.enter(StepCancelled, now, "not begun: the rollout reached max_failures (%d)", *r.Spec.MaxFailures)
		}
	}
	if len(r.notBegun)+len(r.inWork)+len(r.toJoin) > 0 {
		return
	}
	r.State, r.EndedAt, r.dirty, r.tookCopy = Succeeded, now, true, nil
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
		return !f.host(host).inService()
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
		if f.host(host).enabled && (spec.Action == Add || !slices.Contains(it.Hosts, host)) {
			return fmt.Sprintf("%s is enabled and on the same machine, so the hook would take it down with its servers",
				host)
		}
	}
	for _, g := range f.groupsOf(it.Hosts) {
		if both := common(g.Members, it.Hosts); len(both) > 1 {
			return fmt.Sprintf("%s and %s are on one machine, and both in the quorum group %s", both[0], both[1], g.Name)
		}
	}
	return ""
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
