//go:build kubernetes

package rollout_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/kubernetes/kubetest"
	"github.com/berth/berth/test/rollouttest"
)

// openWithLonghorn gives each node a disk of 100 GiB.
func openWithLonghorn(t *testing.T) cluster {
	c := open(t)
	c.Create(t, kubetest.LonghornNode("a", 100), kubetest.LonghornNode("b", 100), kubetest.LonghornNode("c", 100))
	return c
}

// set is a stateful set of one pod, NAME-0, with the label app=NAME.
func set(name string, pod kubetest.Object) kubetest.Object {
	labels := object{"app": name}
	return kubetest.New("apps/v1", "StatefulSet", kubetest.Namespace, name, object{"spec": object{
		"podManagementPolicy": "Parallel", "selector": object{"matchLabels": labels},
		"template": object{"metadata": object{"labels": labels}, "spec": pod["spec"]},
	}})
}

// foreignOwner is a controller that does not run. As its kind is unknown, no pod is collected as garbage.
func foreignOwner(kind string) []object {
	return []object{{"apiVersion": "example.org/v1", "kind": kind, "name": "owner", "uid": kind, "controller": true}}
}

// withEphemeralVolume adds one whose claim is POD-data-N, if the pod has N other volumes.
func withEphemeralVolume(pod kubetest.Object) kubetest.Object {
	volumes := pod["spec"].(object)["volumes"].([]any)
	return pod.Set("spec.volumes", append(volumes, object{
		"name":      fmt.Sprint("data-", len(volumes)),
		"ephemeral": object{"volumeClaimTemplate": object{"spec": kubetest.Claim("", "", 1)["spec"]}},
	}))
}

func byNode(app string) object {
	return object{"labelSelector": object{"matchLabels": object{"app": app}}, "topologyKey": "kubernetes.io/hostname"}
}

func apartFrom(app string, pod kubetest.Object) kubetest.Object {
	return pod.Set("spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution", []object{byNode(app)})
}

// runOn makes stateful sets, and has their pods running on a node without tying them to it.
// The test binds those that are for Berth's scheduler, which must not be running yet.
func (c cluster) runOn(t *testing.T, node string, sets ...kubetest.Object) {
	others := slices.DeleteFunc([]string{"a", "b", "c"}, func(name string) bool { return name == node })
	c.cordon(t, true, others...)
	c.Create(t, sets...)
	for _, s := range sets {
		pod := c.successor(t, s.Name()+"-0")
		if s.Text("spec", "template", "spec", "schedulerName") != kubetest.Stock {
			c.bind(t, pod, node)
		}
		// kube-scheduler may have heard of the pod before the cordons.
		for c.Placed(t, pod)[0] != node {
			c.Delete(t, pod)
		}
		c.start(t, pod.Name())
	}
	c.cordon(t, false, others...)
}

// bind does as a scheduler does.
func (c cluster) bind(t *testing.T, pod kubetest.Object, node string) {
	c.Must(t, http.MethodPost, pod.Path()+"/binding",
		kubetest.New("v1", "Binding", kubetest.Namespace, pod.Name(), object{"target": object{"name": node}}), nil)
}

func (c cluster) cordon(t *testing.T, cordoned bool, nodes ...string) {
	for _, node := range nodes {
		c.Patch(t, kubetest.Node(node), object{"spec": object{"unschedulable": cordoned}})
	}
}

func (c cluster) uid(t *testing.T, pod kubetest.Object) string {
	return c.List(t, pod)[pod.Name()].UID()
}

func pod(name string) kubetest.Object { return kubetest.Pod(name, kubetest.Stock) }

// attach does as Longhorn does once a pod that uses the volume has a node.
func (c cluster) attach(t *testing.T, volume, node string) {
	c.Patch(t, kubetest.LonghornVolume(volume, "", 0), object{"status": object{"state": "attached", "currentNodeID": node}})
}

