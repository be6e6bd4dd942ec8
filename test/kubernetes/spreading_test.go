//go:build kubernetes

package kubernetes

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	k "github.com/berth/berth/test/kubernetes/kubetest"
)

const hostname = "kubernetes.io/hostname"

func preferring(pod k.Object, node string) k.Object {
	return pod.Set("spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution", []k.Map{{
		"weight": 1, "preference": k.Map{"matchExpressions": []k.Map{{"key": hostname, "operator": "In", "values": []string{node}}}},
	}})
}

// Six nodes have room for every volume, and the first has a little more.
func TestAPodsPreferencesCountAmongNodesWithRoom(t *testing.T) {
	c := longhornCluster(t, 6, func(node int) []int { return []int{map[bool]int{true: 1100, false: 1000}[node == 0]} })
	c.Extend(t)
	// place returns how many of some pods with new strict-local claims went to each node.
	place := func(app, scheduler string, count int, rule func(pod k.Object, peers k.Map)) map[string]int {
		app += "-" + scheduler
		var claims, pods []k.Object
		for i := range count {
			name := fmt.Sprint(app, "-", i)
			pod := k.Pod(name, scheduler, name).Set("metadata.labels.app", app)
			rule(pod, k.Map{"matchLabels": k.Map{"app": app}})
			claims, pods = append(claims, k.Claim(name, strictLocal, 10)), append(pods, pod)
		}
		c.Create(t, append(claims, pods...)...)
		onNode := map[string]int{}
		for node, selected := range selectedClaims(t, c) {
			onNode[node] = len(selected)
		}
		c.Delete(t, append(pods, claims...)...)
		return onNode
	}
	preferred := func(kind string) func(k.Object, k.Map) {
		return func(pod k.Object, peers k.Map) {
			pod.Set("spec.affinity."+kind+".preferredDuringSchedulingIgnoredDuringExecution", []k.Map{
				{"weight": 100, "podAffinityTerm": k.Map{"topologyKey": hostname, "labelSelector": peers}},
			})
		}
	}

	berth, stock := place("apart", k.WithBerth, 3, preferred("podAntiAffinity")), place("apart", k.Stock, 3, preferred("podAntiAffinity"))
	t.Logf("nodes used by 3 pods that prefer to be apart: Berth %d, stock %d", len(berth), len(stock))
	assert.Len(t, berth, 3)

	assert.Len(t, place("together", k.WithBerth, 3, preferred("podAffinity")), 1)
	assert.Equal(t, map[string]int{nodeName(4): 2},
		place("picky", k.WithBerth, 2, func(pod k.Object, _ k.Map) { preferring(pod, nodeName(4)) }))

	spread := place("spread", k.WithBerth, 24, func(pod k.Object, peers k.Map) {
		pod.Set("spec.topologySpreadConstraints", []k.Map{
			{"maxSkew": 1, "topologyKey": hostname, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": peers},
		})
	})
	assert.Equal(t, []int{4, 4, 4, 4, 4, 4}, slices.Collect(maps.Values(spread)))
}

// The replica is on a drained node. The further a node is from it, the more room it has.
func TestTheReplicasRackAndThenItsZoneAreSecondBest(t *testing.T) {
	c := longhornCluster(t, 5, func(node int) []int { return []int{500 + 100*node} })
	for i, place := range [][2]string{{"1", "x"}, {"1", "x"}, {"2", "x"}, {"1", "y"}, {"3", "y"}} {
		c.Patch(t, k.Node(nodeName(i)), k.Map{"spec": k.Map{"unschedulable": i == 0}, "metadata": k.Map{"labels": k.Map{
			"topology.kubernetes.io/rack": place[0], "topology.kubernetes.io/zone": place[1],
		}}})
	}
	for i := range 3 {
		c.Create(t, k.Replicated(dataName(i), bestEffort, 10, nodeName(0))...)
	}
	c.Extend(t)
	pods := []k.Object{
		k.Pod("rack", k.WithBerth, dataName(0)), limitedTo(k.Pod("zone", k.WithBerth, dataName(1)), nodeName(2), nodeName(3), nodeName(4)),
		preferring(k.Pod("own-preference", k.WithBerth, dataName(2)), nodeName(3)),
	}
	c.Create(t, pods...)
	assert.Equal(t, []string{nodeName(1), nodeName(2), nodeName(3)}, c.Placed(t, pods...))
}
