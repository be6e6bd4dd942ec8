// Package messaging is an oslo.messaging RPC server on RabbitMQ.
//
// A call is acknowledged once the broker has its reply, so one that a killed process was handling
// is delivered again. A handler must therefore be safe to run twice for one call.
package messaging

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/support/texts"
)

// Options say what a [Server] listens to.
type Options struct {
	// URL is oslo's transport_url. Its query overrides Settings.
	URL string
	// Server defaults to the machine's name.
	Exchange, Topic, Server string
	// Shadow takes copies of the topic's messages, and sends nothing.
	Shadow bool
	// Concurrency bounds the calls that are handled at a time. Default 64.
	Concurrency int
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	Settings
}

// Settings are the options of [oslo_messaging_rabbit] that the tags name.
type Settings struct {
	SSL               bool   `oslo:"ssl"`
	CAFile            string `oslo:"ssl_ca_file"`
	CertFile          string `oslo:"ssl_cert_file"`
	KeyFile           string `oslo:"ssl_key_file"`
	VerifyHostname    bool   `oslo:"ssl_enforce_hostname_verification"`
	TLSMinimumVersion string `oslo:"tls_minimum_version"`
	TLSMaximumVersion string `oslo:"tls_maximum_version"`
	LoginMethod       string `oslo:"rabbit_login_method"`

	HeartbeatTimeout time.Duration `oslo:"heartbeat_timeout_threshold"`
	ReconnectDelay   time.Duration `oslo:"kombu_reconnect_delay"`
	FailoverStrategy string        `oslo:"kombu_failover_strategy"`
	RetryInterval    time.Duration `oslo:"rabbit_retry_interval"`
	RetryBackoff     time.Duration `oslo:"rabbit_retry_backoff"`
	RetryIntervalMax time.Duration `oslo:"rabbit_interval_max"`
	ReplyTimeout     time.Duration `oslo:"kombu_missing_consumer_retry_timeout"`

	DurableQueues         bool          `oslo:"amqp_durable_queues"`
	AutoDelete            bool          `oslo:"amqp_auto_delete"`
	HAQueues              bool          `oslo:"rabbit_ha_queues"`
	QuorumQueue           bool          `oslo:"rabbit_quorum_queue"`
	TransientQuorumQueue  bool          `oslo:"rabbit_transient_quorum_queue"`
	QuorumDeliveryLimit   int           `oslo:"rabbit_quorum_delivery_limit"`
	QuorumMaxMemoryLength int64         `oslo:"rabbit_quorum_max_memory_length"`
	QuorumMaxMemoryBytes  int64         `oslo:"rabbit_quorum_max_memory_bytes"`
	TransientQueuesTTL    time.Duration `oslo:"rabbit_transient_queues_ttl"`
	StreamFanout          bool          `oslo:"rabbit_stream_fanout"`
	PrefetchCount         int           `oslo:"rabbit_qos_prefetch_count"`
	CancelOnFailover      bool          `oslo:"enable_cancel_on_failover"`
	UseQueueManager       bool          `oslo:"use_queue_manager"`
	Hostname              string        `oslo:"hostname"`
}

const (
	// maxName is AMQP's limit on the name of a queue or exchange.
	maxName     = 255
	maxPrefetch = 65535
	// minPause keeps settings of zero from making a busy loop.
	minPause = 50 * time.Millisecond
)

// complete fills in the defaults, and refuses what cannot work.
func (o *Options) complete() error {
	machine, _ := os.Hostname() // Without one, Server must be given.
	o.Server, o.Hostname = cmp.Or(o.Server, machine), cmp.Or(o.Hostname, machine)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Concurrency = cmp.Or(o.Concurrency, 64)
	o.PrefetchCount = min(cmp.Or(max(o.PrefetchCount, 0), 256), maxPrefetch)
	o.ReplyTimeout = cmp.Or(o.ReplyTimeout, time.Minute)
	o.ReconnectDelay, o.RetryInterval = max(o.ReconnectDelay, minPause), max(o.RetryInterval, minPause)
	o.RetryIntervalMax = max(o.RetryIntervalMax, o.RetryInterval)
	o.LoginMethod = strings.ToLower(cmp.Or(o.LoginMethod, "amqplain"))
	switch {
	case o.Exchange == "" || o.Topic == "" || o.Server == "":
		return errors.New("an exchange, a topic and a host are needed")
	case max(len(o.Exchange), len(o.Topic)+max(len(o.Server), len(o.Hostname))) > 200:
		return errors.New("control_exchange, or the topic with the host's name, is longer than 200 bytes")
	case o.Concurrency < 1 || o.Concurrency > maxPrefetch:
		return fmt.Errorf("the concurrency must be from 1 to %d", maxPrefetch)
	case o.HAQueues && (o.QuorumQueue || o.TransientQuorumQueue):
		return errors.New("rabbit_ha_queues cannot be used with quorum queues")
	case o.StreamFanout && !o.TransientQuorumQueue:
		return errors.New("rabbit_stream_fanout needs rabbit_transient_quorum_queue")
	case o.login(broker{}) == nil:
		return errors.New("rabbit_login_method must be PLAIN, AMQPLAIN or EXTERNAL")
	}
	_, err := o.tlsConfig("")
	return err
}

// override applies the query of a transport URL. As in oslo, other names are ignored.
func (s *Settings) override(query url.Values) error {
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		name := field.Tag.Get("oslo")
		text := query.Get(name)
		if text == "" {
			continue
		}
		var err error
		switch to := value.Addr().Interface().(type) {
		case *string:
			*to = text
		case *bool:
			*to, err = texts.Bool(text)
		case *int:
			*to, err = strconv.Atoi(text)
		case *int64:
			*to, err = strconv.ParseInt(text, 10, 64)
		case *time.Duration:
			*to, err = time.ParseDuration(text + "s")
		}
		if err != nil {
			return fmt.Errorf("transport_url: the parameter %s has a bad value", name)
		}
	}
	return nil
}