// beginCopy makes the replica that Longhorn would, and returns what ends the copy and removes the old replica.
func (c cluster) beginCopy(t *testing.T, volume, from, to string) (finish func()) {
	c.Create(t, kubetest.Replica(volume, to).Set("spec.healthyAt", ""))
	return func() {
		c.Apply(t, kubetest.Replica(volume, to))
		c.Delete(t, kubetest.Replica(volume, from))
	}
}

// account makes a service account, without which the API server may take no pod.
func (c cluster) account(t *testing.T, namespace, name string) {
	c.Apply(t, kubetest.New("v1", "ServiceAccount", namespace, name, nil))
}

// instanceManager runs one on a node, under the disruption budget that Longhorn gives it.
func (c cluster) instanceManager(t *testing.T, node string) (manager, budget kubetest.Object) {
	name, labels := "instance-manager-"+node, object{"longhorn.io/node": node}
	owner := kubetest.New("longhorn.io/v1beta2", "InstanceManager", kubetest.LonghornNamespace, name,
		object{"spec": object{"nodeID": node, "type": "aio"}})
	budget = kubetest.New("policy/v1", "PodDisruptionBudget", kubetest.LonghornNamespace, name, object{"spec": object{
		"minAvailable": 1, "selector": object{"matchLabels": labels},
	}})
	c.account(t, kubetest.LonghornNamespace, "default")
	c.Create(t, owner, budget)
	manager = pod(name).Set("metadata.namespace", kubetest.LonghornNamespace).Set("metadata.labels", labels).
		Set("spec.nodeName", node).Set("metadata.ownerReferences", []object{{
		"apiVersion": "longhorn.io/v1beta2", "kind": "InstanceManager", "name": name, "uid": owner.UID(), "controller": true,
	}})
	c.Create(t, manager)
	c.setStatus(t, manager, object{"phase": "Running", "conditions": kubetest.Conditions("Ready")})
	t.Cleanup(func() { c.discard(manager, budget) })
	return manager, budget
}

// discard deletes what may be gone already.
func (c cluster) discard(objects ...kubetest.Object) {
	for _, o := range objects {
		_ = c.Try(http.MethodDelete, o.Path(), nil, nil)
	}
}

func (c cluster) policy(t *testing.T, value rollout.DrainPolicy) {
	c.Apply(t, kubetest.Setting("node-drain-policy", string(value)))
}

func drain(nodes ...string) object {
	return object{"action": "drain", "hosts": nodes, "approved": true}
}

func with(document object, key string, value any) object {
	document[key] = value
	return document
}

func messages(remarks []rollout.Remark) (all string) {
	for _, remark := range remarks {
		all += remark.Message + "\n"
	}
	return all
}

// planSays returns the plan once it has a problem or a warning with each text, as Berth learns of a change a little later.
func planSays(t *testing.T, v1 berthtest.Client, document object, texts ...string) (plan rollout.Plan) {
	t.Helper()
	berthtest.Eventually(t, fmt.Sprintf("the plan says %q", texts), func() error {
		plan = rollout.Plan{}
		if err := v1.Try(http.MethodPost, "/rollouts/plan", document, &plan); err != nil {
			return err
		}
		said := messages(slices.Concat(plan.Problems, plan.Warnings))
		if slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) }) {
			return fmt.Errorf("it says %s", said)
		}
		return nil
	})
	return plan
}

// failure runs a rollout of one host, and returns why it failed.
func failure(t *testing.T, v1 berthtest.Client, document object) string {
	t.Helper()
	status := rollouttest.Start(t, v1, document).AwaitEnd(t, rollout.Failed)
	require.Len(t, status.Hosts, 1)
	return status.Hosts[0].Error
}

func awaitNoProblem(t *testing.T, v1 berthtest.Client, document object) {
	t.Helper()
	berthtest.Eventually(t, "the plan has no problem", func() error {
		if plan := planSays(t, v1, document); len(plan.Problems) > 0 {
			return fmt.Errorf("it has %s", messages(plan.Problems))
		}
		return nil
	})
}
