package rollout

import (
	"slices"

	"github.com/berth/berth/internal/scheduler"
)

// index leads to the items of a rollout that a step looks for, so that the cost
// of a step does not grow with the rollout. It is not stored.
type index struct {
	// unsaved has the items that have changed since they were last stored.
	unsaved []*item
	// notBegun has the items that have not had a slot, inWork those whose step needs a worker,
	// and toJoin those that wait for their turn to join.
	notBegun, inWork, toJoin itemList
	inStep                   map[Step]int
	// waitingHosts has the hosts of notBegun. Choosers read it without the journal's lock.
	waitingHosts scheduler.HostSet

	// itemOf and setOf are by host.
	itemOf map[string]*item
	setOf  map[string]string
	// movers lists, by host or affinity group, the items that have moved a server with data there, or a member.
	movers lists
	// leftStopped lists, by server, the items that have ended without starting it.
	leftStopped lists
	// tookCopy lists, by replicated volume, the items that have taken one of its hosts out.
	tookCopy lists
	// movingFrom and movingTo list the items of a rebalance by host.
	movingFrom, movingTo lists
}

// itemList is in the order of byName.
type itemList []*item

func (l *itemList) add(it *item) {
	if at, found := slices.BinarySearchFunc(*l, it, byName); !found {
		*l = slices.Insert(*l, at, it)
	}
}

// remove shifts the items before it, since most leave from the front.
func (l *itemList) remove(it *item) {
	if at, found := slices.BinarySearchFunc(*l, it, byName); found {
		copy((*l)[1:], (*l)[:at])
		*l = (*l)[1:]
	}
}

// after returns the first item that sorts after another, which may be of any rollout, or nil for the very first.
func (l itemList) after(other *item) *item {
	at, found := 0, false
	if other != nil {
		at, found = slices.BinarySearchFunc(l, other, byName)
	}
	if found {
		at++
	}
	if at == len(l) {
		return nil
	}
	return l[at]
}

// lists has lists of one rollout's items by key. Its zero value is empty.
type lists map[string]itemList

func (l *lists) add(it *item, keys ...string) {
	for _, key := range keys {
		if *l == nil {
			*l = lists{}
		}
		list := (*l)[key]
		list.add(it)
		(*l)[key] = list
	}
}

// add takes a new or a stored item.
func (r *rollout) add(it *item) {
	if r.inStep == nil {
		r.inStep, r.itemOf, r.setOf = map[Step]int{}, map[string]*item{}, listOfEach(r.Spec.Sets)
	}
	it.of = r
	r.items.add(it)
	for _, host := range it.Hosts {
		r.itemOf[host] = it
	}
	for i := range it.Moves {
		it.indexMove(&it.Moves[i])
	}
	if it.Planned != nil {
		r.movingFrom.add(it, it.Planned.From)
		r.movingTo.add(it, it.Planned.To)
	}
	r.tookCopy.add(it, it.Volumes...)
	it.indexStep()
}

// addMove is for a move that Berth has chosen.
func (it *item) addMove(move Move) {
	it.Moves = append(it.Moves, move)
	it.indexMove(&move)
}

func (it *item) indexMove(move *Move) {
	if it.of.movers.add(it, move.Homes...); move.Group != "" {
		it.of.movers.add(it, move.Group)
	}
}

// markDirty has the item stored with the next save.
func (it *item) markDirty() {
	if !it.dirty {
		it.dirty, it.of.unsaved = true, append(it.of.unsaved, it)
	}
}

// setStep is the only way in which an item's step may change.
func (it *item) setStep(step Step) {
	r := it.of
	if list := r.listFor(it.Step); list != nil && list != r.listFor(step) {
		list.remove(it)
	}
	if it.Step.notBegun() && !step.notBegun() {
		r.waitingHosts.Remove(it.Hosts...)
	}
	r.inStep[it.Step]--
	it.Step = step
	it.indexStep()
}

func (it *item) indexStep() {
	r := it.of
	r.inStep[it.Step]++
	if list := r.listFor(it.Step); list != nil {
		list.add(it)
	}
	if it.Step.notBegun() {
		r.waitingHosts.Add(it.Hosts...)
	} else if !it.Step.works() {
		for _, server := range it.Stopped {
			r.leftStopped.add(it, server.ID)
		}
	}
}

// listFor is nil for a step that has ended.
func (r *rollout) listFor(step Step) *itemList {
	switch {
	case step.notBegun():
		return &r.notBegun
	case step.works():
		return &r.inWork
	case step == AwaitingJoin:
		return &r.toJoin
	}
	return nil
}

// slotHolders lists the items that have a slot.
func (r *rollout) slotHolders() []*item {
	return slices.DeleteFunc(slices.Clone(r.inWork), func(it *item) bool { return !it.Step.holdsSlot() })
}

// failures counts the items that have failed, or are being put back after a failure.
func (r *rollout) failures() int {
	n := r.inStep[StepFailed]
	for _, it := range r.inWork {
		if it.Ending == StepFailed {
			n++
		}
	}
	return n
}

// inWork lists the items of active rollouts whose step needs a worker.
func (all rollouts) inWork() (items []*item) {
	for _, r := range all {
		if r.State.active() {
			items = append(items, r.inWork...)
		}
	}
	return items
}

// itemsOf lists, oldest first, the items that have some hosts.
func (all rollouts) itemsOf(hosts ...string) (items []*item) {
	for _, r := range all {
		for _, host := range hosts {
			if it := r.itemOf[host]; it != nil && !slices.Contains(items, it) {
				items = append(items, it)
			}
		}
	}
	return items
}

// closedHosts lists the hosts that must be given no server.
func (all rollouts) closedHosts() (hosts []string) {
	for _, it := range all.inWork() {
		if it.Step.closed() {
			hosts = append(hosts, it.Hosts...)
		}
	}
	return hosts
}

// hostSets is the union of some sets.
type hostSets []*scheduler.HostSet

func (sets hostSets) has(host string) bool {
	return slices.ContainsFunc(sets, func(set *scheduler.HostSet) bool { return set.Has(host) })
}

// waitingHosts has the hosts of active rollouts that have not had their turn. It is nil if there are none.
func (all rollouts) waitingHosts() (sets hostSets) {
	for _, r := range all {
		if r.State.active() && r.waitingHosts.Len() > 0 {
			sets = append(sets, &r.waitingHosts)
		}
	}
	return sets
}
