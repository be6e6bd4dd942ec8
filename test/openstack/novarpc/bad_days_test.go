//go:build openstack

package novarpc

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	berthtest.Eventually(t, what, func() error {
		if !done() {
			return errors.New("not yet")
		}
		return nil
	})
}

func TestBadDays(t *testing.T) {
	r := newRig(t)
	berth := r.NewScheduler(t, berthtest.Config{"server.request_timeout": "6s"})
	placement := r.throughProxy(t, berth)
	r.serve(t, berth)
	c := newCaller(t)

	t.Run("killed between the claim and the reply", func(t *testing.T) {
		open := placement.answers.shut(t)
		awaited := r.create(t, r.boot("awaited"))
		await(t, "the server's claim is made", func() bool { return placement.answers.waiting.Load() == 1 })
		forsaken, gone := r.newCall(), newCaller(t)
		gone.send(t, forsaken)
		await(t, "both claims are made", func() bool { return placement.answers.waiting.Load() == 2 })
		berth.Kill(t)
		open()
		claimed := r.held(t, awaited, "VCPU")
		require.Len(t, r.held(t, forsaken.id, "VCPU"), 1)

		// This one expires in the queue.
		unseen := r.newCall()
		gone.send(t, unseen)
		require.NoError(t, gone.channel.Close())
		time.Sleep(patience)
		writes := placement.writes.Load()
		berth.StartOnBroker(t)

		assert.Equal(t, only(t, claimed), r.AwaitActive(t, awaited).Host)
		assert.Equal(t, claimed, r.held(t, awaited, "VCPU"))
		r.awaitNoAllocation(t, forsaken.id)
		berth.AwaitLog(t, unseen.id)
		assert.Equal(t, writes+1, placement.writes.Load(), "the one write takes back the forsaken claim")
		audit(t)
	})
	t.Run("Placement is paused", func(t *testing.T) {
		open, late := placement.requests.shut(t), r.newCall()
		_, failure := c.ask(t, late)
		assert.Contains(t, failure, "NoValidHost")
		writes, patient := placement.writes.Load(), r.create(t, r.boot("patient"))
		await(t, "the server's claim is on its way", func() bool { return placement.writes.Load() > writes })
		open()

		r.settled(t, patient, 512)
		await(t, "the claim that Berth gave up on is made", func() bool { return placement.written.Load() == placement.writes.Load() })
		r.awaitNoAllocation(t, late.id)
		audit(t)
	})
	t.Run("RabbitMQ restarts", func(t *testing.T) {
		slow(t)
		start := cloudtest.StopService(t, "rabbitmq")
		berth.AwaitBroker(t, false)
		start()
		berth.AwaitBroker(t, true)
		// A cast to a service that has not yet declared its queue again is lost, whoever schedules.
		awaitConsumers(t, "conductor", "compute.node1", "compute.node2", "compute.node3")
		group := r.boot("").Hint("group", r.NewGroup(t, r.Member, "anti-affinity"))
		assert.Equal(t, r.onEachHost(1), r.byHost(t, r.burst(t, "after", len(r.Hosts), each(group))))
		audit(t)
	})
	t.Run("malformed and oversized messages", func(t *testing.T) {
		c := newCaller(t)
		for _, body := range []string{"", "\xff", `{"oslo.version": "2.0", "oslo.message": "{"}`} {
			c.publish(t, []byte(body))
		}
		for want, spoil := range map[string]func(*call){
			"limit of 4 MiB":            func(c *call) { c.spec.Data["user_id"] = strings.Repeat("x", 5<<20) },
			"MalformedCall":             func(c *call) { c.spec.Data["flavor"] = "tiny" },
			"IncompatibleObjectVersion": func(c *call) { c.spec.Version = "1.99" },
			"NoValidHost":               func(c *call) { c.spec.Data["flavor"] = versioned("Flavor", "1.2", object{"vcpus": -1}) },
		} {
			call := r.newCall()
			spoil(&call)
			_, failure := c.ask(t, call)
			assert.Contains(t, failure, want)
		}
		r.active(t, r.boot("well-formed"))
		r.DeleteServers(t)
		berth.Stop(t) // Whatever it has not acknowledged goes back to the queue.
		assert.Zero(t, c.waiting(t))
		audit(t)
	})
}

func awaitConsumers(t *testing.T, queues ...string) {
	for _, name := range queues {
		await(t, name+" has a consumer", func() bool {
			queue, err := newCaller(t).channel.QueueDeclarePassive(name, false, false, false, false, nil)
			return err == nil && queue.Consumers > 0
		})
	}
}

func TestReplicasShareTheQueue(t *testing.T) {
	r, cluster := newRig(t), etcdtest.Start(t, 1)
	var replicas [2]*cloudtest.Berth
	for i := range replicas {
		replicas[i] = r.NewScheduler(t, berthtest.Config{"store.etcd_endpoints": cluster.Endpoints(), "store.etcd_lease_ttl": "4s"})
		replicas[i].DataDir = ""
	}
	for _, replica := range replicas {
		r.serve(t, replica)
	}

	// The broker gives one delivery to each replica.
	c, twice := newCaller(t), r.newCall()
	c.send(t, twice)
	c.send(t, twice)
	first, failure := c.receive(t)
	require.Empty(t, failure)
	second, failure := c.receive(t)
	require.Empty(t, failure)
	assert.Equal(t, first, second)
	assert.Equal(t, map[string]int{first[0].Host: 1}, r.held(t, twice.id, "VCPU"))

	together(t, map[string]func(*testing.T){"groups": r.groups, "PCI": r.devices})
	for _, replica := range replicas {
		assert.Greater(t, strings.Count(replica.Log(t), "select_destinations"), 2)
	}
	replicas[0].Kill(t)
	r.active(t, r.boot("survivor"))
	r.awaitNoAllocation(t, twice.id)
	audit(t)
}
