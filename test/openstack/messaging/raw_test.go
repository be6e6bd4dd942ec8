//go:build openstack

package messaging

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// caller sends what oslo.messaging would not, and sees every reply.
type caller struct {
	*rig
	channel  *amqp.Channel
	queue    string
	replies  chan amqp.Delivery
	confirms []*amqp.DeferredConfirmation
}

func (r *rig) caller() *caller {
	c := &caller{rig: r, channel: r.channel(), replies: make(chan amqp.Delivery, 2000)}
	require.NoError(r, c.channel.Confirm(false))
	c.listen("reply_" + r.topic)
	return c
}

func (c *caller) listen(queue string) {
	_, err := c.channel.QueueDeclare(queue, false, false, true, false, nil)
	require.NoError(c, err)
	deliveries, err := c.channel.Consume(queue, "", true, false, false, false, nil)
	require.NoError(c, err)
	c.queue = queue
	go func() {
		for d := range deliveries {
			c.replies <- d
		}
	}()
}

func (c *caller) call(id, method, args string) []byte {
	body, err := json.Marshal(object{"oslo.version": "2.0", "oslo.message": fmt.Sprintf(
		`{"method": %q, "args": %s, "_msg_id": %q, "_reply_q": %q, "_unique_id": %[3]q, "_context_auth_token": "hunter2"}`,
		method, args, id, c.queue)})
	require.NoError(c, err)
	return body
}

func (c *caller) publish(body []byte, headers amqp.Table) {
	confirm, err := c.channel.PublishWithDeferredConfirm(c.topic, c.topic, false, false,
		amqp.Publishing{ContentType: "application/json", Headers: headers, Body: body})
	require.NoError(c, err)
	c.confirms = append(c.confirms, confirm)
}

func (c *caller) awaitConfirms() {
	for _, confirm := range c.confirms {
		require.True(c, confirm.Wait())
	}
}

// reply returns the id of the next reply's call, and its failure.
func (c *caller) reply() (id, failure string) {
	c.Helper()
	var envelope map[string]string
	require.NoError(c, json.Unmarshal(take(c.rig, c.replies).Body, &envelope))
	var reply struct {
		ID      string `json:"_msg_id"`
		Failure string
	}
	require.NoError(c, json.Unmarshal([]byte(envelope["oslo.message"]), &reply))
	return reply.ID, reply.Failure
}

func (c *caller) expectReply(id string) {
	c.Helper()
	got, failure := c.reply()
	assert.Equal(c, id, got)
	assert.Empty(c, failure)
}

// assertSettled stops the server, which returns to the queue whatever it has not acknowledged.
func (r *rig) assertSettled(s server) {
	r.Helper()
	s.stop()
	assert.Zero(r, r.check().Waiting)
}

func TestADuplicateIsHandledOnce(t *testing.T) {
	r := newRig(t, "")
	c, caller := r.recorder(), r.caller()
	berth := r.serve(r.options(), c.handle)
	call := caller.call("twice", "slow", `{}`)
	caller.publish(call, nil)
	caller.publish(call, nil)
	caller.publish(caller.call("between", "echo", `{}`), nil)
	caller.expectReply("between")
	c.release()
	caller.expectReply("twice")
	caller.publish(call, nil)
	for _, id := range []string{"cast", "cast", "other"} {
		caller.publish(fmt.Appendf(nil, `{"method": "note", "_unique_id": %q}`, id), nil)
	}
	caller.publish(caller.call("last", "echo", `{}`), nil)
	caller.expectReply("last")
	r.await("the casts are handled", func() bool { return len(c.seen) >= 5 })
	r.assertSettled(berth)
	assert.Len(t, c.seen, 5)
	assert.Empty(t, caller.replies)
}

func TestABadMessageIsRefusedAndDropped(t *testing.T) {
	r := newRig(t, "")
	c, caller := r.recorder(), r.caller()
	berth := r.serve(r.options(), c.handle)
	large := `{"text": "` + strings.Repeat("x", 4<<20) + `"}`
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	_, _ = packer.Write(caller.call("packed", "echo", large))
	require.NoError(t, packer.Close())

	for _, body := range []string{"", "\xff", "[]", `{"oslo.version": "2.0", "oslo.message": "{"}`} {
		caller.publish([]byte(body), nil)
	}
	for _, bad := range []struct {
		id, why string
		body    []byte
		headers amqp.Table
	}{
		{"broken", "not JSON", caller.call("broken", "echo", `{"a": `), nil},
		{"list", "an object as its arguments", caller.call("list", "echo", `[]`), nil},
		{"large", "limit of 4 MiB", caller.call("large", "echo", large), nil},
		{"packed", "limit of 4 MiB", packed.Bytes(), amqp.Table{"compression": "application/x-gzip"}},
	} {
		caller.publish(bad.body, bad.headers)
		id, failure := caller.reply()
		assert.Equal(t, bad.id, id)
		assert.Contains(t, failure, bad.why)
	}
	assert.Regexp(t, "^ValueError.*limit of 4 MiB", take(r, r.order("call", object{"args": json.RawMessage(large)})).Error)
	assert.Empty(t, c.seen)
	assert.Equal(t, "berth", r.must("call", nil))
	r.assertSettled(berth)
	assert.Equal(t, 9, strings.Count(r.log.String(), "dropped a message"))
}

func TestAReplyWaitsForItsQueueAndHoldsNobodyUp(t *testing.T) {
	r := newRig(t, "")
	options, c, caller := r.options(), r.recorder(), r.caller()
	options.Concurrency = 1
	berth := r.serve(options, c.handle)
	present, late := caller.queue, caller.queue+"_late"
	caller.queue = late
	caller.publish(caller.call("late", "echo", `{}`), nil)
	caller.queue = present
	caller.publish(caller.call("next", "echo", `{}`), nil)
	caller.expectReply("next")
	caller.listen(late)
	caller.expectReply("late")
	berth.stop()

	options.ReplyTimeout = 1
	berth = r.serve(options, c.handle)
	caller.queue += "_never"
	caller.publish(caller.call("never", "echo", `{}`), nil)
	r.awaitLog("a reply was not delivered")
	r.assertSettled(berth)
	assert.Len(t, c.seen, 3)
}

func TestACallThatKeepsComingBackIsRefused(t *testing.T) {
	r := newRig(t, "rabbit_quorum_queue=true")
	c, caller := r.recorder(), r.caller()
	r.serve(r.options(), c.handle).stop()
	caller.publish(caller.call("fatal", "echo", `{}`), nil)
	channel := r.channel()
	for range 10 {
		r.await("the call is in the queue", func() bool {
			d, found, err := channel.Get(r.topic, false)
			return err == nil && found && d.Nack(false, true) == nil
		})
	}
	berth := r.serve(r.options(), c.handle)
	_, failure := caller.reply()
	assert.Contains(t, failure, "delivered 10 times")
	r.assertSettled(berth)
	assert.Empty(t, c.seen)
}
