package messaging

import (
	"errors"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A shadow's queues drop their oldest message past these limits, and so never refuse a publisher.
const (
	shadowLength = 1000
	shadowBytes  = 64 << 20
)

type exchange struct {
	name, kind          string
	durable, autoDelete bool
}

// queue is a queue with its binding. The broker refuses to declare one that exists with other
// properties, so these must be just what oslo.messaging would give.
type queue struct {
	name, key                      string
	exchange                       exchange
	durable, autoDelete, exclusive bool
	arguments                      amqp.Table
}

// topicQueue is the queue of the topic, or of topic.server.
func (o *Options) topicQueue(name string) queue {
	durable := o.DurableQueues || o.QuorumQueue
	return queue{
		name: name, key: name, exchange: exchange{o.Exchange, amqp.ExchangeTopic, durable, o.AutoDelete},
		durable: durable, autoDelete: o.AutoDelete, arguments: o.arguments(o.QuorumQueue),
	}
}

// fanoutQueue is one server's queue for what is sent to all, or the stream that they share.
func (o *Options) fanoutQueue(suffix string) queue {
	name, durable := o.Topic+"_fanout", o.TransientQuorumQueue
	q := queue{
		name: name + "_" + suffix, key: o.Topic, exchange: exchange{name, amqp.ExchangeFanout, durable, true},
		durable: durable, arguments: o.arguments(durable),
	}
	seconds := int64(o.TransientQueuesTTL / time.Second)
	switch {
	case o.StreamFanout:
		q.name, q.arguments = name, amqp.Table{"x-queue-type": "stream"}
		if seconds > 0 {
			q.arguments["x-max-age"] = fmt.Sprintf("%ds", seconds)
		}
	case seconds > 0:
		q.arguments["x-expires"] = seconds * 1000
	}
	return q
}

func (s *Settings) arguments(quorum bool) amqp.Table {
	table := amqp.Table{}
	if s.HAQueues {
		table["x-ha-policy"] = "all"
	}
	if !quorum {
		return table
	}
	table["x-queue-type"] = "quorum"
	for name, limit := range map[string]int64{
		"x-delivery-limit":       int64(s.QuorumDeliveryLimit),
		"x-max-in-memory-length": s.QuorumMaxMemoryLength,
		"x-max-in-memory-bytes":  s.QuorumMaxMemoryBytes,
	} {
		if limit != 0 {
			table[name] = limit
		}
	}
	return table
}

// replicaQueue stays empty. Each serving Berth consumes it, so that [Check] can tell them from other consumers.
func (o *Options) replicaQueue() queue {
	return queue{
		name: "berth_replicas_" + o.Topic, durable: true, autoDelete: true, arguments: amqp.Table{"x-queue-type": "classic"},
	}
}

// shadow is a queue that gets the same messages as q, and ends with its connection.
func (q queue) shadow(suffix string) queue {
	return queue{
		name: "berth_shadow_" + q.key + "_" + q.exchange.kind + "_" + suffix, key: q.key, exchange: q.exchange,
		exclusive: true,
		arguments: amqp.Table{"x-max-length": shadowLength, "x-max-length-bytes": shadowBytes, "x-overflow": "drop-head"},
	}
}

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
	err = c.try(func(channel *amqp.Channel) error {
		state, err = channel.QueueDeclarePassive(name, false, false, false, false, nil)
		return err
	})
	return state, err
}

// declareExchange settles for a transient exchange that is there already, as oslo.messaging does.
// That then makes a classic queue transient too, which the result reflects.
func (c *connection) declareExchange(q queue) (queue, error) {
	err := c.try(q.exchange.declare)
	if q.exchange.durable && differsInDurability(err) {
		q.exchange.durable, q.durable = false, !q.isClassic()
		err = c.try(q.exchange.declare)
	}
	return q, explain(err)
}

func (c *connection) declareQueue(q queue) error {
	err := c.try(q.declare)
	if q.durable && q.isClassic() && differsInDurability(err) {
		q.durable = false
		err = c.try(q.declare)
	}
	return explain(err)
}

// bind makes a queue ready to consume. A shadow creates no exchange: a wrong one would shut Nova out.
func (c *connection) bind(q queue) (err error) {
	if !q.exclusive {
		q, err = c.declareExchange(q)
	} else if err = c.try(q.exchange.find); refusedWith(err, amqp.NotFound) {
		err = fmt.Errorf("there is no exchange %s to shadow; is its service running?", q.exchange.name)
	}
	if err == nil {
		err = c.declareQueue(q)
	}
	if err != nil {
		return err
	}
	return c.try(func(channel *amqp.Channel) error {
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

func explain(err error) error {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.PreconditionFailed {
		return fmt.Errorf("[oslo_messaging_rabbit] does not match the broker; give Berth the same settings as Nova: %s",
			strings.TrimPrefix(refusal.Reason, "PRECONDITION_FAILED - "))
	}
	return err
}
