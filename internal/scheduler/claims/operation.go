package claims

import (
	"context"

	"github.com/berth/berth/internal/scheduler/decide"
)

// operation is a change to the ledger, or a read of it, that waits for the committer.
type operation struct {
	// apply runs again whenever what it saw turns out not to be what is stored.
	apply func(*Tx) *decide.Error
	// ctx is the caller's, and nil for a sweep, for which nobody waits.
	ctx context.Context
	tx  Tx
	err *decide.Error
	// The committer takes an operation, or it is withdrawn as its ctx has ended: whichever is first, under the lock.
	taken, withdrawn bool
	done             chan struct{}
}

// ErrSentBack is what apply returns for a plan that no longer holds.
var ErrSentBack = decide.Errorf(decide.Unavailable, "the host state changed while the request was decided")

// submit is Do with a plain error.
func (l *Ledger) submit(ctx context.Context, apply func(*Tx) *decide.Error) error {
	return decide.OrNil(l.Do(ctx, apply))
}

// Do applies an operation, all or nothing, and returns once what it did, or saw, is durable
// and current. An error means that it changed nothing, unless the store failed.
func (l *Ledger) Do(ctx context.Context, apply func(*Tx) *decide.Error) *decide.Error {
	return l.wait(l.start(ctx, apply))
}

// Start is Do in two steps: it applies the operation at once, and wait does the rest.
func (l *Ledger) Start(ctx context.Context, apply func(*Tx) *decide.Error) (wait func() *decide.Error) {
	op := l.start(ctx, apply)
	return func() *decide.Error { return l.wait(op) }
}

func (l *Ledger) start(ctx context.Context, apply func(*Tx) *decide.Error) *operation {
	op := &operation{apply: apply, ctx: ctx}
	if err := ctx.Err(); err != nil {
		op.err = decide.Ended(err)
	} else {
		l.locked(func() { l.enqueue(op) })
	}
	return op
}

func (l *Ledger) wait(op *operation) *decide.Error {
	if op.done == nil {
		return op.err
	}
	gaveUp := errStopped
	select {
	case <-op.done:
		return op.err
	case <-op.ctx.Done():
		gaveUp = decide.Ended(op.ctx.Err())
	case <-l.stopped:
	}
	var withdrawn bool
	if l.locked(func() { op.withdrawn, withdrawn = !op.taken, !op.taken }); withdrawn {
		return gaveUp
	}
	<-op.done
	return op.err
}

var errStopped = decide.Errorf(decide.Unavailable, "the scheduler has stopped")

// enqueue needs the lock. It leaves op.done nil if there is nothing to wait for.
func (l *Ledger) enqueue(op *operation) {
	if len(l.queue) >= l.options.QueueSize {
		op.err = decide.Errorf(decide.QueueFull, "%d changes to claims are already waiting", len(l.queue))
		return
	}
	if l.run(op, false); l.options.Ephemeral || op.err == ErrSentBack {
		return
	}
	op.done, l.queue = make(chan struct{}), append(l.queue, op)
	l.wakeCommitter()
}

func (l *Ledger) run(op *operation, alone bool) {
	op.tx = *l.begin(&l.state)
	if op.tx.Alone = alone; op.withdrawn {
		return
	}
	defer func() {
		if op.err != nil {
			op.tx.RollBack()
		}
	}()
	defer decide.Recover(l.options.Logger, &op.err)
	op.err = op.apply(&op.tx)
}

func (l *Ledger) locked(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}
