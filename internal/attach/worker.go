package attach

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/berth/berth/internal/support/wait"
)

// queue is one target's work. It exists, with its worker, only while there is
// some. The leader's lock guards it.
type queue struct {
	waiting []*Ticket
	running int
	repair  bool
	// inherited are the operations that the last leader left unfinished.
	inherited []*Ticket
}

// queueOf needs the lock, and its caller must add work before letting go of it.
func (l *leader) queueOf(target Target) *queue {
	if l.queues[target] == nil {
		l.queues[target] = &queue{}
		l.workers.Go(func() { l.work(target) })
	}
	return l.queues[target]
}

func (l *leader) work(target Target) {
	for {
		repair, inherited, batch := l.take(target)
		if !repair && len(batch) == 0 {
			return
		}
		if repair {
			l.repair(target, inherited)
		}
		if len(batch) > 0 {
			l.run(target, batch)
		}
	}
}

// take removes the queue if it returns no work.
func (l *leader) take(target Target) (repair bool, inherited, batch []*Ticket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[target]
	size := len(q.waiting)
	if !l.Merge && l.ctx.Err() == nil {
		size = min(size, 1)
	}
	l.metrics.depth.WithLabelValues(string(target.Kind)).Sub(float64(size))
	if l.ctx.Err() != nil || size == 0 && !q.repair {
		delete(l.queues, target)
		return false, nil, nil
	}
	repair, inherited, batch = q.repair, q.inherited, q.waiting[:size:size]
	*q = queue{waiting: q.waiting[size:], running: size}
	return repair, inherited, batch
}

func (l *leader) run(target Target, batch []*Ticket) {
	for _, ticket := range batch {
		<-ticket.accepted
	}
	steps, kind := reduce(batch, l.finish), string(target.Kind)
	for _, ticket := range batch {
		ticket.request = nil
	}
	err := l.update(batch, func(o *Operation, _ int) {
		o.State, o.StartedAt, o.BatchSize = Running, time.Now().UTC(), len(batch)
		l.metrics.wait.WithLabelValues(kind).Observe(o.StartedAt.Sub(o.CreatedAt).Seconds())
	})
	if err == nil {
		l.metrics.batchSize.WithLabelValues(kind).Observe(float64(len(batch)))
		l.Executors[target.Kind].Execute(l.ctx, target.Name, steps)
	}
}

// interruptions word the failure of an inherited operation, by the state it was in.
var interruptions = map[State]*Failure{
	Queued: failuref(http.StatusServiceUnavailable, codeInterrupted,
		"Berth stopped before this operation began; send it again"),
	Running: failuref(http.StatusServiceUnavailable, codeInterrupted,
		"Berth stopped during this operation; it is safe to send it again"),
}

func (l *leader) repair(target Target, inherited []*Ticket) {
	if repairer, ok := l.Executors[target.Kind].(Repairer); ok {
		repairer.Repair(l.ctx, target.Name, func(ids []string, outcome Outcome) {
			l.finish(slices.DeleteFunc(slices.Clone(inherited), func(ticket *Ticket) bool {
				return !slices.Contains(ids, ticket.ID) || ticket.Operation().Finished()
			}), outcome)
		})
	}
	each(inherited, len(inherited), func(ticket *Ticket) {
		if operation := ticket.Operation(); !operation.Finished() {
			l.finish([]*Ticket{ticket}, Outcome{Failure: interruptions[operation.State]})
		}
	})
}

// each is [wait.Each] for work that must be done for every item, whatever has failed or ended.
func each[T any](items []T, limit int, work func(T)) {
	_ = wait.Each(context.Background(), limit, items, func(_ context.Context, item T) error {
		work(item)
		return nil
	})
}
