package claims

import (
	"cmp"
	"context"
	"time"

	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/support/wait"
)

// Status is a Ledger's state in figures.
type Status struct {
	Live  bool
	Hosts int
	// Claims counts those that still hold something.
	Claims int
	// Orphans counts those on a host or pool that the source does not list.
	Orphans int
	// Age is that of a live cloud's state, and otherwise 0.
	Age time.Duration
}

// Status returns the current figures.
func (l *Ledger) Status() Status {
	l.mu.RLock()
	defer l.mu.RUnlock()
	status := Status{Live: l.state.live, Claims: l.state.open, Orphans: l.state.orphans, Age: l.age()}
	if l.state.editor != nil {
		status.Hosts = l.state.editor.All().Len()
	}
	return status
}

// Ready returns nil if requests can be answered, and otherwise why not.
func (l *Ledger) Ready() error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return decide.OrNil(cmp.Or(l.storeErr.Load(), l.stale()))
}

// WaitReady returns once Ready is nil, or with its error when ctx ends.
func (l *Ledger) WaitReady(ctx context.Context) error {
	for {
		if err := l.Ready(); err == nil || !wait.Sleep(ctx, 2*time.Millisecond) {
			return err
		}
	}
}

// stale and age need the lock.
func (l *Ledger) stale() *decide.Error {
	// A live source may send a large state in parts, and date only the last.
	if l.state.editor == nil || l.state.live && l.state.observedAt.IsZero() {
		return decide.Errorf(decide.Unavailable, "the host state is not loaded yet")
	}
	if age := l.age(); age > l.options.MaxAge {
		return decide.Errorf(decide.Unavailable, "the host state is %s old, and the limit is %s",
			age.Round(time.Millisecond), l.options.MaxAge)
	}
	return nil
}

func (l *Ledger) age() time.Duration {
	if !l.state.live || l.state.observedAt.IsZero() {
		return 0
	}
	return l.options.Now().Sub(l.state.observedAt)
}
