package rollout

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/support/hook"
	"github.com/berth/berth/internal/support/wait"
)

const joinAction = "join"

func (w *worker) post(ctx context.Context) { w.runHooks(ctx, string(w.it.of.Spec.Action), Resolving) }

func (w *worker) join(ctx context.Context) { w.runHooks(ctx, joinAction, StepSucceeded) }

// hookRun returns the record of a hook's call for a host, or nil.
func (it *item) hookRun(host, action string) *HookRun {
	at := slices.IndexFunc(it.Hooks, func(run HookRun) bool { return run.Host == host && run.Action == action })
	if at >= 0 {
		return &it.Hooks[at]
	}
	return nil
}

func (it *item) attemptKey(host, action string) string { return it.key() + "/" + host + "/" + action }

// runHooks calls a hook for each host in turn, unless that call has finished before.
func (w *worker) runHooks(ctx context.Context, action string, next Step) {
	it := w.it
	for _, host := range it.Hosts {
		run := it.hookRun(host, action)
		for ; run == nil || run.FinishedAt.IsZero(); run = it.hookRun(host, action) {
			if ctx.Err() != nil || !w.advanceHook(ctx, host, action) {
				return
			}
		}
		w.Attempts.forget(ctx, it.attemptKey(host, action))
		if run.Error != "" {
			w.record(ctx, func(now time.Time) { it.hookFailed(now, action, run.Error) })
			return
		}
	}
	w.record(ctx, func(now time.Time) { it.enter(next, now, "the %s hook succeeded", action) })
}

func (it *item) hookFailed(now time.Time, action, why string) {
	if action == joinAction {
		it.fail(now, why)
	} else {
		it.leaveOut(StepFailed, now, why)
	}
}

// advanceHook begins an attempt, waits for one, or stores its end. It reports whether the step goes on.
func (w *worker) advanceHook(ctx context.Context, host, action string) bool {
	it := w.it
	switch latest, err := w.Attempts.latest(ctx, it.attemptKey(host, action)); {
	case err != nil:
		return wait.Sleep(ctx, w.Poll)
	case latest == nil:
		return w.beginHook(ctx, host, action)
	case latest.finished():
		return w.record(ctx, func(time.Time) {
			run := it.hookRun(host, action)
			run.FinishedAt, run.Output, run.Error = latest.FinishedAt, latest.Output, latest.Error
			it.markDirty()
		})
	default:
		if latest.Process != w.Attempts.process {
			w.record(ctx, func(time.Time) {
				it.waiting = fmt.Sprintf("another Berth began the hook for %s, which may run until %s",
					host, latest.Deadline.UTC().Format(time.RFC3339))
			})
		}
		w.Attempts.await(ctx, latest, w.Poll)
		return true
	}
}

func (w *worker) beginHook(ctx context.Context, host, action string) bool {
	it, hooks := w.it, w.hooks.Load()
	h := hooks.Host
	if w.pace(ctx); action == joinAction {
		if h = hooks.Join; refused(w.halted(ctx)) {
			return false
		}
	} else if !w.checkMachine(ctx) {
		return false
	}
	checked := time.Now()
	if h == nil {
		const unset = Refusal("the hook is no longer set in Berth's configuration")
		w.record(ctx, func(now time.Time) {
			if action == joinAction {
				it.fail(now, unset.Error())
			} else {
				it.giveUp(now, unset)
			}
		})
		return false
	}
	w.Attempts.begin(ctx, it.attemptKey(host, action), h, func() (call hook.Call, confirmed bool) {
		// The store's answer is the proof of leadership, but it must come while the check is fresh.
		stored := w.record(ctx, func(now time.Time) {
			if it.hookRun(host, action) == nil {
				it.Hooks = append(it.Hooks, HookRun{Host: host, Action: action})
			}
			run := it.hookRun(host, action)
			run.Attempts++
			it.note(now, "running the %s hook for %s", action, host)
			call = it.call(run)
		})
		return call, stored && time.Since(checked) < freshCheck
	})
	return true
}

func (it *item) call(run *HookRun) hook.Call {
	set := it.of.setOf[run.Host]
	input, _ := json.Marshal(map[string]any{ //nolint:errchkjson // Strings and a number.
		"rollout": it.of.ID, "action": run.Action, "host": run.Host, "machine": it.Name, "set": set,
		"attempt": run.Attempts, "left": append([]Left{}, it.Left...),
	})
	return hook.Call{Input: input, Env: map[string]string{
		"BERTH_ROLLOUT": it.of.ID, "BERTH_ACTION": run.Action, "BERTH_HOST": run.Host,
		"BERTH_MACHINE": it.Name, "BERTH_SET": set, "BERTH_ATTEMPT": strconv.Itoa(run.Attempts),
	}}
}
