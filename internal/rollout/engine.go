package rollout

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/hook"
	"github.com/berth/berth/internal/support/wait"
)

// Role names the work that one replica at a time does.
const Role = "rollouts"

// stagger parts the starts of hosts that get their slots together, so that
// their hooks too begin in name order.
const stagger = 40 * time.Millisecond

// Hook is the operator's code.
type Hook interface {
	Run(ctx context.Context, call hook.Call) (hook.Result, error)
	// Timeout is how long a call may last.
	Timeout() time.Duration
	// IsWebhook says that the work is done elsewhere, and may outlive the call.
	IsWebhook() bool
}

// Hooks are nil where they are not configured.
type Hooks struct{ Host, Join Hook }

// Engine runs rollouts. Its methods answer only while Run does, and their
// errors are [*scheduler.Error] where a caller should be told.
type Engine struct {
	Scheduler *scheduler.Scheduler
	Cloud     Cloud
	Attempts  *Attempts
	// Poll is the pause between looks at the cloud.
	Poll time.Duration
	// MoveTimeout bounds Draining, Returning and Moving; ResolveTimeout, Resolving.
	MoveTimeout, ResolveTimeout time.Duration

	// The next three are for an [Evictor]. StallTimeout bounds the wait for a pod or a copy that makes no progress.
	StallTimeout time.Duration
	// OwnPod is the one that this process runs in, if any.
	OwnPod string
	// StandsBy reports whether another pod has its [StandbyRole]. It is nil if the store is not shared.
	StandsBy func(ctx context.Context, pod string) (bool, error)

	// Locality returns the latest locality report, or nil.
	// With it and a [VolumeReader], volumes can follow their servers.
	Locality func() *locality.Report

	// CheckOutages, unless nil, takes the sets of hosts that would be out of service together.
	// It returns a warning, or "".
	CheckOutages func(ctx context.Context, outages [][]string) (string, error)

	Log *slog.Logger

	// These count the moves of rebalances.
	movesSucceeded, movesFailed atomic.Uint64

	policy  atomic.Pointer[FollowPolicy]
	hooks   atomic.Pointer[Hooks]
	current atomic.Pointer[leader]
	// relations is the latest that gatherFacts has made.
	relations atomic.Pointer[relations]
}

// SetHooks must be called before Run. Later calls change the hooks that have not begun.
func (e *Engine) SetHooks(hooks Hooks) { e.hooks.Store(&hooks) }

// leader is the engine for as long as this replica has the role.
type leader struct {
	*Engine
	*journal
	// volumes is nil unless the follower runs.
	volumes  VolumeReader
	follower *follower
	wake     chan struct{}
	// resign ends Run with a cause.
	resign context.CancelCauseFunc
	// planning lets one plan at a time hold its copy of the host state.
	planning chan struct{}
	// working holds the items that have a worker, under the journal's lock.
	working map[*item]bool
	// lastLaunch is when the latest hook was let begin.
	lastLaunch time.Time
	launching  sync.Mutex
}

// pace keeps the starts of hooks apart, however the store has bunched them.
func (t *leader) pace(ctx context.Context) {
	t.launching.Lock()
	pause := max(0, time.Until(t.lastLaunch.Add(stagger)))
	t.lastLaunch = time.Now().Add(pause)
	t.launching.Unlock()
	wait.Sleep(ctx, pause)
}

// Run resumes the stored rollouts, and carries them on until ctx ends, or until it hands them over.
func (e *Engine) Run(ctx context.Context, tables store.Tables) error {
	j, err := openJournal(ctx, tables, e.Log)
	if err != nil {
		return err
	}
	t := &leader{
		Engine: e, journal: j, wake: make(chan struct{}, 1), planning: make(chan struct{}, 1), working: map[*item]bool{},
	}
	ctx, t.resign = context.WithCancelCause(ctx)
	defer t.resign(nil)
	t.follower = newFollower(t, tables)
	e.current.Store(t)
	defer e.current.Store(nil)
	var workers sync.WaitGroup
	defer workers.Wait()
	if volumes, can := e.Cloud.(VolumeReader); can && e.Locality != nil {
		t.volumes = volumes
		workers.Go(func() { t.follower.run(ctx) })
	}
	for {
		for _, it := range t.decide(ctx) {
			workers.Go(func() { newWorker(t, it).run(ctx) })
			wait.Sleep(ctx, stagger)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-t.wake:
		case <-time.After(e.Poll):
		}
	}
}

func (t *leader) wakeUp() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// decide applies the rules once, and returns the items that need a worker.
func (t *leader) decide(ctx context.Context) (due []*item) {
	var specs map[string]*Spec
	var before int
	if t.update(ctx, func() { specs, before = t.all.specsNeedingFacts(), t.all.finishedTurns() }) != nil {
		return nil
	}
	var f *facts
	var readErr error
	if specs != nil {
		f, readErr = t.gatherFacts(ctx, specs)
	}
	err := t.update(ctx, func() {
		now := time.Now().UTC()
		// Facts from before a host finished, or a rollout came, could hide a danger.
		usable := specs != nil && readErr == nil && t.all.finishedTurns() == before && f.coversAll(t.all)
		if usable {
			readErr = f.view(t.Scheduler, func() { advance(t.all, f, now) })
		}
		if !usable || readErr != nil {
			advance(t.all, nil, now)
		} else if f.coversEnded(t.all) {
			t.wakeUp()
		}
		for _, r := range t.all {
			if r.State != Running {
				continue
			}
			if readErr != nil {
				r.waitingForSlot = "the cloud cannot be read: " + readErr.Error()
			}
			for _, it := range r.inWork {
				if !t.working[it] {
					due, t.working[it] = append(due, it), true
				}
			}
		}
		slices.SortFunc(due, func(a, b *item) int { return cmp.Or(a.TakenAt.Compare(b.TakenAt), byName(a, b)) })
	})
	if err != nil && ctx.Err() == nil {
		t.Log.Warn("rollouts cannot advance", "error", err)
	}
	return due // A worker's first act is to see its item stored.
}

// specsNeedingFacts returns the requests of the open rollouts, if any item needs facts.
func (all rollouts) specsNeedingFacts() map[string]*Spec {
	if slices.ContainsFunc(all, func(r *rollout) bool { return r.State == Running && len(r.notBegun) > 0 }) {
		return all.openSpecs()
	}
	return nil
}

func (all rollouts) openSpecs() map[string]*Spec {
	specs := map[string]*Spec{}
	for _, r := range all {
		if r.State.active() {
			specs[r.ID] = &r.Spec
		}
	}
	return specs
}

// finishedTurns counts the items that have had a slot and given it back.
func (all rollouts) finishedTurns() (n int) {
	for _, r := range all {
		if r.State.active() {
			n += len(r.items) - len(r.notBegun) - len(r.slotHolders())
		}
	}
	return n
}
