//go:build openstack

package novarpc

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// patience is that of a caller's calls. Nova's own is a minute, too long for a test to wait out.
const patience = 3 * time.Second

// caller stands in for a conductor that repeats itself, or goes away. Nova knows nothing of its instances.
type caller struct {
	channel *amqp.Channel
	queue   string
	replies <-chan amqp.Delivery
}

// labAddress returns the first address in the lab's nova.conf that has this scheme.
func labAddress(t *testing.T, scheme string) string {
	conf, err := os.ReadFile(cloudtest.LabFile("etc/nova.conf"))
	require.NoError(t, err)
	match := regexp.MustCompile(regexp.QuoteMeta(scheme) + `(://\S+)`).FindSubmatch(conf)
	require.NotNil(t, match)
	return string(match[1])
}

func newCaller(t *testing.T) *caller {
	connection, err := amqp.Dial("amqp" + labAddress(t, "rabbit"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	c := &caller{queue: "reply_" + uuid.NewString()}
	c.channel, err = connection.Channel()
	require.NoError(t, err)
	_, err = c.channel.QueueDeclare(c.queue, false, true, false, false, nil)
	require.NoError(t, err)
	c.replies, err = c.channel.Consume(c.queue, "", true, false, false, false, nil)
	require.NoError(t, err)
	return c
}

func versioned(name, version string, fields object) novaobject.Object[object] {
	return novaobject.Object[object]{Name: name, Namespace: "nova", Version: version, Data: fields}
}

// call is a select_destinations for one new instance, whose id is also the message's.
type call struct {
	id   string
	spec novaobject.Object[object]
}

func (r *rig) newCall() call {
	id := uuid.NewString()
	return call{id, versioned("RequestSpec", "1.14", object{
		"instance_uuid": id, "project_id": r.Member.ProjectID, "user_id": r.Member.UserID, "num_instances": 1,
		"flavor": versioned("Flavor", "1.2", object{"vcpus": 1, "memory_mb": 512, "root_gb": 1}),
	})}
}

func (c *caller) send(t *testing.T, call call) {
	message, err := json.Marshal(object{
		"_msg_id": call.id, "_unique_id": call.id, "_reply_q": c.queue, "_timeout": patience.Seconds(),
		"_context_timestamp": time.Now().UTC().Format("2006-01-02T15:04:05.000000"), "_context_request_id": "req-" + call.id,
		"method": "select_destinations", "version": "4.5",
		"args": object{"spec_obj": call.spec, "instance_uuids": []string{call.id}, "return_objects": true, "return_alternates": true},
	})
	require.NoError(t, err)
	body, err := json.Marshal(object{"oslo.version": "2.0", "oslo.message": string(message)})
	require.NoError(t, err)
	c.publish(t, body)
}

func (c *caller) publish(t *testing.T, body []byte) {
	require.NoError(t, c.channel.Publish("nova", "scheduler", false, false, amqp.Publishing{ContentType: "application/json", Body: body}))
}

type selection struct {
	Host       string `json:"service_host"`
	Cell       string `json:"cell_uuid"`
	Provider   string `json:"compute_node_uuid"`
	Allocation string `json:"allocation_request"`
}

// receive returns the next answer, past any heartbeats: a host and its alternates, or else a failure.
func (c *caller) receive(t *testing.T) (selections []selection, failure string) {
	t.Helper()
	for {
		var envelope map[string]string
		select {
		case delivery := <-c.replies:
			require.NoError(t, json.Unmarshal(delivery.Body, &envelope))
		case <-time.After(berthtest.Patience):
			t.Fatal("no answer came")
		}
		var reply struct {
			Result  [][]novaobject.Object[selection]
			Failure string
			Ending  bool
		}
		require.NoError(t, json.Unmarshal([]byte(envelope["oslo.message"]), &reply))
		for _, instance := range reply.Result {
			for _, object := range instance {
				selections = append(selections, object.Data)
			}
		}
		if reply.Ending {
			return selections, reply.Failure
		}
	}
}

func (c *caller) ask(t *testing.T, call call) (selections []selection, failure string) {
	t.Helper()
	c.send(t, call)
	return c.receive(t)
}

// waiting counts the messages in the schedulers' queue that no scheduler holds.
func (c *caller) waiting(t *testing.T) int {
	queue, err := c.channel.QueueDeclarePassive("scheduler", false, false, false, false, nil)
	require.NoError(t, err)
	return queue.Messages
}
