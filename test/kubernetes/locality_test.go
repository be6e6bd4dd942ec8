//go:build kubernetes

package kubernetes

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func TestRestartedPodsReturnToTheirReplica(t *testing.T) {
	for _, nodes := range []int{10, 1000} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			c := longhornCluster(t, nodes, each(1000))
			home := func(pod int) string { return nodeName(pod * 37 % nodes) }
			var volumes []k.Object
			first := podsFor(k.Stock)
			for i, pod := range first {
				volumes = append(volumes, k.Replicated(dataName(i), bestEffort, 40, home(i))...)
				pod.Set("spec.nodeName", home(i))
			}
			c.Create(t, append(volumes, first...)...)
			b := c.Extend(t)
			c.Delete(t, first...)

			atHome := func(pod int, node string) bool { return node == home(pod) }
			berth, stock := trial(t, c, k.WithBerth, atHome), trial(t, c, k.Stock, atHome)
			t.Logf("of %d pods, back on their replica's node: Berth %d, stock %d", podCount, berth, stock)
			assert.Equal(t, podCount, berth)
			awaitClaims(t, b, 0)
		})
	}
}

// The replicas are on node 0, which is drained. Nodes 1 to 5 have room for ten volumes each, and the rest for none.
func TestDrainedPodsGoWhereThereIsRoom(t *testing.T) {
	roomGiB := func(node int) int { return map[bool]int{true: 400, false: 20}[node <= 5] }
	setUps := map[string]func(*testing.T) *k.Cluster{
		"Longhorn": func(t *testing.T) *k.Cluster {
			c := longhornCluster(t, 11, func(node int) []int { return []int{roomGiB(node), 30} })
			var objects []k.Object
			for i := range podCount {
				objects = append(objects, k.Replicated(dataName(i), bestEffort, 40, nodeName(0))...)
			}
			c.Create(t, objects...)
			return c
		},
		"CSIStorageCapacity": func(t *testing.T) *k.Cluster {
			c, objects := k.Open(t), []k.Object{k.Class("other", "other.example.org", nil)}
			for i := range 11 {
				objects = append(objects, k.Node(nodeName(i)), k.Capacity("other", nodeName(i), roomGiB(i)))
			}
			for i := range podCount {
				objects = append(objects, k.Bound(dataName(i), "other", "other.example.org", 40)...)
			}
			c.Create(t, objects...)
			return c
		},
	}
	for name, setUp := range setUps {
		t.Run(name, func(t *testing.T) {
			c := setUp(t)
			c.Patch(t, k.Node(nodeName(0)), k.Map{"spec": k.Map{"unschedulable": true}})
			b := c.Extend(t)
			withoutRoom := func() func(int, string) bool {
				left := map[string]int{}
				for i := 1; i < 11; i++ {
					left[nodeName(i)] = roomGiB(i)
				}
				return func(_ int, node string) bool {
					left[node] -= 40
					return left[node] < 0
				}
			}
			berth, stock := trial(t, c, k.WithBerth, withoutRoom()), trial(t, c, k.Stock, withoutRoom())
			t.Logf("of %d pods, on a node without room: Berth %d, stock %d", podCount, berth, stock)
			assert.Zero(t, berth)
			awaitClaims(t, b, 0) // The holds went with the pods.
		})
	}
}

func TestThePodsOwnRulesStand(t *testing.T) {
	for _, names := range []bool{true, false} {
		t.Run(fmt.Sprint("nodeCacheCapable ", names), func(t *testing.T) {
			c := longhornCluster(t, 4, func(node int) []int { return []int{[]int{100, 100, 10, 100}[node]} })
			c.Create(t, k.Replicated("data", bestEffort, 40, nodeName(0), nodeName(1))...)
			b := c.NewBerth(t)
			b.Start(t)
			c.StartScheduler(t, b, k.Map{"nodeCacheCapable": names})

			on := func(pod k.Object, nodes ...int) k.Object {
				var values []string
				for _, node := range nodes {
					values = append(values, nodeName(node))
				}
				return limitedTo(pod, values...)
			}
			pods := []k.Object{
				on(k.Pod("replica", k.WithBerth, "data"), 1, 2, 3), on(k.Pod("room", k.WithBerth, "data"), 2, 3),
				on(k.Pod("remote", k.WithBerth, "data"), 2), on(k.Pod("no-volume", k.WithBerth), 2),
				k.Pod("either-replica", k.WithBerth, "data"),
			}
			c.Create(t, pods...)
			placed := c.Placed(t, pods...)
			assert.Equal(t, []string{nodeName(1), nodeName(3), nodeName(2), nodeName(2)}, placed[:4])
			assert.Contains(t, []string{nodeName(0), nodeName(1)}, placed[4])
		})
	}
}
