package attach

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/wait"
)

const (
	// maxUnfinished bounds the operations of all targets together.
	maxUnfinished = 20_000
	// maintenanceInterval is the pause between looks for records to drop and work to repair.
	maintenanceInterval = 2 * time.Second
)

// leader is the queues' state for as long as this replica owns them.
type leader struct {
	Options
	ctx     context.Context
	metrics *metrics
	journal *journal[Operation]
	workers sync.WaitGroup

	mu      sync.Mutex
	closed  bool
	tickets map[string]*Ticket
	// finished is in order of finishing.
	finished []*Ticket
	queues   map[Target]*queue
}

// load takes over the records. Tokens are not stored, so an operation that
// was unfinished never runs again: it ends as its executor's repair says, or fails.
func (t *leader) load(tables store.Tables, abort func(error)) (err error) {
	var operations []Operation
	if t.journal, operations, err = openJournal[Operation](t.ctx, tables, operationsTable, abort); err != nil {
		return err
	}
	for _, executor := range t.Executors {
		if repairer, ok := executor.(Repairer); ok {
			if err := repairer.Load(t.ctx, tables, abort); err != nil {
				return err
			}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, operation := range operations {
		ticket := t.ticketFor(operation)
		t.tickets[ticket.ID] = ticket
		if operation.Finished() {
			close(ticket.done)
			t.finished = append(t.finished, ticket)
			continue
		}
		queue := t.queueOf(operation.Target)
		queue.repair, queue.inherited = true, append(queue.inherited, ticket)
	}
	slices.SortFunc(t.finished, func(a, b *Ticket) int { return a.operation.FinishedAt.Compare(b.operation.FinishedAt) })
	return nil
}

func (t *leader) enqueue(ticket *Ticket) error {
	target := ticket.operation.Target
	t.mu.Lock()
	defer t.mu.Unlock()
	switch queue := t.queues[target]; {
	case t.closed:
		return errNotOwner
	case t.Executors[target.Kind] == nil:
		return failuref(http.StatusBadRequest, "bad_request",
			"Berth is not set up to attach volumes to a %s: see attach.hook", target.Kind)
	case queue != nil && len(queue.waiting) >= t.Depth:
		t.metrics.refused.WithLabelValues(string(target.Kind)).Inc()
		return failuref(http.StatusTooManyRequests, codeQueueFull,
			"%d operations are waiting for this %s, which is the limit", t.Depth, target.Kind)
	case len(t.tickets)-len(t.finished) >= maxUnfinished:
		t.metrics.refused.WithLabelValues(string(target.Kind)).Inc()
		return failuref(http.StatusTooManyRequests, codeQueueFull, "%d operations are unfinished, which is the limit",
			maxUnfinished)
	}
	t.tickets[ticket.ID] = ticket
	queue := t.queueOf(target)
	queue.waiting = append(queue.waiting, ticket)
	t.metrics.depth.WithLabelValues(string(target.Kind)).Inc()
	return nil
}

// update changes records in the store, and then in memory.
func (t *leader) update(tickets []*Ticket, change func(operation *Operation, index int)) error {
	entries := make(map[string]*Operation, len(tickets))
	for i, ticket := range tickets {
		operation := ticket.Operation()
		change(&operation, i)
		entries[ticket.ID] = &operation
	}
	if err := t.journal.write(t.ctx, entries); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ticket := range tickets {
		ticket.operation = *entries[ticket.ID]
	}
	return nil
}

// finish gives one outcome to an operation and to its repeats.
func (t *leader) finish(tickets []*Ticket, outcome Outcome) {
	t.mu.Lock()
	for _, ticket := range tickets {
		ticket.reply = outcome.Reply
	}
	t.mu.Unlock()
	err := t.update(tickets, func(o *Operation, index int) {
		o.State, o.FinishedAt = Succeeded, time.Now().UTC()
		o.Saved, o.AttachmentID, o.Device, o.Error = outcome.Saved, outcome.AttachmentID, outcome.Device, outcome.Failure
		if o.Error != nil {
			o.State = Failed
		}
		if index > 0 && o.Saved == "" {
			o.Saved = Repeat
		}
	})
	if err != nil {
		return // This replica stops leading, and the next leader settles these.
	}
	t.mu.Lock()
	t.finished = append(t.finished, tickets...)
	t.mu.Unlock()
	for _, ticket := range tickets {
		t.report(ticket.Operation())
		close(ticket.done)
	}
}

// report logs no failure's message, which may repeat the request or the hook's output.
func (t *leader) report(o Operation) {
	t.metrics.finished(o)
	if o.Error != nil {
		t.Log.Warn("volume operation failed", "operation", o.ID, "action", o.Action, string(o.Target.Kind), o.Target.Name,
			"volume", o.VolumeID, "code", o.Error.Code, "status", o.Error.Status, "request_id", o.RequestID)
	}
}

// maintain repairs and prunes until this replica stops leading.
func (t *leader) maintain() {
	for ok := true; ok; ok = wait.Sleep(t.ctx, maintenanceInterval) {
		t.askForRepairs()
		t.prune()
	}
}

func (t *leader) askForRepairs() {
	for kind, executor := range t.Executors {
		repairer, ok := executor.(Repairer)
		if !ok {
			continue
		}
		unsettled := repairer.Unsettled()
		t.mu.Lock()
		for _, name := range unsettled {
			if !t.closed {
				t.queueOf(Target{kind, name}).repair = true
			}
		}
		t.mu.Unlock()
	}
}

func (t *leader) prune() {
	dropped := map[string]*Operation{}
	t.mu.Lock()
	for len(t.finished) > t.MaxRecords ||
		len(t.finished) > 0 && time.Since(t.finished[0].operation.FinishedAt) > t.Retention {
		id := t.finished[0].ID
		t.finished, dropped[id] = t.finished[1:], nil
		delete(t.tickets, id)
	}
	t.mu.Unlock()
	_ = t.journal.write(t.ctx, dropped) // After a failure this replica stops leading.
}

// awaitWorkers lets no more start.
func (t *leader) awaitWorkers() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.workers.Wait()
}
