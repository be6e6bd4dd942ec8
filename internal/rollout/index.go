package rollout

import "slices"

// index lists the items of a rollout that each move and each save look for, so that
// their cost does not grow with the rollout's size. It is not stored.
type index struct {
	// unsaved has the items that have changed since they were last stored.
	unsaved []*item
	// inWork has the items whose step needs a worker.
	inWork []*item
	// waitingHosts has the hosts that have not had their turn, or is nil if it must be made anew.
	// Choosers read it without the lock, so it is replaced and never changed.
	waitingHosts []string
}

// add takes a new or a stored item.
func (r *rollout) add(it *item) {
	it.of, r.items, r.waitingHosts = r, append(r.items, it), nil
	if it.Step.works() {
		r.inWork = append(r.inWork, it)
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
	if step.works() && !it.Step.works() {
		r.inWork = append(r.inWork, it)
	} else if !step.works() && it.Step.works() {
		r.inWork = slices.DeleteFunc(r.inWork, func(other *item) bool { return other == it })
	}
	if step.notBegun() != it.Step.notBegun() {
		r.waitingHosts = nil
	}
	it.Step = step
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

// closedHosts lists the hosts that must be given no server.
func (all rollouts) closedHosts() (hosts []string) {
	for _, it := range all.inWork() {
		if it.Step.closed() {
			hosts = append(hosts, it.Hosts...)
		}
	}
	return hosts
}

// waitingHosts lists the hosts of active rollouts that have not had their turn. The caller must not change the list.
func (all rollouts) waitingHosts() (hosts []string) {
	for _, r := range all {
		if !r.State.active() {
			continue
		}
		if r.waitingHosts == nil {
			r.waitingHosts = make([]string, 0, len(r.items))
			for _, it := range r.items {
				if it.Step.notBegun() {
					r.waitingHosts = append(r.waitingHosts, it.Hosts...)
				}
			}
		}
		if hosts == nil {
			hosts = r.waitingHosts
		} else {
			hosts = slices.Concat(hosts, r.waitingHosts)
		}
	}
	return hosts
}
