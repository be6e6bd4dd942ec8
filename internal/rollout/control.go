package rollout

import (
	"context"
	"time"

	"github.com/berth/berth/internal/scheduler"
)

type actorKey struct{}

// WithActor names who gives the commands that are made with the context, for the record.
func WithActor(ctx context.Context, who string) context.Context {
	return context.WithValue(ctx, actorKey{}, who)
}

func actorOf(ctx context.Context) string {
	who, _ := ctx.Value(actorKey{}).(string)
	return who
}

// command applies an operator's command to a rollout that has not ended.
func (e *Engine) command(
	ctx context.Context, id, name string, edit func(r *rollout, now time.Time) error,
) (Status, error) {
	return e.change(ctx, id, func(t *leader, r *rollout) error {
		if r.State.Ended() {
			return refuse(scheduler.Conflict, "rollout %s has ended: it is %s", id, r.State)
		}
		if err := edit(r, time.Now().UTC()); err != nil {
			return err
		}
		r.dirty = true
		t.Log.Info("rollout command", "rollout", id, "command", name, "by", actorOf(ctx))
		t.wakeUp()
		return nil
	})
}

// Approve lets a rollout begin. It does not resume one.
func (e *Engine) Approve(ctx context.Context, id string) (Status, error) {
	return e.command(ctx, id, "approve", func(r *rollout, _ time.Time) error {
		if r.State == Unapproved {
			r.State, r.ApprovedBy = Running, actorOf(ctx)
		}
		return nil
	})
}

// SetBudget takes no slot away: under a lower budget none is given until enough are free.
func (e *Engine) SetBudget(ctx context.Context, id string, budget int) (Status, error) {
	if err := checkCount("budget", &budget); err != nil {
		return Status{}, err
	}
	return e.command(ctx, id, "set-budget", func(r *rollout, _ time.Time) error {
		r.Budget = budget
		return nil
	})
}

// Pause lets the hooks and moves that are under way finish, and begins nothing. Slots stay taken.
func (e *Engine) Pause(ctx context.Context, id string) (Status, error) {
	return e.command(ctx, id, "pause", func(r *rollout, _ time.Time) error {
		if r.State == Running {
			r.State, r.PausedBy = Paused, actorOf(ctx)
		}
		return r.checkApproved()
	})
}

// Resume goes on with a paused rollout.
func (e *Engine) Resume(ctx context.Context, id string) (Status, error) {
	return e.command(ctx, id, "resume", func(r *rollout, now time.Time) error {
		if r.State == Paused {
			r.State, r.ResumedAt, r.ResumedBy, r.Imported = Running, now, actorOf(ctx), false
		}
		return r.checkApproved()
	})
}

func (r *rollout) checkApproved() error {
	if r.State == Unapproved {
		return refuse(scheduler.Conflict, "rollout %s is not approved, so it has not begun", r.ID)
	}
	return nil
}

// Cancel begins no more hosts and puts back those that are draining. A host whose hook has
// begun goes on to its end. An imported rollout that was never resumed ends at once, and touches nothing.
func (e *Engine) Cancel(ctx context.Context, id string) (Status, error) {
	return e.command(ctx, id, "cancel", func(r *rollout, now time.Time) error {
		if r.Ending != Cancelled {
			r.Ending, r.CancelledBy = Cancelled, actorOf(ctx)
		}
		if r.State == Paused {
			r.State, r.ResumedAt = Running, now
		}
		for _, it := range r.items {
			if r.Imported && !it.Step.notBegun() && !it.Step.Ended() {
				it.leaveOut(StepCancelled, now, "is left as it is: the rollout was imported, and then cancelled")
			}
		}
		endIfDue(r, now)
		return nil
	})
}
