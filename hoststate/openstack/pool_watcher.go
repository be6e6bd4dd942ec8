package openstack

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// How long after asking for the pools a refresh goes on without them. The first
// has no older ones to go on with.
const (
	firstPoolTimeout = 10 * time.Second
	poolTimeout      = 2 * time.Second
)

// poolWatcher reads pools beside the refresh, so that a Cinder that is slow or
// down does not hold up the compute side. Its methods are for one goroutine.
type poolWatcher struct {
	api    *openstack.Session
	health failureLog
	pools  atomic.Pointer[[]hoststate.Pool]

	// done is closed when the latest read ends, and nil before the first.
	done     chan struct{}
	giveUpAt time.Time
}

func newPoolWatcher(a *openstack.Session, logger *slog.Logger) *poolWatcher {
	w := &poolWatcher{api: a, health: failureLog{logger: logger, what: "storage pools"}}
	w.pools.Store(new([]hoststate.Pool))
	return w
}

// start begins a read, unless one is under way.
func (w *poolWatcher) start(ctx context.Context) {
	timeout := firstPoolTimeout
	if w.done != nil {
		select {
		case <-w.done:
			timeout = poolTimeout
		default:
			return
		}
	}
	done := make(chan struct{})
	w.done, w.giveUpAt = done, time.Now().Add(timeout)
	go func() {
		defer close(done)
		pools, err := readPools(ctx, w.api)
		if err == nil {
			w.pools.Store(&pools)
		}
		if ctx.Err() == nil {
			w.health.note(err)
		}
	}()
}

// latest returns the last pools that were read without an error.
func (w *poolWatcher) latest(ctx context.Context) []hoststate.Pool {
	select {
	case <-w.done:
	case <-time.After(time.Until(w.giveUpAt)):
	case <-ctx.Done():
	}
	return slices.Clone(*w.pools.Load())
}

// wait returns once no read is under way.
func (w *poolWatcher) wait() {
	if w.done != nil {
		<-w.done
	}
}
