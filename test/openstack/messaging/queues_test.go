//go:build openstack

package messaging

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack/messaging"
)

const (
	quorum = "rabbit_quorum_queue=true&rabbit_quorum_delivery_limit=7"
	// Zed has none of these names.
	transientQuorum = quorum + "&rabbit_transient_quorum_queue=true" +
		"&rabbit_quorum_max_memory_length=100&rabbit_quorum_max_memory_bytes=8589934592"
	stream = transientQuorum + "&rabbit_stream_fanout=true&rabbit_qos_prefetch_count=2"
)

func (r *rig) needTransientQuorum() {
	if !slices.Contains(r.must("options", nil).([]any), "rabbit_transient_quorum_queue") {
		r.Skip("this release has no such queues")
	}
}

func (r *rig) serveOslo(name string) {
	r.must("serve", object{"server": name})
	r.Cleanup(func() { r.must("stop", nil) })
}

func TestOsloTakesOverTheQueuesOfEachKind(t *testing.T) {
	for name, query := range map[string]string{
		"classic": "kombu_compression=gzip", "durable": "amqp_durable_queues=true&rabbit_login_method=PLAIN",
		"auto-delete": "amqp_auto_delete=true&kombu_compression=bzip2",
		"mirrored":    "rabbit_ha_queues=true&enable_cancel_on_failover=true",
		"quorum":      quorum, "transient quorum": transientQuorum, "stream": stream,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, query)
			if strings.Contains(query, "transient_quorum") {
				r.needTransientQuorum()
			}
			c := r.recorder()
			berth := r.serve(r.options(), c.handle)
			assert.Equal(t, "berth", r.must("call", nil))
			assert.Equal(t, "berth", r.must("call", object{"server": "berth"}))
			take(r, c.seen)
			take(r, c.seen)
			for i := range 5 {
				r.must("fanout", object{"args": object{"n": i}})
			}
			for i := range 5 {
				assert.JSONEq(t, fmt.Sprintf(`{"n": %d}`, i), string(take(r, c.seen).Args))
			}

			r.serveOslo("berth") // It declares all while Berth's queues exist.
			r.await("oslo consumes", func() bool { return r.check().Consumers == 2 })
			assert.Equal(t, messaging.Report{Reached: []string{r.broker.Host}, Exists: true, Consumers: 2, Replicas: 1}, r.check())
			berth.stop()
			assert.False(t, berth.Connected())
			assert.Equal(t, "oslo", r.must("call", nil))
			assert.NotContains(t, r.log.String(), "level=ERROR")
		})
	}
}

func TestAMismatchWithOslosQueueIsNamed(t *testing.T) {
	r := newRig(t, "")
	assert.False(t, r.check().Exists)
	assert.False(t, r.check().Exists, "a check creates nothing")
	r.serveOslo("oslo")

	r.query = "rabbit_quorum_queue=true"
	require.ErrorContains(t, r.check().Mismatch, "give Berth the same settings as Nova: inequivalent arg")
	berth := r.launch(r.options(), r.recorder().handle)
	r.awaitLog("for queue '" + r.topic + "'")
	assert.False(t, berth.Connected())
	berth.stop()
	_, err := r.channel().QueueDeclarePassive(r.topic+".berth", false, false, false, false, nil)
	require.ErrorContains(t, err, "NOT_FOUND", "no queue of the wrong kind is left to shut oslo out")

	r.query = "amqp_durable_queues=true"
	require.NoError(t, r.check().Mismatch, "oslo too settles for transient queues")
	r.serve(r.options(), r.recorder().handle)
	assert.Equal(t, "berth", r.must("call", object{"server": "berth", "url": r.broker.String()}))
}

func TestReplicasWithAQueueManagerEachGetEveryCast(t *testing.T) {
	r := newRig(t, "")
	options := r.options()
	options.UseQueueManager, options.Hostname = true, "machine"
	first, second := r.recorder(), r.recorder()
	berth := r.serve(options, first.handle)
	r.serve(options, second.handle)
	r.must("fanout", nil)
	assert.Empty(t, take(r, first.seen).ID)
	assert.Empty(t, take(r, second.seen).ID)
	berth.stop()
	_, err := r.channel().QueueDeclarePassive(r.topic+"_fanout_machine:berth:2", false, false, false, false, nil)
	require.NoError(t, err)
	_, err = r.channel().QueueDeclarePassive(r.topic+"_fanout_machine:berth:1", false, false, false, false, nil)
	assert.ErrorContains(t, err, "NOT_FOUND", "a server that stops takes its fanout queue along")
}

func TestAShadowChangesNothingForTheCaller(t *testing.T) {
	r := newRig(t, "")
	options, c := r.options(), r.recorder()
	options.Shadow, options.Concurrency = true, 1
	shadow := r.launch(options, c.handle)
	r.awaitLog("there is no exchange")
	r.serveOslo("oslo")
	r.await("the shadow is connected", shadow.Connected)

	assert.Equal(t, "oslo", r.must("call", object{"args": object{"n": 1}}))
	assert.JSONEq(t, `{"n": 1}`, string(take(r, c.seen).Args))
	assert.Equal(t, 1, r.check().Consumers)
	r.must("fanout", nil)
	assert.Empty(t, take(r, c.seen).ID)

	// With oslo's queue out of the way, a stuck shadow overflows: it refuses nothing, and sends nothing.
	caller := r.caller()
	require.NoError(t, caller.channel.QueueUnbind(r.topic, r.topic, r.topic, nil))
	for i := range 1100 {
		caller.publish(caller.call(fmt.Sprint(i), "slow", `{}`), nil)
	}
	caller.publish(caller.call("last", "echo", `{}`), nil)
	caller.awaitConfirms()
	c.release()
	handled := 1
	for take(r, c.seen).ID != "last" {
		handled++
	}
	assert.InDelta(t, 1001, handled, 1)
	shadow.stop()
	assert.Empty(t, caller.replies)
	require.NoError(t, caller.channel.QueueBind(r.topic, r.topic, r.topic, false, nil))
	assert.Equal(t, "oslo", r.must("call", nil))
}
