package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/wait"
)

// powerChanges is how many servers of one machine are stopped or started at once.
const powerChanges = 8

func (it *item) hasStopped(id string) bool {
	return slices.ContainsFunc(it.Stopped, func(s Ref) bool { return s.ID == id })
}

// othersThatStopped lists the other machines for whose outage a server is stopped.
func (all rollouts) othersThatStopped(id string, but *item) []*item {
	others := all.inWork()
	for _, r := range all {
		others = append(others, r.leftStopped[id]...)
	}
	return slices.DeleteFunc(others, func(it *item) bool { return it == but || !it.hasStopped(id) })
}

// shareStopped has an item share in the servers that were stopped for another machine
// and must stay so for this one. The last of them to come back starts the server.
func (all rollouts) shareStopped(it *item, down []Server) error {
	for i := range down {
		for _, other := range all.othersThatStopped(down[i].ID, it) {
			if it.hasStopped(down[i].ID) {
				break
			}
			if other.Step == Returning {
				return fmt.Errorf("waiting for %s to start %s", other.Name, down[i].Ref)
			}
			it.Stopped = append(it.Stopped, down[i].Ref)
			it.markDirty()
		}
	}
	return nil
}

// stopServers first stores which, so that none stays stopped after a crash.
func (w *worker) stopServers(ctx context.Context, servers []Server) error {
	for i := range servers {
		if err := servers[i].checkNotBusy(); err != nil {
			return err
		}
	}
	cloud, stops := w.Cloud.(Stopper)
	if !stops || len(servers) == 0 || !w.record(ctx, func(now time.Time) {
		for i := range servers {
			if !w.it.hasStopped(servers[i].ID) {
				w.it.Stopped = append(w.it.Stopped, servers[i].Ref)
			}
			w.it.note(now, "stopping %s", servers[i].Ref)
		}
	}) {
		return ctx.Err()
	}
	return wait.Each(ctx, powerChanges, servers, func(ctx context.Context, s Server) error {
		if err := cloud.SetRunning(ctx, s.ID, false); err != nil && !errors.Is(err, hoststate.ErrNotFound) {
			return fmt.Errorf("stopping %s: %w", s.Ref, err)
		}
		return nil
	})
}

// startServers tries all that were stopped for the machine. Those that do not start stay listed.
func (w *worker) startServers(ctx context.Context) (failure error) {
	cloud, stops := w.Cloud.(Stopper)
	if !stops {
		return nil
	}
	forget := func(now time.Time, s Ref, format string) {
		w.it.Stopped = slices.DeleteFunc(w.it.Stopped, func(other Ref) bool { return other.ID == s.ID })
		w.it.note(now, format, s)
	}
	err := wait.Each(ctx, powerChanges, slices.Clone(w.it.Stopped), func(ctx context.Context, s Ref) error {
		shared := false
		if !w.record(ctx, func(now time.Time) {
			if shared = len(w.all.othersThatStopped(s.ID, w.it)) > 0; shared {
				forget(now, s, "%s stays stopped until its other host is back")
			}
		}) || shared {
			return nil
		}
		err := cloud.SetRunning(ctx, s.ID, true)
		w.record(ctx, func(now time.Time) {
			if err == nil {
				forget(now, s, "started %s")
			} else if errors.Is(err, hoststate.ErrNotFound) {
				forget(now, s, "%s has been deleted")
			} else if failure == nil || refused(failure) {
				failure = fmt.Errorf("starting %s: %w", s, err)
			}
		})
		return nil
	})
	return errors.Join(err, failure)
}
