package messaging

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTransportURLs(t *testing.T) {
	for text, want := range map[string][]broker{
		"rabbit://":             {{"localhost", "5672", "guest", "guest", "/"}},
		"rabbit://u:p@one:1/":   {{"one", "1", "u", "p", "/"}},
		"rabbit://u:p@one//":    {{"one", "5672", "u", "p", "/"}},
		"kombu://u:p@one/%2Fa":  {{"one", "5672", "u", "p", "/a"}},
		"rabbit://u:p@[::1]/a?": {{"::1", "5672", "u", "p", "a"}},
		"rabbit://a%40b:p@:%2C+%zz%C3%A9@one_1,c:d@[fd00::2]:5671,three,/nova?ssl=1": {
			{"one_1", "5672", "a@b", "p@:,+%zzé", "nova"}, {"fd00::2", "5671", "c", "d", "nova"},
			{"three", "5672", "guest", "guest", "nova"},
		},
	} {
		brokers, _, err := parseURL(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, brokers, text)
	}
}

func TestBadOptionsAreRefusedWithoutThePassword(t *testing.T) {
	const good = "rabbit://u:hunter2@one/?"
	for text, why := range map[string]string{
		"":                            "is not set",
		"u:hunter2@one":               "must start with rabbit://",
		"amqp://u:hunter2@one":        "must start with rabbit://",
		"rabbit://u:hunter2,x@one":    "broker 1 must be",
		"rabbit://u:1/hunter2@one":    "percent-encode",
		"rabbit://u:1#hunter2@one":    "percent-encode",
		"rabbit://u:hunter2@one:1e9/": "broker 1 must be",
		"rabbit://,":                  "from 1 to 64",

		"rabbit://" + strings.Repeat("a,", 65):            "from 1 to 64",
		good + "ssl=hunter2":                              "ssl has a bad value",
		good + "ssl=1&ssl_ca_file=options_test.go":        "holds no PEM",
		good + "ssl=1&ssl_cert_file=missing":              "ssl_cert_file",
		good + "ssl=1&tls_minimum_version=1.1":            "must be 1.2 or 1.3",
		good + "rabbit_login_method=RABBIT-CR-DEMO":       "rabbit_login_method",
		good + "rabbit_ha_queues=1&rabbit_quorum_queue=1": "cannot be used with quorum",
		good + "rabbit_stream_fanout=1":                   "needs rabbit_transient_quorum_queue",
		good + "hostname=" + strings.Repeat("h", 200):     "longer than 200 bytes",
	} {
		_, err := NewServer(Options{URL: text, Exchange: "e", Topic: "t"})
		require.ErrorContains(t, err, why, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTheQueryOverridesTheSettings(t *testing.T) {
	s, err := NewServer(Options{
		URL:      "rabbit://one/?amqp_durable_queues=False&kombu_reconnect_delay=0.5&rabbit_quorum_delivery_limit=-1&other=1",
		Exchange: "e", Topic: "t", Settings: Settings{DurableQueues: true, QuorumQueue: true},
	})
	require.NoError(t, err)
	assert.False(t, s.options.DurableQueues)
	assert.Equal(t, 500*time.Millisecond, s.options.ReconnectDelay)
	assert.EqualValues(t, map[string]any{"x-queue-type": "quorum", "x-delivery-limit": int64(-1)},
		s.options.topicQueue("t").arguments)
}
