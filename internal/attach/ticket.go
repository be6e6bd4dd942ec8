package attach

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/support/requestid"
)

// Ticket follows one operation.
type Ticket struct {
	ID string

	leader    *leader
	requestID string
	// accepted is closed when the first write has ended, and done after the last.
	accepted, done chan struct{}
	// request holds the caller's token, so it is dropped when its batch starts.
	request *Request

	// The leader's lock guards these. operation shows only what is durable.
	operation Operation
	reply     *Reply
}

func newTicket(ctx context.Context, l *leader, request *Request) *Ticket {
	ticket := l.ticketFor(Operation{
		ID: uuid.Must(uuid.NewV7()).String(), Target: request.Target, Action: request.Action, VolumeID: request.VolumeID,
		State: Queued, UserID: request.Caller.UserID, ProjectID: request.Caller.ProjectID,
		RequestID: requestid.RequestID(ctx), CreatedAt: time.Now().UTC(),
	})
	ticket.request = request
	return ticket
}

func (l *leader) ticketFor(operation Operation) *Ticket {
	return &Ticket{
		ID: operation.ID, leader: l, requestID: operation.RequestID, operation: operation,
		accepted: make(chan struct{}), done: make(chan struct{}),
	}
}

// Operation returns the record as it is now.
func (t *Ticket) Operation() Operation {
	t.leader.mu.Lock()
	defer t.leader.mu.Unlock()
	return t.operation
}

// Wait returns the record once it is finished, or as it is when ctx ends or this
// replica stops running the queues.
func (t *Ticket) Wait(ctx context.Context) Operation {
	select {
	case <-t.done:
	case <-ctx.Done():
	case <-t.leader.ctx.Done():
	}
	return t.Operation()
}

// TakeReply returns [Outcome.Reply] of a finished operation, once.
func (t *Ticket) TakeReply() (reply *Reply) {
	t.leader.mu.Lock()
	defer t.leader.mu.Unlock()
	reply, t.reply = t.reply, nil
	return reply
}
