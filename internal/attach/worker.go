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
func (t *leader) queueOf(target Target) *queue {
	if t.queues[target] == nil {
		t.queues[target] = &queue{}
		t.workers.Go(func() { t.work(target) })
	}
	return t.queues[target]
}

func (t *leader) work(target Target) {
	for {
		repair, inherited, batch := t.take(target)
		if !repair && len(batch) == 0 {
			return
		}
		if repair {
			t.repair(target, inherited)
		}
		if len(batch) > 0 {
			t.run(target, batch)
		}
	}
}

// take removes the queue if it returns no work.
func (t *leader) take(target Target) (repair bool, inherited, batch []*Ticket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[target]
	size := len(q.waiting)
	if !t.Merge && t.ctx.Err() == nil {
		size = min(size, 1)
	}
	t.metrics.depth.WithLabelValues(string(target.Kind)).Sub(float64(size))
	if t.ctx.Err() != nil || size == 0 && !q.repair {
		delete(t.queues, target)
		return false, nil, nil
	}
	repair, inherited, batch = q.repair, q.inherited, q.waiting[:size:size]
	*q = queue{waiting: q.waiting[size:], running: size}
	return repair, inherited, batch
}

func (t *leader) run(target Target, batch []*Ticket) {
	for _, ticket := range batch {
		<-ticket.accepted
	}
	steps, kind := reduce(batch, t.finish), string(target.Kind)
	for _, ticket := range batch {
		ticket.request = nil
	}
	err := t.update(batch, func(o *Operation, _ int) {
		o.State, o.StartedAt, o.BatchSize = Running, time.Now().UTC(), len(batch)
		t.metrics.wait.WithLabelValues(kind).Observe(o.StartedAt.Sub(o.CreatedAt).Seconds())
	})
	if err == nil {
		t.metrics.batchSize.WithLabelValues(kind).Observe(float64(len(batch)))
		t.Executors[target.Kind].Execute(t.ctx, target.Name, steps)
	}
}

// interruptions word the failure of an inherited operation, by the state it was in.
var interruptions = map[State]*Failure{
	Queued: failuref(http.StatusServiceUnavailable, codeInterrupted,
		"Berth stopped before this operation began; send it again"),
	Running: failuref(http.StatusServiceUnavailable, codeInterrupted,
		"Berth stopped during this operation; it is safe to send it again"),
}

func (t *leader) repair(target Target, inherited []*Ticket) {
	if repairer, ok := t.Executors[target.Kind].(Repairer); ok {
		repairer.Repair(t.ctx, target.Name, func(ids []string, outcome Outcome) {
			t.finish(slices.DeleteFunc(slices.Clone(inherited), func(ticket *Ticket) bool {
				return !slices.Contains(ids, ticket.ID) || ticket.Operation().Finished()
			}), outcome)
		})
	}
	each(inherited, len(inherited), func(ticket *Ticket) {
		if operation := ticket.Operation(); !operation.Finished() {
			t.finish([]*Ticket{ticket}, Outcome{Failure: interruptions[operation.State]})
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
