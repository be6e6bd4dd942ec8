package messaging

import (
	"context"
	"errors"
	"fmt"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Report is what [Check] found.
type Report struct {
	// Reached has the addresses of the brokers that took the login, and Unreached the errors of the rest.
	Reached   []string
	Unreached []error
	// Unverified says that TLS is on, and takes any certificate.
	Unverified bool
	// Mismatch says how a queue or exchange differs from what a server would declare.
	Mismatch error
	// Exists, Waiting and Consumers are about the topic's queue. Replicas of the consumers are Berths.
	Exists                       bool
	Waiting, Consumers, Replicas int
}

// Check logs in at each broker and looks at the queues. It creates and consumes nothing.
// The error says that the options are bad, or that no broker could be asked.
func Check(ctx context.Context, options Options) (Report, error) {
	s, err := NewServer(options)
	if err != nil {
		return Report{}, err
	}
	connections, errs := make([]*connection, len(s.brokers)), make([]error, len(s.brokers))
	var logins sync.WaitGroup
	for i, b := range s.brokers {
		logins.Go(func() { connections[i], errs[i] = s.options.dial(ctx, b) })
	}
	logins.Wait()
	r := Report{Unverified: s.options.unverified()}
	var c *connection
	for i, b := range s.brokers {
		if errs[i] != nil {
			r.Unreached = append(r.Unreached, fmt.Errorf("%s: %w", b.address(), errs[i]))
			continue
		}
		c, r.Reached = connections[i], append(r.Reached, b.address())
		defer c.close()
	}
	if c == nil {
		return r, errors.Join(r.Unreached...)
	}
	defer c.abortAfter(ctx, declareTimeout)()
	err = r.inspect(c, &s.options)
	return r, err
}

func (r *Report) inspect(c *connection, o *Options) error {
	r.Mismatch = c.checkExisting(o.queues(randomHex()))
	replicas, _ := c.find(o.replicaQueue().name) // It is there only while a Berth serves.
	state, err := c.find(o.Topic)
	if refusedWith(err, amqp.NotFound) {
		return nil
	}
	r.Exists, r.Waiting, r.Consumers = err == nil, state.Messages, state.Consumers
	r.Replicas = min(replicas.Consumers, state.Consumers)
	return err
}
