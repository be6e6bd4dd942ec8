package extender

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/support/wait"
)

// Role is that of the replica which makes offers. Only one may, since they are kept in memory.
const Role = "extender"

const (
	// forwardTimeout leaves time to answer without the leader before kube-scheduler gives up.
	forwardTimeout = patience + time.Second
	// longestElection is how long a leader may be out of reach before that is taken to last.
	longestElection = 30 * time.Second
)

// Forward sends a call to the leader. It returns false if no other replica leads.
type Forward func(w http.ResponseWriter, r *http.Request) (bool, error)

// Run does the leader's work until ctx ends: it holds room for pods, and wakes those that wait for some.
func (e *Extender) Run(ctx context.Context) error {
	if e.scheduler.WaitReady(ctx) != nil {
		return nil //nolint:nilerr // ctx has ended.
	}
	var waking sync.WaitGroup
	waking.Go(func() { e.wakePods(ctx) })
	e.followArrivals(ctx, func() { e.leading.Store(true) })
	e.leading.Store(false)
	e.offers.closeOlder(time.Now())
	waking.Wait()
	return nil
}

func (e *Extender) leads() bool { return e.leading.Load() }

// cutOff reports whether the leader has been out of reach for longer than an election takes.
func (e *Extender) cutOff() bool {
	since := e.unreachableSince.Load()
	return since != 0 && time.Since(time.Unix(0, since)) > longestElection
}

// leftToLeader reports whether another replica has answered. If none can, this one does what needs no room.
func (e *Extender) leftToLeader(w http.ResponseWriter, r *http.Request) bool {
	if e.leads() {
		e.unreachableSince.Store(0)
		return false
	}
	ctx, cancel := context.WithTimeout(r.Context(), forwardTimeout)
	defer cancel()
	if e.Forward != nil {
		forwarded, err := e.Forward(w, r.WithContext(ctx))
		if err != nil {
			api.Note(ctx, slog.Any("forwarding", err))
			e.unreachableSince.CompareAndSwap(0, time.Now().UnixNano())
			return false
		}
		if e.unreachableSince.Store(0); forwarded {
			return true
		}
	}
	// This replica is starting, or is about to be elected.
	for began := time.Now(); !e.leads() && e.scheduler.Ready() == nil && time.Since(began) < time.Second; {
		if !wait.Sleep(ctx, 5*time.Millisecond) {
			break
		}
	}
	return false
}
