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
			l.locked(l.queueSweep)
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
	l.mu.Lock()
	defer l.mu.Unlock()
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
		l.takeBack(batch)
		batch = slices.DeleteFunc(batch, func(op *operation) bool { return op.withdrawn })
		l.reapply(batch)
	}
	return batch
}

// takeBack undoes a batch, and the operations that were applied after it. It needs the lock.
func (l *Ledger) takeBack(batch []*operation) {
	l.state.corrections++
	for _, op := range slices.Backward(slices.Concat(batch, l.queue)) {
		op.tx.RollBack()
	}
}

// reapply follows takeBack, under the same lock.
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
	wrote, err := l.attempt(ctx, batch)
	for errors.Is(err, store.ErrConflict) && ctx.Err() == nil {
		wrote, err = l.attempt(ctx, batch)
	}
	var failed *decide.Error
	if err != nil {
		failed = decide.Failure(decide.Unavailable, "the store of claims is unavailable", err)
		l.locked(func() { l.takeBack(batch); l.reapply(nil) })
	}
	// A store that only refuses writes, as on a full disk, is still followed.
	if err != nil && wrote {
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

// attempt commits a batch on top of the latest claims. Refusals and reads are committed
// too, which shows that the state they saw was current.
func (l *Ledger) attempt(ctx context.Context, batch []*operation) (wrote bool, err error) {
	if err := l.catchUp(ctx, batch); err != nil {
		return false, err
	}
	claims := map[string]*Claim{}
	for _, op := range batch {
		for _, change := range op.tx.log {
			claims[change.key] = change.claim
		}
	}
	changes, err := store.Encode(claims)
	if err != nil {
		return true, err
	}
	revision, err := l.options.Store.Commit(ctx, claimsTable, l.revision, changes)
	if err == nil {
		l.revision = revision
		l.stored.load(changes, claims, false)
	}
	return len(changes) > 0, err
}

var errUnreadable = errors.New("the store holds a claim that cannot be read")

// catchUp loads what other replicas, or an earlier process, have stored, beneath all that is unstored.
func (l *Ledger) catchUp(ctx context.Context, batch []*operation) error {
	delta, err := l.options.Store.Changes(ctx, claimsTable, l.revision)
	if err != nil {
		return err
	}
	claims, err := store.Decode[Claim](delta.Changes)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	if delta.Full || len(claims) > 0 {
		l.locked(func() {
			l.takeBack(batch)
			l.state.load(claims, delta.Full)
			l.reapply(batch)
		})
		l.stored.load(delta.Changes, claims, delta.Full)
	}
	l.revision = delta.Revision
	return nil
}
