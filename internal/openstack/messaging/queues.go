package messaging

import (
	"fmt"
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

// queues are all that a server consumes.
func (o *Options) queues(fanoutSuffix string) []queue {
	return []queue{o.topicQueue(o.Topic), o.topicQueue(o.Topic + "." + o.Server), o.fanoutQueue(fanoutSuffix)}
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
		name: "berth_replicas_" + o.Topic, durable: true, autoDelete: true,
		arguments: amqp.Table{"x-queue-type": "classic"},
	}
}

// shadow is a queue that gets the same messages as q, and ends with its connection.
func (q queue) shadow(suffix string) queue {
	return queue{
		name: "berth_shadow_" + q.key + "_" + q.exchange.kind + "_" + suffix, key: q.key, exchange: q.exchange,
		exclusive: true,
		arguments: amqp.Table{
			"x-max-length": shadowLength, "x-max-length-bytes": shadowBytes, "x-overflow": "drop-head",
		},
	}
}
