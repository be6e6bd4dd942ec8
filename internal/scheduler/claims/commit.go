package claims

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/store"
)

const (
	claimsTable = "claims"
	// maxBatch bounds the operations that share one write.
	maxBatch = 512
	// StoreTimeout bounds one batch, with all its attempts. A caller whose change is in it waits for the outcome.
	StoreTimeout = 10 * time.Second
	// syncInterval is how often an idle committer reads other replicas' claims
	// and settles its own.
	syncInterval = 250 * time.Millisecond
)

// Run is the committer. It stores operations in batches until ctx ends. It rides out an
// outage of the store, and fails only on claims that it cannot read.
func (l *Ledger) Run(ctx context.Context) error {
	defer close(l.stopped)
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		err := l.runBatch(ctx, l.takeBatch())
		if errors.Is(err, errUnreadable) || errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNewerFormat) {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
			l.mu.uncounted.Lock()
			l.queueSweep()
			l.mu.uncounted.Unlock()
			l.warnOfOrphans()
		case <-l.wake:
			runtime.Gosched() // Requests that are ready to run then share this write.
		}
	}
	return nil
}

func (l *Ledger) wakeCommitter() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// takeBatch takes what is waiting now, and waits for nothing more.
func (l *Ledger) takeBatch() (batch []*operation) {
	l.mu.uncounted.Lock()
	defer l.mu.uncounted.Unlock()
	select {
	case <-l.wake: // It stands for operations that are taken now.
	default:
	}
	if batch, l.queue = l.queue, nil; len(batch) > maxBatch {
		batch, l.queue = batch[:maxBatch], slices.Clone(batch[maxBatch:])
		l.wakeCommitter()
	}
	for _, op := range batch {
		op.withdrawn = op.withdrawn || op.ctx != nil && op.ctx.Err() != nil
		op.taken = !op.withdrawn
	}
	if slices.ContainsFunc(batch, func(op *operation) bool { return op.withdrawn }) {
		l.undo(batch)
		batch = slices.DeleteFunc(batch, func(op *operation) bool { return op.withdrawn })
		l.reapply(batch)
	}
	return batch
}

// undo rolls back a batch, and the operations that were applied after it. It needs the lock.
func (l *Ledger) undo(batch []*operation) {
	l.state.corrections++
	for _, op := range slices.Backward(slices.Concat(batch, l.queue)) {
		op.tx.RollBack()
	}
}

// reapply follows undo, under the same lock.
func (l *Ledger) reapply(batch []*operation) {
	for _, op := range slices.Concat(batch, l.queue) {
		l.run(op, len(batch)+len(l.queue) == 1)
	}
}

func (l *Ledger) runBatch(ctx context.Context, batch []*operation) error {
	// A batch for which a caller waits is finished, even at shutdown.
	if slices.ContainsFunc(batch, func(op *operation) bool { return op.ctx != nil }) {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, StoreTimeout)
	defer cancel()
	writeFailed, err := l.commit(ctx, batch)
	var failed *decide.Error
	if err != nil {
		failed = decide.Failure(decide.Unavailable, "the store of claims is unavailable", err)
		l.locked(func() { l.undo(batch); l.reapply(nil) })
	}
	// A store that only refuses writes, as on a full disk, is still followed.
	if writeFailed {
		l.options.Logger.Error("claims could not be stored", "error", err)
	} else if old := l.storeErr.Swap(failed); err != nil && !errors.Is(err, context.Canceled) &&
		(old == nil || old.Message != failed.Message) {
		l.options.Logger.Error("the store of claims is unavailable", "error", err)
	}
	for _, op := range batch {
		op.err = cmp.Or(failed, op.err)
		close(op.done)
	}
	return err
}

// commit stores a batch on top of the latest claims. Refusals and reads are committed too, which shows
// that the state they saw was current. writeFailed says that the store could be read, but not written.
func (l *Ledger) commit(ctx context.Context, batch []*operation) (writeFailed bool, err error) {
	load := func(changes []store.Change) error { return l.load(changes, batch) }
	err = l.mirror.Update(ctx, load, func() (*store.Write, error) {
		claims := map[string]*Claim{}
		for _, op := range batch {
			for _, change := range op.tx.log {
				claims[change.key] = change.claim
			}
		}
		changes, err := store.Encode(claims)
		if err != nil {
			writeFailed = true
			return nil, err
		}
		return &store.Write{Changes: changes, Done: func(err error) {
			if err == nil {
				l.stored.load(changes, claims)
			} else if !errors.Is(err, store.ErrConflict) {
				writeFailed = len(changes) > 0
			}
		}}, nil
	})
	return writeFailed, err
}

var errUnreadable = errors.New("the store holds a claim that cannot be read")

// load applies what other replicas, or an earlier process, have stored, and then all that is unstored again.
func (l *Ledger) load(changes []store.Change, batch []*operation) error {
	claims, err := store.Decode[Claim](changes)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	l.locked(func() {
		l.undo(batch)
		l.state.load(claims)
		l.reapply(batch)
	})
	l.stored.load(changes, claims)
	return nil
}
