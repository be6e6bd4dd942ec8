package rollout

import (
	"fmt"
	"slices"
)

// guard keeps quorum groups and volumes alive while slots are handed out.
type guard struct {
	*facts
	all rollouts
	// busy maps each host that is in a slot to its item.
	busy map[string]*item
	// groupHolder names, by group, a member that is in a slot.
	groupHolder map[string]string
	// downIn is kept by downMembers.
	downIn map[groupInAction][]string
}

type groupInAction struct {
	group  *Group
	action Action
}

func newGuard(all rollouts, f *facts) *guard {
	g := &guard{
		facts: f, all: all, busy: map[string]*item{}, groupHolder: map[string]string{},
		downIn: map[groupInAction][]string{},
	}
	for _, it := range all.inWork() {
		if it.Step.holdsSlot() {
			g.admit(it)
		}
	}
	return g
}

// admit counts an item that has a slot, in the groups that it had when it took that and in those that it has now.
func (g *guard) admit(it *item) {
	for _, group := range it.Groups {
		g.groupHolder[group] = it.Name
	}
	for _, host := range it.Hosts {
		g.busy[host] = it
		for _, group := range g.groupsOn[host] {
			g.groupHolder[group.Name] = host
		}
	}
}

// history tells whether a host is yet to be added, and whether its maintenance failed after its hook began.
func (g *guard) history(host string) (adding, broken bool) {
	for _, it := range g.all.itemsOf(host) {
		switch action := it.of.Spec.Action; {
		case it.Step == StepSucceeded && action != Drain: // This overrides an earlier failure.
			adding, broken = false, false
		case action == Add:
			adding = true
		case it.Step == StepFailed && len(it.Hooks) > 0:
			broken = true
		}
	}
	return adding, broken
}

// takenOut names a holder of a volume that an open rollout has taken out, or is empty.
func (g *guard) takenOut(volume string) (name string) {
	for _, r := range g.all {
		for _, it := range r.tookCopy[volume] {
			name = it.Name
		}
	}
	return name
}

// blocker is why an item may not go now, or is zero. Each pass finds one for every host that is
// held back, so it is put into words only on demand. Its format takes the two names.
type blocker struct{ format, first, second string }

func (b blocker) blocks() bool   { return b.format != "" }
func (b blocker) String() string { return fmt.Sprintf(b.format, b.first, b.second) }

func (g *guard) blocker(it *item) blocker {
	if why := g.forQuorum(it); why.blocks() {
		return why
	}
	return g.forVolumes(it)
}

func (g *guard) forQuorum(it *item) blocker {
	for _, group := range g.groupsOf(it.Hosts) {
		if holder := g.groupHolder[group.Name]; holder != "" {
			return blocker{"%s, of the quorum group %s, has a slot", holder, group.Name}
		}
		if why := g.downMember(it, group); why.blocks() {
			return why
		}
		for _, notReady := range group.NotReady {
			if !slices.Contains(it.Hosts, notReady.Host) {
				return blocker{"%s, of the quorum group %s, is not ready", notReady.Name, group.Name}
			}
		}
	}
	return blocker{}
}

// downMember names another member of some of an item's groups that is down, if there is one.
func (g *guard) downMember(it *item, groups ...*Group) blocker {
	for _, group := range groups {
		for _, member := range g.downMembers(group, it.of.Spec.Action) {
			if !slices.Contains(it.Hosts, member) {
				return blocker{"%s, of the quorum group %s, is down", member, group.Name}
			}
		}
	}
	return blocker{}
}

// downMembers looks at a group once, however many of its members wait, since claims wait for a guard's view to end.
func (g *guard) downMembers(group *Group, action Action) []string {
	key := groupInAction{group, action}
	down, known := g.downIn[key]
	if !known {
		for _, member := range group.Members {
			if g.down(member, action) {
				down = append(down, member)
			}
		}
		g.downIn[key] = down
	}
	return down
}

// down reports whether a member that was in service is missing now. One that is
// both down and disabled may be broken or new, and maintenance assumes the worse.
func (g *guard) down(member string, action Action) bool {
	host := g.host(member)
	if host.inService() {
		return false
	}
	adding, broken := g.history(member)
	switch {
	case broken:
		return host.known
	case !host.known || host.up:
		return false
	}
	return host.enabled || action != Add && !adding
}

// forVolumes holds back a host that has a volume's last healthy copy because a
// rollout has taken another. A copy that was the only one anyway is for the drain to judge.
func (g *guard) forVolumes(it *item) blocker {
	for _, host := range it.Hosts {
		for _, volume := range g.volumesOn[host] {
			other, spare := g.takenOut(volume), false
			for _, holder := range g.holders[volume] {
				if g.busy[holder] != nil {
					other = holder
				} else if !slices.Contains(it.Hosts, holder) && g.healthy(holder) {
					spare = true
				}
			}
			if other != "" && !spare {
				return blocker{"holds the last healthy copy of volume %s while that on %s is out", volume, other}
			}
		}
	}
	return blocker{}
}

func (g *guard) healthy(name string) bool {
	host := g.host(name)
	_, broken := g.history(name)
	return host.up && (host.enabled || !broken)
}
