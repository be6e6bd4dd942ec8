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
	current *confirming
}

// confirming is a channel in confirm mode.
type confirming struct {
	*amqp.Channel
	// inquiries ask whether a confirmed message was returned first.
	inquiries chan inquiry
	closed    chan struct{}
}

type inquiry struct {
	id       string
	returned chan bool
}

func (p *publisher) channel() (*confirming, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && !p.current.IsClosed() {
		return p.current, nil
	}
	defer p.connection.within(context.Background(), loginTimeout)()
	channel, err := p.connection.Channel()
	if err == nil {
		err = channel.Confirm(false)
	}
	if err != nil {
		return nil, err
	}
	p.current = &confirming{Channel: channel, inquiries: make(chan inquiry), closed: make(chan struct{})}
	go p.current.collect(channel.NotifyReturn(make(chan amqp.Return)))
	return p.current, nil
}

// collect has noted a message's return before its confirmation can be seen, as returns has no buffer.
func (c *confirming) collect(returns <-chan amqp.Return) {
	defer close(c.closed)
	returned := map[string]bool{}
	for {
		select {
		case r, open := <-returns:
			if !open {
				return
			}
			returned[r.MessageId] = true
		case i := <-c.inquiries:
			i.returned <- returned[i.id]
			delete(returned, i.id)
		}
	}
}

// send returns nil once the broker has put the body in the queue.
func (p *publisher) send(ctx context.Context, queue string, body []byte) error {
	c, err := p.channel()
	if err != nil {
		return err
	}
	i := inquiry{randomHex(), make(chan bool, 1)}
	confirmation, err := c.PublishWithDeferredConfirm("", queue, true, false, amqp.Publishing{
		ContentType: "application/json", ContentEncoding: "utf-8", DeliveryMode: amqp.Persistent,
		Headers: amqp.Table{}, MessageId: i.id, Body: body,
	})
	if err != nil {
		return err
	}
	taken, err := confirmation.WaitContext(ctx)
	if err != nil {
		return err
	}
	select {
	case c.inquiries <- i:
	case <-c.closed:
		return amqp.ErrClosed
	}
	if <-i.returned {
		return errNoQueue
	}
	if !taken {
		return errors.New("the broker did not take the reply")
	}
	return nil
}
