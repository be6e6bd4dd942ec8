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
func (l *leader) load(tables store.Tables, abort func(error)) (err error) {
	var operations []Operation
	if l.journal, operations, err = openJournal[Operation](l.ctx, tables, operationsTable, abort); err != nil {
		return err
	}
	for _, executor := range l.Executors {
		if repairer, ok := executor.(Repairer); ok {
			if err := repairer.Load(l.ctx, tables, abort); err != nil {
				return err
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, operation := range operations {
		ticket := l.ticketFor(operation)
		l.tickets[ticket.ID] = ticket
		if operation.Finished() {
			close(ticket.done)
			l.finished = append(l.finished, ticket)
			continue
		}
		queue := l.queueOf(operation.Target)
		queue.repair, queue.inherited = true, append(queue.inherited, ticket)
	}
	slices.SortFunc(l.finished, func(a, b *Ticket) int { return a.operation.FinishedAt.Compare(b.operation.FinishedAt) })
	return nil
}

func (l *leader) enqueue(ticket *Ticket) error {
	target := ticket.operation.Target
	l.mu.Lock()
	defer l.mu.Unlock()
	switch queue := l.queues[target]; {
	case l.closed:
		return errNotOwner
	case l.Executors[target.Kind] == nil:
		return failuref(http.StatusBadRequest, "bad_request",
			"Berth is not set up to attach volumes to a %s: see attach.hook", target.Kind)
	case queue != nil && len(queue.waiting) >= l.Depth:
		l.metrics.refused.WithLabelValues(string(target.Kind)).Inc()
		return failuref(http.StatusTooManyRequests, codeQueueFull,
			"%d operations are waiting for this %s, which is the limit", l.Depth, target.Kind)
	case len(l.tickets)-len(l.finished) >= maxUnfinished:
		l.metrics.refused.WithLabelValues(string(target.Kind)).Inc()
		return failuref(http.StatusTooManyRequests, codeQueueFull, "%d operations are unfinished, which is the limit",
			maxUnfinished)
	}
	l.tickets[ticket.ID] = ticket
	queue := l.queueOf(target)
	queue.waiting = append(queue.waiting, ticket)
	l.metrics.depth.WithLabelValues(string(target.Kind)).Inc()
	return nil
}

// update changes records in the store, and then in memory.
func (l *leader) update(tickets []*Ticket, change func(operation *Operation, index int)) error {
	entries := make(map[string]*Operation, len(tickets))
	for i, ticket := range tickets {
		operation := ticket.Operation()
		change(&operation, i)
		entries[ticket.ID] = &operation
	}
	if err := l.journal.write(l.ctx, entries); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, ticket := range tickets {
		ticket.operation = *entries[ticket.ID]
	}
	return nil
}

// finish gives one outcome to an operation and to its repeats.
func (l *leader) finish(tickets []*Ticket, outcome Outcome) {
	l.mu.Lock()
	for _, ticket := range tickets {
		ticket.reply = outcome.Reply
	}
	l.mu.Unlock()
	err := l.update(tickets, func(o *Operation, index int) {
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
	l.mu.Lock()
	l.finished = append(l.finished, tickets...)
	l.mu.Unlock()
	for _, ticket := range tickets {
		l.report(ticket.Operation())
		close(ticket.done)
	}
}

// report logs no failure's message, which may repeat the request or the hook's output.
func (l *leader) report(o Operation) {
	l.metrics.finished(o)
	if o.Error != nil {
		l.Log.Warn("volume operation failed", "operation", o.ID, "action", o.Action,
			string(o.Target.Kind), o.Target.Name, "volume", o.VolumeID,
			"code", o.Error.Code, "status", o.Error.Status, "request_id", o.RequestID)
	}
}

// maintain repairs and prunes until this replica stops leading.
func (l *leader) maintain() {
	for ok := true; ok; ok = wait.Sleep(l.ctx, maintenanceInterval) {
		l.askForRepairs()
		l.prune()
	}
}

func (l *leader) askForRepairs() {
	for kind, executor := range l.Executors {
		repairer, ok := executor.(Repairer)
		if !ok {
			continue
		}
		unsettled := repairer.Unsettled()
		l.mu.Lock()
		for _, name := range unsettled {
			if !l.closed {
				l.queueOf(Target{kind, name}).repair = true
			}
		}
		l.mu.Unlock()
	}
}

func (l *leader) prune() {
	dropped := map[string]*Operation{}
	l.mu.Lock()
	for len(l.finished) > l.MaxRecords ||
		len(l.finished) > 0 && time.Since(l.finished[0].operation.FinishedAt) > l.Retention {
		id := l.finished[0].ID
		l.finished, dropped[id] = l.finished[1:], nil
		delete(l.tickets, id)
	}
	l.mu.Unlock()
	_ = l.journal.write(l.ctx, dropped) // After a failure this replica stops leading.
}

// awaitWorkers lets no more start.
func (l *leader) awaitWorkers() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.workers.Wait()
}
