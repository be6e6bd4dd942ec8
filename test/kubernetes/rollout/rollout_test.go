//go:build kubernetes

package rollout_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/kubernetes/kubetest"
	"github.com/berth/berth/test/rollouttest"
)

type object = kubetest.Map

const label = "foundationdb.org/fdb-cluster-name"

// cluster has the nodes a, b and c. With no kubelet, a test reports for them.
type cluster struct {
	*kubetest.Cluster
	hook rollouttest.Hook
}

func open(t *testing.T) cluster {
	c := cluster{kubetest.Open(t), rollouttest.NewHook(t, rollouttest.Gated)}
	for _, o := range kubetest.Manifests(t, "rbac-rollouts.yaml") {
		c.Apply(t, o)
	}
	c.Create(t, kubetest.Node("a"), kubetest.Node("b"), kubetest.Node("c"))
	return c
}

// server is not started yet.
func (c cluster) server(t *testing.T) *kubetest.Berth {
	berth := c.NewBerth(t)
	berth.Config["rollout.hook"], berth.Config["rollout.poll_interval"] = c.hook.Path, "100ms"
	return berth
}

func v1Of(berth *kubetest.Berth) berthtest.Client { return berth.API.At(berth.API.Base + "/v1") }

func (c cluster) berth(t *testing.T) berthtest.Client {
	berth := c.server(t)
	berth.Start(t)
	return v1Of(berth)
}

func (c cluster) maintain(t *testing.T, document object) rollouttest.Rollout {
	document["action"], document["approved"] = "maintain", true
	return rollouttest.Start(t, c.berth(t), document)
}

func (c cluster) setStatus(t *testing.T, o kubetest.Object, status object) {
	c.With("Content-Type", "application/merge-patch+json").Must(t, http.MethodPatch, o.Path()+"/status", object{"status": status}, nil)
}

// start waits for a pod to be placed, makes it ready, and returns its node.
func (c cluster) start(t *testing.T, name string) string {
	pod := kubetest.Pod(name, kubetest.Stock)
	node := c.Placed(t, pod)[0]
	c.setStatus(t, pod, object{"phase": "Running", "conditions": kubetest.Conditions("Ready")})
	return node
}

func (c cluster) cordoned(t *testing.T, node string) bool {
	return c.List(t, kubetest.Node(""))[node]["spec"].(object)["unschedulable"] == true
}

