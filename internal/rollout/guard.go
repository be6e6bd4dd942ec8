package rollout

import (
	"cmp"
	"fmt"
	"slices"
)

// guard keeps quorum groups and volumes alive while slots are handed out.
type guard struct {
	*facts
	// busy maps each host that is in a slot to its item.
	busy map[string]*item
	// groupHolder names, by group, a member that is in a slot.
	groupHolder map[string]string
	// disturbed names, by volume, a holder that a running rollout has taken out.
	disturbed map[string]string
	// adding holds the hosts that are yet to be added, and broken those whose
	// maintenance failed after its hook began.
	adding, broken map[string]bool
}

func newGuard(all rollouts, f *facts) *guard {
	g := &guard{
		facts: f, busy: map[string]*item{}, groupHolder: map[string]string{}, disturbed: map[string]string{},
		adding: map[string]bool{}, broken: map[string]bool{},
	}
	for it := range all.items(Unapproved, Running, Paused, Succeeded, Failed, Cancelled) {
		g.admit(it)
		for _, host := range it.Hosts {
			if it.Step == StepSucceeded && it.of.Spec.Action != Drain { // Rollouts are oldest first, so this overrides a failure.
				g.adding[host], g.broken[host] = false, false
			} else if it.of.Spec.Action == Add {
				g.adding[host] = true
			} else if it.Step == StepFailed && len(it.Hooks) > 0 {
				g.broken[host] = true
			}
		}
	}
	return g
}

func (g *guard) admit(it *item) {
	for _, volume := range it.Volumes {
		g.disturbed[volume] = it.Name
	}
	if !it.Step.holdsSlot() {
		return
	}
	for _, host := range it.Hosts {
		g.busy[host] = it
	}
	for _, group := range it.Groups {
		g.groupHolder[group] = it.Name
	}
}

// blocker says why an item may not go now, or is empty.
func (g *guard) blocker(it *item) string { return cmp.Or(g.forQuorum(it), g.forVolumes(it)) }

func (g *guard) forQuorum(it *item) string {
	for _, group := range g.groups {
		if common(it.Hosts, group.Members) == nil {
			continue
		}
		holder := g.groupHolder[group.Name]
		for _, member := range group.Members {
			if g.busy[member] != nil {
				holder = member
			}
		}
		if holder != "" {
			return fmt.Sprintf("%s, of the quorum group %s, has a slot", holder, group.Name)
		}
		if why := g.downMember(it, group); why != "" {
			return why
		}
		for _, notReady := range group.NotReady {
			if !slices.Contains(it.Hosts, notReady.Host) {
				return fmt.Sprintf("%s, of the quorum group %s, is not ready", notReady.Name, group.Name)
			}
		}
	}
	return ""
}

// downMember names a member of one of an item's groups that is down, if there is one.
func (g *guard) downMember(it *item, groups ...Group) string {
	for _, group := range groups {
		for _, member := range group.Members {
			if !slices.Contains(it.Hosts, member) && g.down(member, it.of.Spec.Action) &&
				common(it.Hosts, group.Members) != nil {
				return fmt.Sprintf("%s, of the quorum group %s, is down", member, group.Name)
			}
		}
	}
	return ""
}

// down reports whether a member that was in service is missing now. One that is
// both down and disabled may be broken or new, and maintenance assumes the worse.
func (g *guard) down(member string, action Action) bool {
	host := g.hosts[member]
	switch {
	case g.broken[member]:
		return !host.inService() && host.known
	case !host.known || host.up:
		return false
	}
	return host.enabled || action != Add && !g.adding[member]
}

// forVolumes holds back a host that has a volume's last healthy copy because a
// rollout has taken another. A copy that was the only one anyway is for the drain to judge.
func (g *guard) forVolumes(it *item) string {
	for _, host := range it.Hosts {
		for _, volume := range g.volumesOn[host] {
			other, spare := g.disturbed[volume], false
			for _, holder := range g.holders[volume] {
				if g.busy[holder] != nil {
					other = holder
				} else if !slices.Contains(it.Hosts, holder) && g.healthy(holder) {
					spare = true
				}
			}
			if other != "" && !spare {
				return fmt.Sprintf("holds the last healthy copy of volume %s while that on %s is out", volume, other)
			}
		}
	}
	return ""
}

func (g *guard) healthy(name string) bool {
	host := g.hosts[name]
	return host.up && (host.enabled || !g.broken[name])
}
