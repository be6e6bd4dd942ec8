package scheduler

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"
)

// Status is a Scheduler's state in figures.
type Status struct {
	Live  bool
	Hosts int
	// Claims counts those that still hold something.
	Claims int
	// Age is that of a live cloud's state, and otherwise 0.
	Age time.Duration
}

// Status returns the current figures.
func (s *Scheduler) Status() Status {
	s.mu.RLock()
	defer s.mu.RUnlock()
	status := Status{Live: s.ledger.live, Claims: s.ledger.open, Age: s.age()}
	if s.ledger.editor != nil {
		status.Hosts = s.ledger.editor.All().Len()
	}
	return status
}

// Ready returns nil if requests can be answered, and otherwise why not.
func (s *Scheduler) Ready() error { return plain(s.ready()) }

// WaitReady returns once Ready is nil, or with its error when ctx ends.
func (s *Scheduler) WaitReady(ctx context.Context) error {
	for {
		err := s.Ready()
		if err == nil || ctx.Err() != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func (s *Scheduler) ready() *Error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.storeErr != nil {
		return s.storeErr
	}
	return s.stale()
}

// stale and age need the lock.
func (s *Scheduler) stale() *Error {
	// A live source may send a large state in parts, and date only the last.
	if s.ledger.editor == nil || s.ledger.live && s.ledger.observedAt.IsZero() {
		return errorf(Unavailable, "the host state is not loaded yet")
	}
	if age := s.age(); age > s.options.MaxAge {
		return errorf(Unavailable, "the host state is %s old, and the limit is %s", age.Round(time.Millisecond), s.options.MaxAge)
	}
	return nil
}

func (s *Scheduler) age() time.Duration {
	if !s.ledger.live || s.ledger.observedAt.IsZero() {
		return 0
	}
	return s.options.Now().Sub(s.ledger.observedAt)
}

// recoverInto, when deferred, makes a plugin's panic the failure of one request.
func (s *Scheduler) recoverInto(err **Error) {
	if cause := recover(); cause != nil {
		s.options.Logger.Error("panic while scheduling", "cause", cause, "stack", string(debug.Stack()))
		*err = failure(Internal, "scheduling failed", fmt.Errorf("panic: %v", cause))
	}
}
