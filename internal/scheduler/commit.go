package scheduler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/store"
)

const (
	claimsTable = "claims"
	// maxBatch bounds the operations that share one write.
	maxBatch = 512
	// storeTimeout bounds one batch, with all its attempts.
	storeTimeout = 10 * time.Second
	// syncInterval is how often an idle committer reads other replicas' claims
	// and settles its own.
	syncInterval = 250 * time.Millisecond
)

// operation is work that waits for the committer. apply may run more than once:
// again whenever another replica has written first.
type operation struct {
	apply func(*transaction) *Error
	// taken goes to whoever is first: the committer, or a caller that gives up.
	taken atomic.Bool
	err   *Error
	done  chan struct{}
}

// submit returns once what apply did, or saw, is durable and current.
func (s *Scheduler) submit(ctx context.Context, apply func(*transaction) *Error) *Error {
	if err := ctx.Err(); err != nil {
		return failure(Unavailable, "the request ended before its turn", err)
	}
	if s.options.Ephemeral {
		return s.apply(s.begin(), &operation{apply: apply})
	}
	op := &operation{apply: apply, done: make(chan struct{})}
	select {
	case s.queue <- op:
	default:
		return errorf(QueueFull, "%d changes to claims are already waiting", cap(s.queue))
	}
	var gaveUp *Error
	select {
	case <-op.done:
		return op.err
	case <-ctx.Done():
		gaveUp = failure(Unavailable, "the request ended before its turn", ctx.Err())
	case <-s.stopped:
		gaveUp = errorf(Unavailable, "the scheduler has stopped")
	}
	if op.taken.CompareAndSwap(false, true) {
		return gaveUp
	}
	<-op.done
	return op.err
}

// Run commits changes to claims until ctx ends. It rides out an outage of the
// store, and fails only on claims that it cannot read.
func (s *Scheduler) Run(ctx context.Context) error {
	defer close(s.stopped)
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	var batch []*operation
	for {
		if err := s.runBatch(ctx, batch); incurable(err) {
			return err
		}
		batch = batch[:0]
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			s.sweepDue.Store(true)
		case op := <-s.queue:
			batch = s.gather(batch, op)
		}
	}
}

func incurable(err error) bool {
	return errors.Is(err, errUnreadable) || errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNewerFormat)
}

// gather takes what is waiting now, and waits for nothing more.
func (s *Scheduler) gather(batch []*operation, op *operation) []*operation {
	for {
		if op.taken.CompareAndSwap(false, true) {
			batch = append(batch, op)
		}
		if len(batch) == maxBatch {
			return batch
		}
		select {
		case op = <-s.queue:
		default:
			return batch
		}
	}
}

func (s *Scheduler) runBatch(ctx context.Context, batch []*operation) error {
	// A batch that has begun is finished, even at shutdown.
	if len(batch) > 0 {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	sweep := s.sweepDue.Swap(false)
	wrote, err := s.attempt(ctx, batch, sweep)
	for errors.Is(err, store.ErrConflict) && ctx.Err() == nil {
		wrote, err = s.attempt(ctx, batch, sweep)
	}
	var failed *Error
	if err != nil {
		failed = failure(Unavailable, "the store of claims is unavailable", err)
	}
	// A store that only refuses writes, as on a full disk, is still followed.
	if err == nil || !wrote {
		s.setStoreErr(failed)
	} else {
		s.options.Logger.Error("claims could not be stored", "error", err)
	}
	for _, op := range batch {
		if failed != nil {
			op.err = failed
		}
		close(op.done)
	}
	return err
}

func (s *Scheduler) setStoreErr(err *Error) {
	// Only the committer writes storeErr, so it can read it without the lock.
	if (err == nil) == (s.storeErr == nil) && (err == nil || err.Message == s.storeErr.Message) {
		return
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		s.options.Logger.Error("the store of claims is unavailable", "error", err.cause)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.storeErr = err
}

// attempt applies a batch to the latest claims and commits it, or takes it back.
// Refusals and reads are committed too, which shows that their state was current.
func (s *Scheduler) attempt(ctx context.Context, batch []*operation, sweep bool) (wrote bool, err error) {
	if err := s.catchUp(ctx); err != nil {
		return false, err
	}
	tx := s.begin()
	if sweep {
		s.locked(tx.sweep)
	}
	for _, op := range batch {
		op.err = s.apply(tx, op)
	}
	s.mu.RLock()
	outcome := tx.outcome()
	s.mu.RUnlock()
	changes, err := encodeChanges(outcome)
	if err == nil {
		var revision store.Revision
		if revision, err = s.options.Store.Commit(ctx, claimsTable, s.revision, changes); err == nil {
			s.revision = revision
			return len(changes) > 0, nil
		}
	}
	s.locked(func() { tx.rollBackTo(0) })
	return len(outcome) > 0, err
}

// apply runs one operation, all or nothing.
func (s *Scheduler) apply(tx *transaction, op *operation) (err *Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	mark := len(tx.undo)
	defer func() {
		if err != nil {
			tx.rollBackTo(mark)
		}
	}()
	defer s.recoverInto(&err)
	return op.apply(tx)
}

func (s *Scheduler) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

var errUnreadable = errors.New("the store holds a claim that cannot be read")

// catchUp brings into the ledger what others, or an earlier process, have stored.
func (s *Scheduler) catchUp(ctx context.Context) error {
	delta, err := s.options.Store.Changes(ctx, claimsTable, s.revision)
	if err != nil {
		return err
	}
	claims := make(map[string]*Claim, len(delta.Changes))
	for _, change := range delta.Changes {
		var c *Claim
		if change.Value != nil {
			if err := json.Unmarshal(change.Value, &c); err != nil {
				return fmt.Errorf("%w: %s: %w", errUnreadable, change.Key, err)
			}
		}
		claims[change.Key] = c
	}
	if delta.Full || len(claims) > 0 {
		s.locked(func() { s.ledger.load(claims, delta.Full) })
	}
	s.revision = delta.Revision
	return nil
}

// load sets or, for nil, deletes claims. If they are all that there are, it deletes the rest.
func (l *ledger) load(claims map[string]*Claim, all bool) {
	if all {
		for key := range l.entries {
			if claims[key] == nil {
				l.swap(key, nil)
			}
		}
	}
	for key, c := range claims {
		if c == nil {
			l.swap(key, nil)
		} else {
			l.swap(key, l.successor(key, c))
		}
	}
}
