package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/hook"
	"github.com/berth/berth/internal/support/wait"
)

// worker does the steps of one item. Only it changes the item meanwhile, so it
// reads that without the lock. Every step can be begun again after a restart.
type worker struct {
	*leader
	it *item
}

func (w *worker) run(ctx context.Context) {
	steps := map[Step]func(context.Context){
		Draining: w.drain, Posting: w.post, Resolving: w.resolve, Returning: w.bringBack, Joining: w.join, Moving: w.repair,
	}
	for {
		var step Step
		var event string
		stored := w.record(ctx, func(time.Time) {
			if step, event = w.it.Step, w.it.Events[len(w.it.Events)-1].Message; !step.works() {
				delete(w.working, w.it)
			}
		})
		if !stored {
			return
		}
		w.Log.Info("rollout step", "rollout", w.it.of.ID, "name", w.it.Name, "step", step, "event", event)
		if w.wakeUp(); !step.works() {
			return
		}
		steps[step](ctx)
	}
}

// record makes a change and stores it, however long the store takes. It reports
// false if ctx ended first, and after that makes no change.
func (w *worker) record(ctx context.Context, change func(now time.Time)) bool {
	for ctx.Err() == nil {
		err := w.update(ctx, func() error {
			if change != nil {
				change(time.Now().UTC())
			}
			change = nil
			return nil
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

// errCancelled ends a drain whose rollout has been cancelled.
const errCancelled = Refusal("the rollout was cancelled")

// persist repeats attempt until it succeeds or is refused, or the step has
// lasted limit. It tries at least once, since Berth may have been away that long.
func (w *worker) persist(ctx context.Context, limit time.Duration, attempt func(context.Context) error) error {
	const leastTime = time.Minute
	bounded, cancel := context.WithTimeout(ctx, max(time.Until(w.it.Since.Add(limit)), min(limit, leastTime)))
	defer cancel()
	var cause error
	for {
		err := attempt(bounded)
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

func (w *worker) host(name string) (host hostFacts, _ error) {
	err := w.Scheduler.View(func(s *hoststate.Snapshot) { host = factsOf(s.Host(name)) })
	return host, err
}

// setEnabled succeeds once the host state too shows the hosts so.
func (w *worker) setEnabled(ctx context.Context, hosts []string, enabled bool) error {
	var lagging error
	for _, name := range hosts {
		if err := w.Cloud.SetEnabled(ctx, name, enabled); err != nil {
			return err
		}
		if host, err := w.host(name); err != nil {
			return err
		} else if host.enabled != enabled {
			lagging = fmt.Errorf("the cloud does not report %s as %s yet",
				name, map[bool]string{true: "enabled", false: "disabled"}[enabled])
		}
	}
	return lagging
}

func (w *worker) post(ctx context.Context) {
	w.runHooks(ctx, w.Hook, string(w.it.of.Spec.Action), Resolving)
}

func (w *worker) join(ctx context.Context) { w.runHooks(ctx, w.JoinHook, "join", StepSucceeded) }

// runHooks calls a hook for each host in turn, unless that call has finished before.
func (w *worker) runHooks(ctx context.Context, h Hook, action string, next Step) {
	it := w.it
	for _, host := range it.Hosts {
		at := slices.IndexFunc(it.Hooks, func(run HookRun) bool { return run.Host == host && run.Action == action })
		if (at < 0 || it.Hooks[at].FinishedAt.IsZero()) && !w.runHook(ctx, h, HookRun{Host: host, Action: action}, &at) {
			return
		}
		if failure := it.Hooks[at].Error; failure != "" {
			w.record(ctx, func(now time.Time) { it.fail(now, failure) })
			return
		}
	}
	w.record(ctx, func(now time.Time) { it.enter(next, now, "the %s hook succeeded", action) })
}

// runHook reports whether the run at a position, which it adds if need be, has finished.
func (w *worker) runHook(ctx context.Context, h Hook, run HookRun, at *int) bool {
	it := w.it
	if !w.record(ctx, func(now time.Time) {
		if *at < 0 {
			*at, it.Hooks = len(it.Hooks), append(it.Hooks, run)
		}
		it.Hooks[*at].Attempts++
		it.note(now, "running the %s hook for %s", run.Action, run.Host)
	}) {
		return false
	}
	result, err := hook.Result{}, errors.New("the hook is no longer set in Berth's configuration")
	if w.pace(ctx); h != nil {
		result, err = h.Run(ctx, it.call(it.Hooks[*at]))
	}
	if err != nil && ctx.Err() != nil {
		return false
	}
	// A hook that has finished is recorded as such even while Berth stops.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { wait.Sleep(lasting, saveTimeout); cancel() })()
	return w.record(lasting, func(now time.Time) {
		run := &it.Hooks[*at]
		if run.FinishedAt, run.Output, it.dirty = now, result.Output, true; err != nil {
			run.Error = err.Error()
		}
	})
}

func (it *item) call(run HookRun) hook.Call {
	set := listWith(it.of.Spec.Sets, run.Host)
	input, _ := json.Marshal(map[string]any{ //nolint:errchkjson // Strings and a number.
		"rollout": it.of.ID, "action": run.Action, "host": run.Host, "machine": it.Name, "set": set, "attempt": run.Attempts,
	})
	return hook.Call{Input: input, Env: map[string]string{
		"BERTH_ROLLOUT": it.of.ID, "BERTH_ACTION": run.Action, "BERTH_HOST": run.Host,
		"BERTH_MACHINE": it.Name, "BERTH_SET": set, "BERTH_ATTEMPT": strconv.Itoa(run.Attempts),
	}}
}

func (w *worker) resolve(ctx context.Context) {
	it := w.it
	heartbeats, providers := map[string]string{}, map[string]string{}
	err := w.persist(ctx, w.ResolveTimeout, func(ctx context.Context) (err error) {
		for _, name := range it.Hosts {
			var missing error
			providers[name], missing = w.heardFrom(ctx, name, heartbeats)
			err = errors.Join(err, missing)
		}
		if err != nil {
			return err
		}
		return w.setEnabled(ctx, it.Hosts, true)
	})
	w.record(ctx, func(now time.Time) {
		for i := range it.Hooks {
			it.Hooks[i].ProviderID = providers[it.Hooks[i].Host]
		}
		switch {
		case err != nil:
			it.fail(now, err.Error())
		case it.of.Spec.Action == Maintain:
			it.enter(Returning, now, "is up and enabled")
		default:
			it.finish(now)
		}
	})
}

// heardFrom returns a host's provider once the host has reported since its hook.
// A cloud goes on calling a host up for a while after it has gone down.
func (w *worker) heardFrom(ctx context.Context, name string, heartbeats map[string]string) (providerID string, _ error) {
	host, err := w.host(name)
	if err != nil || !w.Scheduler.Status().Live {
		return host.providerID, err
	}
	heartbeat, err := w.Cloud.Heartbeat(ctx, name)
	if err != nil {
		return "", err
	}
	if _, taken := heartbeats[name]; !taken {
		heartbeats[name] = heartbeat
	}
	switch {
	case heartbeat == heartbeats[name]:
		return "", fmt.Errorf("%s has not reported since its hook ended", name)
	case !host.up || host.providerID == "":
		return "", fmt.Errorf("the cloud does not report %s as up, with a provider", name)
	}
	return host.providerID, nil
}

// finish gives back the slot.
func (it *item) finish(now time.Time) {
	switch {
	case it.Ending != "":
		it.enter(it.Ending, now, "%s", it.Error)
	case it.of.Spec.Join:
		it.enter(AwaitingJoin, now, "is in service")
	default:
		it.enter(StepSucceeded, now, "is in service")
	}
}
