package messaging

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
)

// dispatcher takes deliveries to the handler, whatever connection they came by.
type dispatcher struct {
	*Options
	handle func(context.Context, *Message) (any, error)
	// running ends when no more work is to begin.
	running context.Context
	// link is the latest connection. It may have been lost.
	link atomic.Pointer[link]

	slots chan struct{} // one for each call in the handler
	casts chan delivery
	// Casts are many, and must not push calls out of memory.
	recentCalls, recentCasts history
	// lateReplies counts the replies that are still tried after their call was acknowledged.
	lateReplies atomic.Int32

	// starting keeps start from adding work once drain has begun to wait for it.
	starting sync.RWMutex
	work     sync.WaitGroup
}

// delivery is one arrival of a message.
type delivery struct {
	*Message
	link *link
	// ack may be called again. If it fails, the connection is lost and the message comes back.
	ack func()
}

func newDispatcher(ctx context.Context, o *Options, handle func(context.Context, *Message) (any, error)) *dispatcher {
	d := &dispatcher{
		Options: o, handle: handle, running: ctx, slots: make(chan struct{}, o.Concurrency),
		casts: make(chan delivery, o.PrefetchCount+2*o.Concurrency), // All that can be unacknowledged.
	}
	d.start(d.handleCasts)
	return d
}

// start does nothing once running has ended.
func (d *dispatcher) start(task func()) {
	d.starting.RLock()
	defer d.starting.RUnlock()
	if d.running.Err() == nil {
		d.work.Go(task)
	}
}

// drain waits for all work, after running has ended.
func (d *dispatcher) drain() {
	d.starting.Lock()
	d.starting.Unlock() //nolint:staticcheck // It waits for any start that saw running alive.
	d.work.Wait()
}

func (d *dispatcher) receive(k *link, raw *amqp.Delivery) {
	m, refusal := decode(raw)
	channel, tag := raw.Acknowledger, raw.DeliveryTag // The body is not kept.
	in := delivery{m, k, sync.OnceFunc(func() { _ = channel.Ack(tag, false) })}
	if refusal != nil {
		d.Logger.Warn("dropped a message", "key", raw.RoutingKey, "bytes", len(raw.Body), "error", refusal)
	}
	switch {
	case m.ID != "":
		d.start(func() { d.serveCall(in, refusal) })
	case refusal != nil:
		in.ack()
	default:
		select {
		case d.casts <- in:
		case <-d.running.Done():
		}
	}
}

func (d *dispatcher) handleCasts() {
	for d.running.Err() == nil {
		select {
		case <-d.running.Done():
		case in := <-d.casts:
			if o, first := d.recentCasts.begin(in.uniqueID); first {
				d.answer(in.Message)
				d.recentCasts.finish(o, nil)
			}
			in.ack()
		}
	}
}

func (d *dispatcher) serveCall(in delivery, refusal error) {
	o, first := d.recentCalls.begin(in.uniqueID)
	if first {
		body, handled := d.handleCall(in.Message, refusal)
		if !handled {
			return // It goes back to the queue with the connection.
		}
		d.recentCalls.finish(o, body)
	} else {
		select {
		case <-o.token:
		case <-in.link.lost.Done():
			return
		case <-d.running.Done():
			return
		}
	}
	d.deliver(in, o)
	in.ack()
	o.token <- struct{}{}
}

func (d *dispatcher) handleCall(m *Message, refusal error) (body []byte, handled bool) {
	if refusal != nil {
		body, _ = d.encode(m, nil, builtin("ValueError", "Berth refused the message: "+refusal.Error()))
		return body, true
	}
	defer d.startHeartbeats(m)()
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
		return d.answer(m), true
	case <-d.running.Done():
		return nil, false
	}
}

// answer runs the handler, and returns the reply to send, if any.
func (d *dispatcher) answer(m *Message) []byte {
	body, err := d.attempt(m)
	if err != nil {
		d.Logger.Error("a message could not be handled", "method", m.Method, "request_id", m.RequestID, "error", err)
		body, _ = d.encode(m, nil, internalFailure)
	}
	return body
}

func (d *dispatcher) attempt(m *Message) (body []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	result, err := d.handle(context.WithoutCancel(d.running), m)
	switch failure := asFailure(err); {
	case errors.Is(err, ErrNoReply):
		return nil, nil
	case err == nil || failure != nil && m.ID != "":
		return d.encode(m, result, failure)
	}
	return nil, err
}

func (d *dispatcher) encode(m *Message, result any, failure *Failure) ([]byte, error) {
	switch {
	case m.ID == "" || d.Shadow:
		return nil, nil
	case failure != nil:
		return failure.encode(m.ID)
	}
	return reply{ID: m.ID, Result: result, Ending: true}.encode()
}
