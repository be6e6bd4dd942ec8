package messaging

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// maxManagedQueues bounds the search for a fanout queue that no other Berth on the machine uses.
const maxManagedQueues = 64

// listener consumes the queues, over one connection after another.
type listener struct {
	*Options
	dispatcher *dispatcher
	connected  *atomic.Bool

	// suffix ends the fanout queue's name. It is kept, so that casts wait there during a reconnection.
	suffix string
	// A stream is resumed at nextOffset, or at the time attached if it has given nothing yet.
	nextOffset atomic.Int64
	attached   time.Time
}

// link is a connection in use.
type link struct {
	publisher
	// lost ends with the connection or any of its consumers, and says why.
	lost      context.Context
	markLost  context.CancelCauseFunc
	consumers []*amqp.Channel
}

const consumerTag = "berth"

// listen serves until the connection is lost or ctx ends. It reports whether it got as far as serving.
func (l *listener) listen(ctx context.Context, b broker) (established bool, err error) {
	c, err := l.dial(ctx, b)
	if err != nil {
		return false, err
	}
	defer c.close()
	k := &link{publisher: publisher{connection: c}}
	k.lost, k.markLost = context.WithCancelCause(ctx)
	defer k.markLost(nil)
	closed := c.NotifyClose(make(chan *amqp.Error, 1))
	go func() { k.markLost(closeError(<-closed, amqp.ErrClosed)) }()
	l.dispatcher.link.Store(k)

	running := l.dispatcher.running
	if running.Err() == nil {
		if err := l.subscribe(ctx, k); err != nil {
			return false, err
		}
		l.connected.Store(true)
		l.Logger.Info("listening on RabbitMQ", "broker", b.address(), "topic", l.Topic, "shadow", l.Shadow)
	}
	select {
	case <-k.lost.Done():
	case <-running.Done():
	}
	l.connected.Store(false)
	if running.Err() != nil {
		l.shutDown(k)
	}
	return true, context.Cause(k.lost)
}

// closeError avoids a nil *amqp.Error in a non-nil error.
func closeError(reason *amqp.Error, otherwise error) error {
	if reason == nil {
		return otherwise
	}
	return reason
}

func (l *listener) subscribe(ctx context.Context, k *link) error {
	defer k.connection.abortAfter(ctx, declareTimeout)()
	queues := l.queues(l.fanoutSuffix(k.connection))
	if l.Shadow {
		suffix := randomHex() // The broker may still hold the last connection's queues.
		queues = []queue{l.topicQueue(l.Topic).shadow(suffix), l.fanoutQueue("").shadow(suffix)}
	} else if err := k.connection.checkExisting(queues); err != nil {
		return err // Wrong settings must create nothing, or oslo.messaging could not take over again.
	}
	for _, q := range queues {
		if err := k.connection.bind(q); err != nil {
			return err
		}
	}
	if !l.Shadow {
		l.registerReplica(k)
		_, _ = k.channel() // It saves the first reply two round trips.
	}
	for _, q := range queues {
		if err := l.consume(k, q); err != nil {
			return fmt.Errorf("consuming %s: %w", q.name, err)
		}
	}
	l.attached = cmp.Or(l.attached, time.Now())
	return nil
}

func (l *listener) fanoutSuffix(c *connection) string {
	managed := l.UseQueueManager && !l.StreamFanout && !l.Shadow
	for n := 1; managed && l.suffix == "" && n <= maxManagedQueues; n++ {
		suffix := fmt.Sprintf("%s:berth:%d", l.Hostname, n)
		if state, _ := c.find(l.fanoutQueue(suffix).name); state.Consumers == 0 {
			l.suffix = suffix
		}
	}
	l.suffix = cmp.Or(l.suffix, randomHex())
	return l.suffix
}

// registerReplica consumes the queue by which [Check] counts the Berths. If that fails, only the count is wrong.
func (l *listener) registerReplica(k *link) {
	q := l.replicaQueue()
	channel, err := k.connection.Channel()
	if err == nil && q.declare(channel) == nil && channel.Qos(1, 0, false) == nil {
		_, _ = channel.Consume(q.name, consumerTag, false, false, false, false, nil)
		k.consumers = append(k.consumers, channel)
	}
}

func (l *listener) consume(k *link, q queue) error {
	prefetch, arguments := l.Concurrency, amqp.Table{}
	if q.exchange.kind == amqp.ExchangeFanout {
		prefetch = l.PrefetchCount
	}
	stream := q.arguments["x-queue-type"] == "stream"
	if stream {
		arguments["x-stream-offset"] = l.streamOffset()
	} else if l.CancelOnFailover {
		arguments["x-cancel-on-ha-failover"] = true
	}
	channel, err := k.connection.Channel()
	if err != nil {
		return err
	}
	closed := channel.NotifyClose(make(chan *amqp.Error, 1))
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.Consume(q.name, consumerTag, false, false, false, false, arguments)
	if err != nil {
		return err
	}
	k.consumers = append(k.consumers, channel)
	go func() {
		for d := range deliveries {
			if offset, ok := d.Headers["x-stream-offset"].(int64); ok && stream {
				l.nextOffset.Store(offset + 1)
			}
			l.dispatcher.receive(k, &d)
		}
		var reason *amqp.Error
		if channel.IsClosed() {
			reason = <-closed
		}
		if l.dispatcher.running.Err() == nil {
			k.markLost(closeError(reason, fmt.Errorf("the broker stopped delivering from %s", q.name)))
		}
	}()
	return nil
}

func (l *listener) streamOffset() any {
	if offset := l.nextOffset.Load(); offset > 0 {
		return offset
	}
	if !l.attached.IsZero() {
		return l.attached
	}
	return "next" // Earlier casts are out of date.
}

// shutDown stops consuming, waits for the last replies, and removes the fanout queue, which would only fill up.
func (l *listener) shutDown(k *link) {
	done := k.connection.abortAfter(context.Background(), loginTimeout)
	for _, channel := range k.consumers {
		_ = channel.Cancel(consumerTag, false) // It fails only if the connection is gone already.
	}
	done()
	<-k.lost.Done()
	defer k.connection.abortAfter(context.Background(), closeTimeout)()
	for _, channel := range k.consumers {
		_ = channel.Close() // The broker answers after it has taken the acknowledgements.
	}
	if !l.Shadow && !l.StreamFanout && l.suffix != "" {
		_ = k.connection.withChannel(func(channel *amqp.Channel) error {
			_, err := channel.QueueDelete(l.fanoutQueue(l.suffix).name, false, false, false)
			return err
		})
	}
}
