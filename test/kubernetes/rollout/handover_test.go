//go:build kubernetes

package rollout_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
	"github.com/berth/berth/test/kubernetes/kubetest"
	"github.com/berth/berth/test/rollouttest"
)

// inPod prepares a Berth that takes itself for the pod NAME-0, which is put on a node. With no kubelet,
// the process and the pod have only that name in common. etcd may be nil.
func (c cluster) inPod(t *testing.T, name, node string, etcd *etcdtest.Cluster) *berthtest.Server {
	c.account(t, kubetest.Namespace, "replica")
	c.runOn(t, node, set(name, pod("").Set("spec.serviceAccountName", "replica")))
	server := berthtest.NewServer(t, "--kubeconfig", c.Kubeconfig(t, "berth"))
	if etcd != nil {
		server = etcd.Replica(t, server.Args...)
	}
	server.Env = []string{"BERTH_SOURCE_OWN_POD=default/" + name + "-0"}
	server.Config = berthtest.Config{"rollout.hook": c.hook.Path, "rollout.poll_interval": "100ms"}
	return server
}

func plainV1(server *berthtest.Server) berthtest.Client {
	return server.Client().At(server.URL() + "/v1")
}

func TestTheLeaderHandsOverBeforeItsNodeIsDrained(t *testing.T) {
	c, etcd := open(t), etcdtest.Start(t, 1)
	first, second := c.inPod(t, "first", "b", etcd), c.inPod(t, "second", "c", etcd)
	uid := c.uid(t, pod("first-0"))
	first.Start(t)
	planSays(t, plainV1(first), drain("b"), "no replica on another node stands by")
	second.Start(t)
	v1 := plainV1(second)
	plan := planSays(t, v1, drain("b"), "first hands the rollout over to another replica, such as default/second-0")
	assert.Empty(t, plan.Problems)

	// The first replica runs a hook, which would end with its pod.
	earlier := rollouttest.Start(t, v1, object{"action": "maintain", "hosts": []string{"a"}, "approved": true})
	c.hook.Log(t, 1)
	r := rollouttest.Start(t, v1, object{"action": "maintain", "hosts": []string{"b"}, "budget": 2, "approved": true})
	r.AwaitEvent(t, "b", "waits for the hooks that an earlier leader began")
	first.AwaitLog(t, "handed leadership over")
	assert.Equal(t, []any{uid, false}, []any{c.uid(t, pod("first-0")), c.cordoned(t, "b")})

	c.hook.Release(t, "a")
	berthtest.Eventually(t, "the first replica's pod is evicted", func() error {
		if c.uid(t, pod("first-0")) == uid {
			return errors.New("it is there")
		}
		return nil
	})
	first.Kill(t)
	c.hook.Release(t, "b")
	earlier.AwaitEnd(t, rollout.Succeeded)
	var events []string
	for _, event := range r.AwaitEnd(t, rollout.Succeeded).Hosts[0].Events {
		events = append(events, event.Message)
	}
	assert.Contains(t, strings.Join(events, "\n"), "hands the rollout over to another replica\nevicted default/first-0")
	assert.Equal(t, []string{"start a", "end a", "start b", "end b"}, c.hook.Log(t, 4))
}

func TestALoneBerthDoesNotDrainItsOwnNode(t *testing.T) {
	for why, shared := range map[string]bool{"its store is its own": false, "no replica on another node stands by": true} {
		t.Run(why, func(t *testing.T) {
			c := open(t)
			var etcd *etcdtest.Cluster
			if shared {
				etcd = etcdtest.Start(t, 1)
			}
			server := c.inPod(t, "only", "a", etcd)
			server.Start(t)
			v1, uid := plainV1(server), c.uid(t, pod("only-0"))

			plan := planSays(t, v1, drain("a", "b"), why)
			assert.Equal(t, []any{1, "a"}, []any{len(plan.Problems), plan.Problems[0].Host})
			assert.Contains(t, failure(t, v1, with(drain("a"), "unmovable", "accept-outage")), why)
			rollouttest.Start(t, v1, with(drain("a"), "choices", object{"default/only-0": "accept-outage"})).AwaitEnd(t, rollout.Succeeded)
			assert.Equal(t, uid, c.uid(t, pod("only-0")))
		})
	}
}

func TestTheLeaderWaitsForAStandbyThatIsStillStarting(t *testing.T) {
	c, etcd := open(t), etcdtest.Start(t, 1)
	first, second := c.inPod(t, "first", "b", etcd), c.inPod(t, "second", "c", etcd)
	uid := c.uid(t, pod("first-0"))
	first.Start(t)
	r := rollouttest.Start(t, plainV1(first), drain("b"))
	r.AwaitEvent(t, "b", "waits for a replica on a node in service to take over")
	assert.Equal(t, []any{uid, false}, []any{c.uid(t, pod("first-0")), c.cordoned(t, "b")})

	second.Start(t)
	r.AwaitEnd(t, rollout.Succeeded)
	first.AwaitLog(t, "handed leadership over")
	assert.NotEqual(t, uid, c.uid(t, pod("first-0")))
}

func TestTheLeaderGivesUpOnAStandbyThatNeverStarts(t *testing.T) {
	c, etcd := open(t), etcdtest.Start(t, 1)
	first := c.inPod(t, "first", "b", etcd)
	c.inPod(t, "second", "c", etcd)
	first.Config["rollout.stall_timeout"] = "1s"
	first.Start(t)
	assert.Contains(t, failure(t, plainV1(first), drain("b")), "no replica on another node stands by")
	assert.False(t, c.cordoned(t, "b"))
}
