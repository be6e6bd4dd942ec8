package attach

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/internal/store"
)

// Options are what [Queues] need. All but Registry must be set.
type Options struct {
	Executors map[Kind]Executor
	// Merge off makes every batch one operation.
	Merge bool
	// Depth is how many operations may wait for one target.
	Depth int
	// A finished operation is kept for Retention, and while it is among the latest MaxRecords.
	Retention  time.Duration
	MaxRecords int
	Registry   prometheus.Registerer
	Log        *slog.Logger
}

// Queues accept operations while [Queues.Run] runs. Their errors are [*Failure]s.
type Queues struct {
	options Options
	metrics *metrics
	current atomic.Pointer[leader]
}

// New starts nothing.
func New(options Options) *Queues {
	return &Queues{options: options, metrics: newMetrics(options.Registry)}
}

// Run is the work of the replica that owns [Role]. It first settles what the
// last owner left. When the store fails it stops as a crash would, and is to be
// run again.
func (q *Queues) Run(ctx context.Context, tables store.Tables) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	l := &leader{
		Options: q.options, ctx: ctx, metrics: q.metrics, tickets: map[string]*Ticket{}, queues: map[Target]*queue{},
	}
	if err := l.load(tables, abort); err != nil {
		return err
	}
	q.current.Store(l)
	defer q.current.Store(nil)
	l.maintain()
	l.awaitWorkers()
	return context.Cause(ctx)
}

var errNotOwner = failuref(http.StatusServiceUnavailable, codeUnavailable,
	"the attachment queues are starting, stopping or moving to another replica")

// Ready returns an error unless this replica is running the queues.
func (q *Queues) Ready() error {
	_, err := view(q, func(*leader) (any, error) { return nil, nil })
	return err
}

// Submit returns once the operation is durable. It then runs, whether or not
// anyone waits for it. placed, unless nil, is called as soon as the operation has
// its place in the queue.
func (q *Queues) Submit(ctx context.Context, request *Request, placed func()) (*Ticket, error) {
	l := q.current.Load()
	if l == nil {
		return nil, errNotOwner
	}
	ticket := newTicket(ctx, l, request)
	if err := l.enqueue(ticket); err != nil {
		return nil, err
	}
	if placed != nil {
		placed()
	}
	defer close(ticket.accepted)
	if l.update([]*Ticket{ticket}, func(*Operation, int) {}) != nil {
		return nil, errNotOwner
	}
	return ticket, nil
}

// Find returns an operation that is unfinished or still kept.
func (q *Queues) Find(id string) (*Ticket, error) {
	return view(q, func(l *leader) (*Ticket, error) {
		if ticket := l.tickets[id]; ticket != nil {
			return ticket, nil
		}
		return nil, NotFound(id)
	})
}

// NotFound is the error for an operation that is unknown, or not the caller's to see.
func NotFound(id string) error {
	return failuref(http.StatusNotFound, codeNotFound,
		"there is no operation %s; finished ones are kept for a limited time", id)
}

// List returns the first operations that keep accepts, oldest first.
func (q *Queues) List(limit int, keep func(*Operation) bool) ([]Operation, error) {
	operations, err := view(q, func(l *leader) (kept []Operation, _ error) {
		for _, ticket := range l.tickets {
			if keep(&ticket.operation) {
				kept = append(kept, ticket.operation)
			}
		}
		return kept, nil
	})
	slices.SortFunc(operations, func(a, b Operation) int { return cmp.Compare(a.ID, b.ID) })
	return operations[:min(limit, len(operations))], err
}

// Status describes the queue of a target that has work.
type Status struct {
	Target Target `json:"target"`
	// Depth is how many operations wait, and Running how many are in the current batch.
	Depth   int `json:"depth"`
	Limit   int `json:"limit"`
	Running int `json:"running"`
	// WaitingSince is when the first of those that wait arrived.
	WaitingSince time.Time `json:"waiting_since,omitzero"`
}

// Statuses lists the queues, the deepest first.
func (q *Queues) Statuses() ([]Status, error) {
	statuses, err := view(q, func(l *leader) (all []Status, _ error) {
		for target, queue := range l.queues {
			status := Status{Target: target, Depth: len(queue.waiting), Limit: l.Depth, Running: queue.running}
			if status.Depth > 0 {
				status.WaitingSince = queue.waiting[0].operation.CreatedAt
			}
			all = append(all, status)
		}
		return all, nil
	})
	slices.SortFunc(statuses, func(a, b Status) int {
		return cmp.Or(b.Depth-a.Depth, cmp.Compare(a.Target.Name, b.Target.Name))
	})
	return statuses, err
}

// Drain refuses new operations, and waits for the others as long as ctx allows.
func (q *Queues) Drain(ctx context.Context) {
	if l := q.current.Load(); l != nil {
		ctx, cancel := context.WithCancel(ctx)
		go func() {
			l.awaitWorkers()
			cancel()
		}()
		<-ctx.Done()
	}
}

// view runs read under the lock of the current leader.
func view[T any](q *Queues, read func(*leader) (T, error)) (none T, _ error) {
	l := q.current.Load()
	if l == nil || l.ctx.Err() != nil {
		return none, errNotOwner
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return read(l)
}
