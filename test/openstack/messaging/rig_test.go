//go:build openstack

// Package messaging tests the RPC server on the lab's RabbitMQ, with oslo.messaging as its peer.
package messaging

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack/messaging"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

const patience = 30 * time.Second

type (
	object  = map[string]any
	handler = func(context.Context, *messaging.Message) (any, error)
)

// outcome is the peer's answer to an order.
type outcome struct {
	ID, Error string
	Result    any
	Kwargs    object
}

// peer is one peer.py for all tests. It ends with its input.
var peer struct {
	sync.Once
	orders  io.Writer
	waiting sync.Map
}

func startPeer(t *testing.T) {
	cmd := exec.Command(filepath.Join(berthtest.Root(t), "test", "lab", "openstack"), "python", "-W", "ignore", "peer.py")
	if testing.Verbose() {
		cmd.Stderr = os.Stderr
	}
	var err error
	peer.orders, err = cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	go func() {
		for decoder := json.NewDecoder(out); ; {
			var o outcome
			if decoder.Decode(&o) != nil {
				return
			}
			if to, ok := peer.waiting.LoadAndDelete(o.ID); ok {
				to.(chan outcome) <- o
			}
		}
	}()
}

func novaConf() string { return filepath.Join(filepath.Dir(cloudtest.CloudsYAML()), "nova.conf") }

// rig is one test's exchange and topic, which have the same name. Both sides take their settings from query.
type rig struct {
	*testing.T
	broker       *url.URL
	topic, query string
	connection   *amqp.Connection
	log          lockedText
}

func newRig(t *testing.T, query string) *rig {
	cloudtest.NeedLab(t, "it uses its broker")
	t.Parallel()
	peer.Do(func() { startPeer(t) })
	cfg, _, err := config.Load([]string{novaConf()}, nil)
	require.NoError(t, err)
	r := &rig{T: t, topic: "berth-test-" + rand.Text()[:8], query: "rabbit_transient_queues_ttl=120&" + query}
	r.broker, err = url.Parse(cfg.TransportURL)
	require.NoError(t, err)
	r.connection, err = amqp.Dial(fmt.Sprintf("amqp://%s@%s/", r.broker.User, r.broker.Host))
	require.NoError(t, err)
	t.Cleanup(func() {
		channel := r.channel()
		for _, name := range []string{r.topic, r.topic + ".berth", r.topic + ".oslo", r.topic + "_fanout"} {
			_, _ = channel.QueueDelete(name, false, false, false)
			_ = channel.ExchangeDelete(name, false, false)
		}
		_ = r.connection.Close()
		require.NotContains(t, r.log.String(), "hunter2")
		if t.Failed() {
			t.Log(r.log.String())
		}
	})
	return r
}

func (r *rig) channel() *amqp.Channel {
	channel, err := r.connection.Channel()
	require.NoError(r, err)
	return channel
}

// url leads to the broker, or to the given addresses.
func (r *rig) url(addresses ...string) string {
	if addresses == nil {
		addresses = []string{r.broker.Host}
	}
	user := r.broker.User.String() + "@"
	return "rabbit://" + user + strings.Join(addresses, ","+user) + "/?" + r.query
}

func (r *rig) options(addresses ...string) messaging.Options {
	return messaging.Options{
		URL: r.url(addresses...), Exchange: r.topic, Topic: r.topic, Server: "berth",
		Logger: slog.New(slog.NewTextHandler(&r.log, nil)),
	}
}

// server is a running [messaging.Server]. Its stop waits for Run.
type server struct {
	*messaging.Server
	stop func()
}

func (r *rig) launch(options messaging.Options, handle handler) server {
	s, err := messaging.NewServer(options)
	require.NoError(r, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx, handle) }()
	stop := sync.OnceFunc(func() { cancel(); require.NoError(r, take(r, ended)) })
	r.Cleanup(stop)
	return server{s, stop}
}

func (r *rig) serve(options messaging.Options, handle handler) server {
	s := r.launch(options, handle)
	r.await("the server is connected", s.Connected)
	return s
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	require.Eventually(r, holds, patience, 10*time.Millisecond, what)
}

func (r *rig) awaitLog(text string) {
	r.Helper()
	r.await("the log has "+text, func() bool { return strings.Contains(r.log.String(), text) })
}

func (r *rig) check() messaging.Report {
	report, err := messaging.Check(context.Background(), r.options())
	require.NoError(r, err)
	return report
}

// order gives the peer an order, and does not wait.
func (r *rig) order(verb string, fields object) <-chan outcome {
	id, to := rand.Text(), make(chan outcome, 1)
	order := object{"id": id, "verb": verb, "topic": r.topic, "url": r.url()}
	for key, value := range fields {
		order[key] = value
	}
	peer.waiting.Store(id, to)
	require.NoError(r, json.NewEncoder(peer.orders).Encode(order))
	return to
}

func (r *rig) must(verb string, fields object) any {
	r.Helper()
	o := take(r, r.order(verb, fields))
	require.Empty(r, o.Error)
	return o.Result
}

func take[T any](r *rig, from <-chan T) (value T) {
	r.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		require.Fail(r, "nothing came")
	}
	return value
}

// recorder answers "berth". It holds a message with the method "slow" until release is called.
type recorder struct {
	seen     chan *messaging.Message
	released context.Context
	release  func()
}

func (r *rig) recorder() *recorder {
	c := &recorder{seen: make(chan *messaging.Message, 1000)}
	c.released, c.release = context.WithCancel(r.Context())
	return c
}

func (c *recorder) handle(_ context.Context, m *messaging.Message) (any, error) {
	if c.seen <- m; m.Method == "slow" {
		<-c.released.Done()
	}
	return "berth", nil
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
