package messaging

import (
	"context"
	"errors"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

var errNoQueue = errors.New("the caller's reply queue does not exist")

// publisher sends replies over one connection. A reply that the broker refuses closes
// only the publisher's channel, and the next reply opens another.
type publisher struct {
	connection *connection

	mu      sync.Mutex
	current *confirmChannel
}

// confirmChannel is a channel in confirm mode.
type confirmChannel struct {
	*amqp.Channel
	// queries ask whether a confirmed message was returned first.
	queries chan returnQuery
	closed  chan struct{}
}

type returnQuery struct {
	id       string
	returned chan bool
}

func (p *publisher) channel() (*confirmChannel, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && !p.current.IsClosed() {
		return p.current, nil
	}
	defer p.connection.abortAfter(context.Background(), loginTimeout)()
	channel, err := p.connection.Channel()
	if err == nil {
		err = channel.Confirm(false)
	}
	if err != nil {
		return nil, err
	}
	p.current = &confirmChannel{Channel: channel, queries: make(chan returnQuery), closed: make(chan struct{})}
	go p.current.trackReturns(channel.NotifyReturn(make(chan amqp.Return)))
	return p.current, nil
}

// trackReturns answers the queries. As returns has no buffer, it has noted a message's return
// before that message's confirmation can be seen.
func (c *confirmChannel) trackReturns(returns <-chan amqp.Return) {
	defer close(c.closed)
	returned := map[string]bool{}
	for {
		select {
		case r, open := <-returns:
			if !open {
				return
			}
			returned[r.MessageId] = true
		case query := <-c.queries:
			query.returned <- returned[query.id]
			delete(returned, query.id)
		}
	}
}

// send returns nil once the broker has put the body in the queue.
func (p *publisher) send(ctx context.Context, queue string, body []byte) error {
	c, err := p.channel()
	if err != nil {
		return err
	}
	query := returnQuery{randomHex(), make(chan bool, 1)}
	confirmation, err := c.PublishWithDeferredConfirm("", queue, true, false, amqp.Publishing{
		ContentType: "application/json", ContentEncoding: "utf-8", DeliveryMode: amqp.Persistent,
		Headers: amqp.Table{}, MessageId: query.id, Body: body,
	})
	if err != nil {
		return err
	}
	taken, err := confirmation.WaitContext(ctx)
	if err != nil {
		return err
	}
	select {
	case c.queries <- query:
	case <-c.closed:
		return amqp.ErrClosed
	}
	if <-query.returned {
		return errNoQueue
	}
	if !taken {
		return errors.New("the broker did not take the reply")
	}
	return nil
}
