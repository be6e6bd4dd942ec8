package rollout

import (
	"context"
	"fmt"
	"slices"
)

// CheckIndexes fails if an index lacks what a walk over the items finds, or has too much where that would matter.
func (e *Engine) CheckIndexes() error {
	t := e.current.Load()
	if t == nil {
		return nil
	}
	if err := t.acquire(context.Background()); err != nil {
		return err
	}
	defer t.release()
	for _, r := range t.all {
		if index := r.staleIndex(); index != "" {
			return fmt.Errorf("%s is out of date in rollout %s: %+v", index, r.ID, r.status(true))
		}
	}
	return nil
}

func (r *rollout) staleIndex() string {
	in := func(steps func(Step) bool) itemList {
		return slices.DeleteFunc(slices.Clone(r.items), func(it *item) bool { return !steps(it.Step) })
	}
	switch {
	case !slices.IsSortedFunc(r.items, byName):
		return "items"
	case !slices.Equal(r.notBegun, in(Step.notBegun)):
		return "notBegun"
	case !slices.Equal(r.inWork, in(Step.works)):
		return "inWork"
	case !slices.Equal(r.toJoin, in(func(s Step) bool { return s == AwaitingJoin })):
		return "toJoin"
	}
	inStep := map[Step]int{}
	for _, it := range r.items {
		inStep[it.Step]++
	}
	for _, it := range r.items {
		if r.inStep[it.Step] != inStep[it.Step] {
			return "inStep"
		} else if index := it.staleIndex(); index != "" {
			return index + ", for " + it.Name + ","
		}
	}
	return ""
}

func (it *item) staleIndex() string {
	r := it.of
	lacks := func(l lists, keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return key != "" && !slices.Contains(l[key], it) })
	}
	unlisted := func(m Move) bool { return lacks(r.movers, m.Homes...) || lacks(r.movers, m.Group) }
	switch {
	case it.dirty != slices.Contains(r.unsaved, it):
		return "unsaved"
	case it.Step == AwaitingSlot && !r.Follows && it.began().Before(r.waitingSince):
		return "waitingSince"
	case slices.ContainsFunc(it.Hosts, func(host string) bool { return r.itemOf[host] != it }):
		return "itemOf"
	case slices.ContainsFunc(it.Hosts, func(host string) bool { return r.waitingHosts.Has(host) != it.Step.notBegun() }):
		return "waitingHosts"
	case lacks(r.tookCopy, it.Volumes...):
		return "tookCopy"
	case slices.ContainsFunc(it.Moves, unlisted):
		return "movers"
	case !it.Step.works() && slices.ContainsFunc(it.Stopped, func(s Ref) bool { return lacks(r.leftStopped, s.ID) }):
		return "leftStopped"
	}
	return ""
}
