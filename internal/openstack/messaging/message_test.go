package messaging

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const address = `"_msg_id": "id", "_reply_q": "reply_host:nova-conductor:1", "_unique_id": "u"`

func wrap(version, message string) []byte {
	body, _ := json.Marshal(map[string]string{"oslo.version": version, "oslo.message": message})
	return body
}

func TestWhatPythonWritesIsDecoded(t *testing.T) {
	m, err := decode(&amqp.Delivery{Redelivered: true, Body: wrap("2.0",
		`{"method": "m", "namespace": null, "args": {"a": "\ud800"}, "_timeout": null, "_context_timestamp": null, `+address+`}`)})
	require.NoError(t, err)
	assert.Equal(t, &Message{
		ID: "id", Method: "m", Version: "1.0", Args: []byte(`{"a": "\ud800"}`),
		Redelivered: true, replyQueue: "reply_host:nova-conductor:1", uniqueID: "u",
	}, m)

	m, err = decode(&amqp.Delivery{Body: []byte(`{"method": "m", "_timeout": 1e300}`)})
	require.NoError(t, err)
	assert.Equal(t, "{}", string(m.Args))
	assert.Positive(t, m.MonitorTimeout)
}

func TestARefusalGoesToTheTrueAddress(t *testing.T) {
	const imitation = `"args": {"_msg_id": "other", "_reply_q": "other"}, `
	for why, d := range map[string]amqp.Delivery{
		"version 2.0":     {Body: wrap("3.0", `{"method": "m", `+imitation+address+`}`)},
		"wrong type":      {Body: wrap("2.0", `{"method": 1, `+imitation+address+`}`)},
		"needs a method":  {Body: []byte(`{` + imitation + address + `}`)},
		"longer than 255": {Body: wrap("2.0", `{"method": "`+strings.Repeat("m", 256)+`", `+address+`}`)},
		"not JSON": {
			Body: wrap("2.0", `{"method": "m", "args": {"a": `+strings.Repeat("[", 20000)+strings.Repeat("]", 20000)+`}, `+address+`}`),
		},
	} {
		m, err := decode(&d)
		require.ErrorContains(t, err, why)
		assert.Equal(t, &Message{ID: "id", replyQueue: "reply_host:nova-conductor:1", uniqueID: "u"}, m, why)
	}
	for why, d := range map[string]amqp.Delivery{
		"no reply queue":         {Body: []byte(`{"method": "m", "_msg_id": "id"}`)},
		"neither gzip nor bz2":   {Headers: amqp.Table{"compression": "application/zstd"}},
		"cannot be decompressed": {Headers: amqp.Table{"compression": "application/x-gzip"}, Body: []byte("plain")},
	} {
		m, err := decode(&d)
		require.ErrorContains(t, err, why)
		assert.Empty(t, m.ID, why)
	}
}

func TestAFailureIsFoundHoweverItIsReturned(t *testing.T) {
	f := Failure{Class: "C", Module: "m", Message: "text"}
	for _, err := range []error{f, &f, fmt.Errorf("wrapped: %w", &f)} {
		assert.Equal(t, &f, asFailure(err))
	}
	body, err := f.encode("id")
	require.NoError(t, err)
	var e envelope
	var r reply
	require.NoError(t, json.Unmarshal(body, &e))
	require.NoError(t, json.Unmarshal([]byte(e.Message), &r))
	assert.JSONEq(t, `{"class": "C", "module": "m", "message": "text", "args": [], "kwargs": {}, "tb": []}`, *r.Failure)
}

func TestAReplyThatTheBrokerWouldRefuseIsAnError(t *testing.T) {
	_, err := reply{Result: strings.Repeat("x", maxReplyBytes)}.encode()
	assert.ErrorContains(t, err, "limit of 16 MiB")
}

func TestHistoryForgetsTheOldestButNothingInProgress(t *testing.T) {
	var h history
	isNew := func(id string) bool { _, first := h.begin(id); return first }
	require.True(t, isNew("running"))
	for i := range maxRemembered + 1 {
		o, _ := h.begin(strconv.Itoa(i))
		h.finish(o, nil)
	}
	assert.Equal(t, []bool{false, false, true, true, true}, []bool{isNew("running"), isNew("1"), isNew("0"), isNew(""), isNew("")})
	large := make([]byte, maxReplyBytes)
	for _, id := range []string{"a", "b", "c"} {
		o, _ := h.begin(id)
		h.finish(o, large)
	}
	assert.Equal(t, []bool{true, false, false}, []bool{isNew("a"), isNew("b"), isNew("c")})
}

func FuzzDecode(f *testing.F) {
	f.Add(wrap("2.0", `{"method": "m", "args": {}, `+address+`}`), "")
	f.Add([]byte("BZh9"), "application/x-bz2")
	f.Fuzz(func(t *testing.T, body []byte, compression string) {
		m, err := decode(&amqp.Delivery{Body: body, Headers: amqp.Table{"compression": compression}})
		assert.True(t, m.ID == "" || m.replyQueue != "" && len(m.replyQueue) <= maxName)
		assert.True(t, err != nil || m.Method != "" && m.Args.Kind() == '{')
	})
}
