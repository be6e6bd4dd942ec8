package rollout

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/report/locality"
)

// FollowActor is who creates the repair in which volumes follow their servers.
const FollowActor = "locality.on_attach"

// followTask is the work of an item of that repair. The item has the volume's id as its name.
type followTask struct {
	At     placement `json:"at"`
	SizeGB float64   `json:"size_gb"`
	// EarlierMoves is how many of the item's moves are from the times that it was queued before.
	EarlierMoves int `json:"earlier_moves,omitempty"`
	// Counted says that the volume's history has the item's end.
	Counted bool `json:"counted,omitempty"`
}

func (all rollouts) followItems() iter.Seq[*item] {
	return slices.DeleteFunc(slices.Clone(all), func(r *rollout) bool { return !r.Follows }).approvedItems()
}

// followRollout returns the follower's open repair, or nil. It has one at a time, which it adds to.
func (all rollouts) followRollout() *rollout {
	if at := slices.IndexFunc(all, func(r *rollout) bool { return r.Follows && r.State.active() }); at >= 0 {
		return all[at]
	}
	return nil
}

// closed gives a verdict if the follower's repair, which may be nil, takes no more volumes.
func (r *rollout) closed() locality.Verdict {
	if r != nil && (r.Ending != "" || len(r.items) >= MaxNames) {
		return verdictf(StatusBusy, "waiting for rollout %s to end", r.ID)
	}
	return locality.Verdict{}
}

// enqueue takes a volume that is neither queued nor moving. The caller holds the journal's lock.
func (t *leader) enqueue(at placement, sizeGB float64, now time.Time) locality.Verdict {
	r := t.all.followRollout()
	if verdict := r.closed(); verdict.Status != "" {
		return verdict
	}
	if r == nil {
		spec := Spec{Action: Repair, Approved: true, Budget: new(t.FollowPolicy().Budget), MaxFailures: new(MaxNames)}
		r = newRollout(uuid.Must(uuid.NewV7()).String(), spec, nil, now)
		r.Follows, r.CreatedBy, r.ApprovedBy = true, FollowActor, FollowActor
		t.all = append(t.all, r)
		t.Log.Info("rollout command", "rollout", r.ID, "command", "start", "by", FollowActor)
	}
	it := &item{Name: at.Volume, of: r}
	if earlier, found := slices.BinarySearchFunc(r.items, it, byName); found {
		it = r.items[earlier]
	} else {
		r.add(it)
	}
	for i := range it.Moves { // One that was given up is over by now, or the volume would be busy.
		it.Moves[i].Pending = false
	}
	it.Follow, it.Error = &followTask{At: at, SizeGB: sizeGB, EarlierMoves: len(it.Moves)}, ""
	it.enter(AwaitingSlot, now, "is on %s, and its server %s on %s", at.Pool, at.Server, at.Host)
	t.wakeUp()
	return it.verdict()
}

func (it *item) verdict() locality.Verdict {
	status := StatusMoving
	if it.Step.notBegun() {
		status = StatusQueued
	}
	return verdictf(status, "in rollout %s: %s", it.of.ID, it.status(it.Name, false).Event)
}

// moving lists the items of the follower's repair, which may be nil, that have a slot, and adds up their volumes.
func (r *rollout) moving() (items []*item, gb float64) {
	if r == nil {
		return nil, 0
	}
	for _, it := range r.inWork {
		gb += it.Follow.SizeGB
	}
	return r.inWork, gb
}

// grantFollowSlots lets queued volumes go in the order in which they came, one of a server at a time.
func grantFollowSlots(r *rollout, slots *slots, f *facts, now time.Time) {
	if r == nil || r.State != Running {
		return
	}
	queue := slices.Clone(r.notBegun)
	slices.SortStableFunc(queue, func(a, b *item) int { return a.Since.Compare(b.Since) })
	var full string
	for _, it := range queue {
		if full == "" {
			full = slots.whyFull(r)
		}
		switch moving, gb := r.moving(); {
		case full != "":
		case slices.ContainsFunc(moving, func(other *item) bool { return other.Follow.At.Server == it.Follow.At.Server }):
			it.waiting = "another volume of its server is moving"
			continue
		// One that a lowered cap no longer allows at all goes alone, and its worker turns it down.
		case gb > 0 && gb+it.Follow.SizeGB > f.maxMovingGB:
			full = fmt.Sprintf("%s are moving, and locality.max_moving_gb is %v", hoststate.GB(gb), f.maxMovingGB)
		default:
			takeSlot(it, f, now)
			slots.add(it)
		}
		it.waiting = full
	}
}
