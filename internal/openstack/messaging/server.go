package messaging

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/berth/berth/internal/support/wait"
)

// Server serves one topic.
type Server struct {
	options   Options
	brokers   []broker
	connected atomic.Bool
}

// NewServer checks the options, and connects to nothing.
func NewServer(options Options) (*Server, error) {
	brokers, query, err := parseURL(options.URL)
	if err == nil {
		err = options.override(query)
	}
	if err == nil {
		err = options.complete()
	}
	if err != nil {
		return nil, err
	}
	return &Server{options: options, brokers: brokers}, nil
}

// Connected reports whether the server is consuming its queues.
func (s *Server) Connected() bool { return s.connected.Load() }

// Run hands each message to handle: calls concurrently, and casts one at a time, in order. A call's
// result is sent as JSON. Run reconnects for as long as ctx lasts. Then it takes no more messages,
// waits for the handlers in progress and their replies, and returns nil. Their context does not end with ctx.
func (s *Server) Run(ctx context.Context, handle func(context.Context, *Message) (result any, err error)) error {
	if s.options.unverified() {
		s.options.Logger.Warn("RabbitMQ's certificate is not verified, as ssl_ca_file is not set")
	}
	d := newDispatcher(ctx, &s.options, handle)
	// The connection outlasts ctx, for the last replies.
	connCtx, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	context.AfterFunc(ctx, func() {
		d.drain()
		end()
	})
	s.stayConnected(connCtx, &listener{Options: &s.options, dispatcher: d, connected: &s.connected})
	return nil
}

func (s *Server) stayConnected(ctx context.Context, l *listener) {
	o, brokers := &s.options, slices.Clone(s.brokers)
	shuffle := func() {
		rand.Shuffle(len(brokers), func(i, j int) { brokers[i], brokers[j] = brokers[j], brokers[i] })
	}
	shuffle() // Replicas spread over the brokers.
	pause, failures := o.RetryInterval, 0
	for next := 0; ; next = (next + 1) % len(brokers) {
		established, err := l.listen(ctx, brokers[next])
		if ctx.Err() != nil {
			return
		}
		if established {
			o.Logger.Warn("lost the connection to RabbitMQ", "broker", brokers[next].address(), "error", err)
			pause, failures = o.RetryInterval, 0
			if wait.Sleep(ctx, o.ReconnectDelay); o.FailoverStrategy == "shuffle" {
				shuffle()
			}
			continue
		}
		o.Logger.Error("cannot listen on RabbitMQ", "broker", brokers[next].address(), "error", err)
		if failures++; failures%len(brokers) == 0 {
			wait.Sleep(ctx, pause)
			pause = min(pause+max(o.RetryBackoff, 0), o.RetryIntervalMax)
		}
	}
}