// database is a stateful set whose pods each have a node of their own.
func database(replicas int) kubetest.Object {
	labels := object{label: "main"}
	pod := kubetest.Pod("", kubetest.Stock).Set("spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
		[]object{{"labelSelector": object{"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"}})
	return kubetest.New("apps/v1", "StatefulSet", kubetest.Namespace, "db", object{"spec": object{
		"replicas": replicas, "podManagementPolicy": "Parallel", "selector": object{"matchLabels": labels},
		"template": object{"metadata": object{"labels": labels}, "spec": pod["spec"]},
	}})
}

func TestADrainHonoursADisruptionBudget(t *testing.T) {
	c := open(t)
	budget := kubetest.New("policy/v1", "PodDisruptionBudget", kubetest.Namespace, "db", object{"spec": object{
		"minAvailable": 2, "selector": object{"matchLabels": object{label: "main"}},
	}})
	c.Create(t, database(2), budget)
	node := c.start(t, "db-0")
	c.start(t, "db-1")
	lease := kubetest.New("coordination.k8s.io/v1", "Lease", "kube-node-lease", node, nil)
	renew := func() {
		c.Apply(t, lease.Set("spec.renewTime", time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")))
	}
	renew()
	t.Cleanup(func() { c.Delete(t, lease) })

	r := c.maintain(t, object{"hosts": []string{node}})
	r.AwaitEvent(t, node, "default/db-0 cannot be evicted now: The disruption budget db needs 2 healthy pods")
	assert.True(t, c.cordoned(t, node))
	assert.Empty(t, c.hook.Log(t, 0))

	c.Patch(t, budget, object{"spec": object{"minAvailable": 1}})
	c.hook.Log(t, 1)
	assert.NotEqual(t, node, c.start(t, "db-0"))
	c.setStatus(t, kubetest.Node(node), object{"conditions": []object{{"type": "Ready", "status": "False"}}})
	c.hook.Release(t, node)
	r.AwaitEvent(t, node, "has not reported since its outage")
	renew()
	r.AwaitEvent(t, node, "does not report "+node+" as up")
	assert.True(t, c.cordoned(t, node))
	c.setStatus(t, kubetest.Node(node), object{"conditions": kubetest.Conditions("Ready")})
	r.AwaitEnd(t, rollout.Succeeded)
	assert.False(t, c.cordoned(t, node))
}

func TestAPodLabelMakesAQuorumGroup(t *testing.T) {
	c := open(t)
	c.Create(t, database(3))
	podOn := map[string]string{}
	for _, name := range []string{"db-0", "db-1", "db-2"} {
		podOn[c.start(t, name)] = name
	}
	r := c.maintain(t, object{"hosts": []string{"a", "b"}, "budget": 2, "quorum_labels": []string{label}})
	c.hook.Log(t, 1)
	c.Refused(t, c.successor(t, podOn["a"]))
	c.hook.Release(t, "a", "b")
	r.AwaitEvent(t, "b", podOn["a"]+", of the quorum group default/"+label+"=main, is not ready")
	assert.Equal(t, "a", c.start(t, podOn["a"]))
	r.AwaitEnd(t, rollout.Succeeded)
	assert.Equal(t, []string{"start a", "end a", "start b", "end b"}, c.hook.Log(t, 4))
}

func (c cluster) successor(t *testing.T, name string) kubetest.Object {
	pod := kubetest.Pod(name, kubetest.Stock)
	berthtest.Eventually(t, name+" is made again", func() error {
		if c.List(t, pod)[name] == nil {
			return errors.New("it is missing")
		}
		return nil
	})
	return pod
}

func TestLonghornReplicasAndBarePodsAreSpared(t *testing.T) {
	c := open(t)
	c.Create(t, kubetest.LonghornNode("a", 100), kubetest.LonghornNode("b", 100), kubetest.LonghornNode("c", 100))
	c.Create(t, append(kubetest.Replicated("pair", "disabled", 1, "a", "b"), kubetest.Replicated("single", "disabled", 1, "c")...)...)
	c.Create(t, kubetest.Pod("user", kubetest.Stock, "single").Set("spec.nodeName", "b"))

	r := c.maintain(t, object{"hosts": []string{"a", "b", "c"}, "budget": 3, "max_failures": 3})
	r.AwaitEvent(t, "b", "holds the last healthy copy of volume pair while that on a is out")
	c.hook.Release(t, "a")
	status := r.AwaitEnd(t, rollout.Failed)
	assert.Contains(t, status.Hosts[1].Error, "default/user cannot move: it has no controller")
	assert.Contains(t, status.Hosts[2].Error, "has the only copy of volume single, which default/user uses")
	assert.Equal(t, []string{"start a", "end a"}, c.hook.Log(t, 2))
	assert.False(t, c.cordoned(t, "b"))
}

func TestOnlyBerthsOwnCordonIsLifted(t *testing.T) {
	c := open(t)
	c.Patch(t, kubetest.Node("a"), object{"spec": object{"unschedulable": true}})
	c.hook.Release(t, "a", "b")
	v1 := c.berth(t)
	run := func(action string, nodes ...string) (cordoned []bool) {
		rollouttest.Start(t, v1, object{"action": action, "hosts": nodes, "approved": true}).AwaitEnd(t, rollout.Succeeded)
		return []bool{c.cordoned(t, "a"), c.cordoned(t, "b")}
	}
	assert.Equal(t, []bool{true, false}, run("maintain", "a", "b"))
	assert.Equal(t, []bool{true, true}, run("drain", "a", "b"))
	assert.Equal(t, []bool{true, false}, run("restore", "a", "b"))
	assert.Len(t, c.hook.Log(t, 4), 4)
}
