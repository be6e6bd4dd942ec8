package messaging

import (
	"errors"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

func (e exchange) declare(channel *amqp.Channel) error {
	return channel.ExchangeDeclare(e.name, e.kind, e.durable, e.autoDelete, false, false, nil)
}

func (e exchange) find(channel *amqp.Channel) error {
	return channel.ExchangeDeclarePassive(e.name, e.kind, e.durable, e.autoDelete, false, false, nil)
}

func (q queue) declare(channel *amqp.Channel) error {
	_, err := channel.QueueDeclare(q.name, q.durable, q.autoDelete, q.exclusive, false, q.arguments)
	return err
}

// find reports on a queue that exists.
func (c *connection) find(name string) (state amqp.Queue, err error) {
	err = c.withChannel(func(channel *amqp.Channel) error {
		state, err = channel.QueueDeclarePassive(name, false, false, false, false, nil)
		return err
	})
	return state, err
}

// declareExchange accepts a transient exchange that is there already, as oslo.messaging does.
// That then makes a classic queue transient too, which the result reflects.
func (c *connection) declareExchange(q queue) (queue, error) {
	err := c.withChannel(q.exchange.declare)
	if q.exchange.durable && differsInDurability(err) {
		q.exchange.durable, q.durable = false, !q.isClassic()
		err = c.withChannel(q.exchange.declare)
	}
	return q, explainMismatch(err)
}

func (c *connection) declareQueue(q queue) error {
	err := c.withChannel(q.declare)
	if q.durable && q.isClassic() && differsInDurability(err) {
		q.durable = false
		err = c.withChannel(q.declare)
	}
	return explainMismatch(err)
}

// checkExisting returns an error if a queue or exchange exists with other properties. Declaring one
// that exists changes nothing, and is the only way to compare them.
func (c *connection) checkExisting(queues []queue) (err error) {
	for _, q := range queues {
		if c.withChannel(q.exchange.find) == nil {
			q, err = c.declareExchange(q)
		}
		if _, missing := c.find(q.name); err == nil && missing == nil {
			err = c.declareQueue(q)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bind makes a queue ready to consume. A shadow creates no exchange: a wrong one would shut Nova out.
func (c *connection) bind(q queue) (err error) {
	if !q.exclusive {
		q, err = c.declareExchange(q)
	} else if err = c.withChannel(q.exchange.find); refusedWith(err, amqp.NotFound) {
		err = fmt.Errorf("there is no exchange %s to shadow; is its service running?", q.exchange.name)
	}
	if err == nil {
		err = c.declareQueue(q)
	}
	if err != nil {
		return err
	}
	return c.withChannel(func(channel *amqp.Channel) error {
		return channel.QueueBind(q.name, q.key, q.exchange.name, false, nil)
	})
}

func (q queue) isClassic() bool { return q.arguments["x-queue-type"] == nil }

func refusedWith(err error, code int) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Code == code
}

func differsInDurability(err error) bool {
	return refusedWith(err, amqp.PreconditionFailed) && strings.Contains(err.Error(), "inequivalent arg 'durable'")
}

func explainMismatch(err error) error {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.PreconditionFailed {
		return fmt.Errorf("[oslo_messaging_rabbit] does not match the broker; give Berth the same settings as Nova: %s",
			strings.TrimPrefix(refusal.Reason, "PRECONDITION_FAILED - "))
	}
	return err
}
