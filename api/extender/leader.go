package extender

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/support/wait"
)

// Role is that of the replica which makes offers. Only one may, since they are kept in memory.
const Role = "extender"

const (
	// forwardTimeout leaves time to answer without the leader before kube-scheduler gives up.
	forwardTimeout = maxOfferWait + time.Second
	// longestElection is how long a leader may be out of reach before that is taken to last.
	longestElection = 30 * time.Second
	// askAgain is how often a leader is tried after that.
	askAgain = 10 * time.Second
)

// Forward sends a call to the leader. It returns false if no other replica leads.
type Forward func(w http.ResponseWriter, r *http.Request) (bool, error)

// Lead does the leader's work until ctx ends: it holds room for pods.
func (e *Extender) Lead(ctx context.Context, log ArrivalLog) error {
	if e.scheduler.WaitReady(ctx) != nil {
		return nil //nolint:nilerr // ctx has ended.
	}
	e.adoptRefused()
	e.followArrivals(ctx, log, func() {
		e.leading.Store(true)
		e.unreachableSince.Store(0)
	})
	e.leading.Store(false)
	e.offers.closeOlder(time.Now())
	return nil
}

func (e *Extender) leads() bool { return e.leading.Load() }

// leaderUnreachable reports whether the leader has been out of reach for longer than an election takes.
func (e *Extender) leaderUnreachable() bool {
	since := e.unreachableSince.Load()
	return since != 0 && time.Since(time.Unix(0, since)) > longestElection
}

// leftToLeader reports whether another replica has answered. If none can, this one does what needs no room.
func (e *Extender) leftToLeader(w http.ResponseWriter, r *http.Request) bool {
	if e.leads() || e.leaderUnreachable() && time.Since(time.Unix(0, e.askedAt.Load())) < askAgain {
		return false
	}
	e.askedAt.Store(time.Now().UnixNano())
	ctx, cancel := context.WithTimeout(r.Context(), forwardTimeout)
	defer cancel()
	forwarded, err := e.relay(w, r.WithContext(ctx))
	if err != nil {
		api.Note(ctx, slog.Any("forwarding", err))
	} else if forwarded {
		e.unreachableSince.Store(0)
		return true
	}
	// This replica is starting, or is about to be elected. Or the leader advertises this one's address, which may last.
	for began := time.Now(); err == nil && !e.leads() && e.scheduler.Ready() == nil && time.Since(began) < time.Second; {
		if !wait.Sleep(ctx, 5*time.Millisecond) {
			break
		}
	}
	if !e.leads() {
		e.unreachableSince.CompareAndSwap(0, time.Now().UnixNano())
	}
	return false
}

// relay passes on only an answer that kube-scheduler can use. A leader may turn this replica away, for want of a token.
func (e *Extender) relay(w http.ResponseWriter, r *http.Request) (bool, error) {
	if e.Forward == nil {
		return false, nil
	}
	answer := &leadersAnswer{header: http.Header{}, status: http.StatusOK}
	if forwarded, err := e.Forward(answer, r); err != nil || !forwarded {
		return false, err
	} else if answer.status != http.StatusOK {
		return false, fmt.Errorf("the leader answered %d: %.200s", answer.status, answer.Bytes())
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = answer.WriteTo(w) // A caller that has left cannot be told.
	return true, nil
}

// leadersAnswer is an [http.ResponseWriter] that keeps what it is given.
type leadersAnswer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *leadersAnswer) Header() http.Header    { return a.header }
func (a *leadersAnswer) WriteHeader(status int) { a.status = status }
