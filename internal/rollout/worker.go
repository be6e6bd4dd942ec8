package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/wait"
)

// worker does the steps of one item. Only it changes the item meanwhile, so it
// reads that without the lock. Every step can be begun again after a restart.
type worker struct {
	*leader
	it *item
	// began is when the step's time limit began to run.
	began time.Time
	// moving counts the moves that are under way, each of which reports to moved.
	moving int
	moved  chan outcome
	// waitingSince is kept by stalled.
	waitingSince map[string]time.Time
}

func newWorker(t *leader, it *item) *worker {
	return &worker{leader: t, it: it, moved: make(chan outcome), waitingSince: map[string]time.Time{}}
}

func (w *worker) run(ctx context.Context) {
	steps := map[Step]func(context.Context){
		Draining: w.drain, Posting: w.post, Resolving: w.resolve, Returning: w.bringBack, Joining: w.join,
		Moving: w.move,
	}
	for {
		var step Step
		var event string
		var done bool
		stored := w.record(ctx, func(time.Time) {
			step, event, w.began = w.it.Step, w.it.Events[len(w.it.Events)-1].Message, w.it.began()
			if done = !step.works() || w.it.of.State == Paused; done {
				delete(w.working, w.it)
			}
		})
		if !stored {
			return
		}
		w.Log.Info("rollout step", "rollout", w.it.of.ID, "name", w.it.Name, "step", step, "event", event)
		if w.wakeUp(); done {
			return
		}
		steps[step](ctx)
	}
}

// move is the one step of a repair, a rebalance, or a volume that follows its server.
func (w *worker) move(ctx context.Context) {
	it, attempt := w.it, w.repair
	if it.Planned != nil {
		attempt = w.rebalance
	} else if it.Follow != nil {
		attempt = w.follow
	}
	var result string
	err := w.retry(ctx, w.MoveTimeout, func(ctx context.Context) (err error) {
		result, err = attempt(ctx)
		return err
	})
	w.conclude(ctx, err, func(now time.Time) {
		switch {
		case errors.Is(err, errCancelled):
			it.enter(StepCancelled, now, "not moved: %v", err)
		case err != nil:
			it.fail(now, err.Error())
		default:
			it.enter(StepSucceeded, now, "%s", result)
		}
		if it.Planned != nil {
			w.countRebalanced(it.Step)
		}
	})
}

// record makes a change and stores it, however long the store takes. It reports
// false if ctx ended first, and after that makes no change.
func (w *worker) record(ctx context.Context, change func(now time.Time)) bool {
	for ctx.Err() == nil {
		err := w.update(ctx, func() {
			if change != nil {
				change(time.Now().UTC())
			}
			change = nil
		})
		if err == nil {
			return true
		}
		wait.Sleep(ctx, w.Poll)
	}
	return false
}

func (w *worker) note(ctx context.Context, format string, args ...any) {
	w.record(ctx, func(now time.Time) { w.it.note(now, format, args...) })
}

// These end a step early. A paused step is begun again when its rollout is resumed.
const (
	errCancelled = Refusal("the rollout was cancelled")
	errPaused    = Refusal("the rollout is paused")
)

// halted returns errPaused, or errCancelled unless the item is past the point where it can be put back.
func (w *worker) halted(ctx context.Context) error {
	var halt error
	err := w.update(ctx, func() {
		if r := w.it.of; r.State == Paused {
			halt = errPaused
		} else if r.Ending == Cancelled && w.it.canCancel() {
			halt = errCancelled
		}
	})
	return cmp.Or(err, halt)
}

// canCancel reports whether an item that has a slot has begun no hook, or in a repair or a rebalance no move.
func (it *item) canCancel() bool {
	switch {
	case it.Follow != nil:
		return it.begun() == nil
	case it.Step == Moving:
		return len(it.Moves) == 0
	}
	return len(it.Hooks) == 0 && (it.Step == Draining || it.Step == Posting)
}

// retry repeats attempt until it succeeds or is refused, or the step has
// lasted limit. It tries at least once, since Berth may have been away that long.
func (w *worker) retry(ctx context.Context, limit time.Duration, attempt func(context.Context) error) error {
	const leastTime = time.Minute
	bounded, cancel := context.WithTimeout(ctx, max(time.Until(w.began.Add(limit)), min(limit, leastTime)))
	defer cancel()
	var cause error
	for {
		err := w.halted(bounded)
		if err == nil {
			err = attempt(bounded)
		}
		if err == nil || refused(err) {
			return err
		}
		if cause == nil || bounded.Err() == nil {
			cause = err
		}
		w.record(ctx, func(time.Time) { w.it.waiting = cause.Error() })
		if !wait.Sleep(bounded, w.Poll) {
			return fmt.Errorf("gave up after %s: %w", limit, cause)
		}
	}
}

// conclude records the end of a step, unless it has only been paused.
func (w *worker) conclude(ctx context.Context, err error, change func(now time.Time)) {
	if !errors.Is(err, errPaused) {
		w.record(ctx, change)
	}
}

func (w *worker) host(name string) (host hostFacts, _ error) {
	err := w.Scheduler.View(func(s *hoststate.Snapshot) { host = factsOf(s.Host(name)) })
	return host, err
}

// giveUp has the machine put back, unless a hook has touched it.
func (it *item) giveUp(now time.Time, cause error) {
	ending := StepFailed
	if errors.Is(cause, errCancelled) {
		ending = StepCancelled
	}
	if len(it.Hooks) > 0 {
		it.leaveOut(ending, now, cause.Error())
		return
	}
	it.Ending, it.Error = ending, cause.Error()
	it.enter(Returning, now, "is being put back: %v", cause)
}

// finish gives back the slot.
func (it *item) finish(now time.Time, state string) {
	switch {
	case it.Ending != "":
		it.enter(it.Ending, now, "%s", it.Error)
	case it.of.Spec.Join:
		it.enter(AwaitingJoin, now, "%s", state)
	default:
		it.enter(StepSucceeded, now, "%s", state)
	}
}
