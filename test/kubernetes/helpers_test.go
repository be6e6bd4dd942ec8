//go:build kubernetes

package kubernetes

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

const (
	bestEffort  = "best-effort"
	strictLocal = "strict-local"
	// podCount is the size of every trial.
	podCount = 50
)

func nodeName(i int) string { return fmt.Sprintf("node-%04d", i) }
func dataName(i int) string { return fmt.Sprintf("data-%02d", i) }

// longhornCluster has a class for each mode, and nodes with these disks.
func longhornCluster(t *testing.T, nodes int, disksGiB func(node int) []int) *k.Cluster {
	c := k.Open(t)
	objects := []k.Object{k.LonghornClass(bestEffort, bestEffort), k.LonghornClass(strictLocal, strictLocal)}
	for i := range nodes {
		objects = append(objects, k.Node(nodeName(i)), k.LonghornNode(nodeName(i), disksGiB(i)...))
	}
	c.Create(t, objects...)
	return c
}

func each(disksGiB ...int) func(int) []int { return func(int) []int { return disksGiB } }

// podsFor returns a pod for each of the claims that dataName names.
func podsFor(scheduler string) (pods []k.Object) {
	for i := range podCount {
		pods = append(pods, k.Pod(fmt.Sprintf("pod-%02d", i), scheduler, dataName(i)))
	}
	return pods
}

// trial has a scheduler place podsFor, counts the pods whose node is as said, and deletes them.
func trial(t *testing.T, c *k.Cluster, scheduler string, counts func(pod int, node string) bool) (count int) {
	pods := podsFor(scheduler)
	c.Create(t, pods...)
	for i, node := range c.Placed(t, pods...) {
		if counts(i, node) {
			count++
		}
	}
	c.Delete(t, pods...)
	return count
}

func limitedTo(pod k.Object, nodes ...string) k.Object {
	return pod.Set("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms", []k.Map{
		{"matchExpressions": []k.Map{{"key": hostname, "operator": "In", "values": nodes}}},
	})
}

func resize(t *testing.T, c *k.Cluster, node string, disksGiB ...int) {
	changed := k.LonghornNode(node, disksGiB...)
	c.Patch(t, changed, changed)
}

// awaitClaims waits until Berth holds something for just that many pods.
func awaitClaims(t *testing.T, b *k.Berth, want int) {
	t.Helper()
	berthtest.Eventually(t, fmt.Sprintf("there are %d claims", want), func() error {
		var page struct{ Claims []any }
		b.API.Must(t, http.MethodGet, "/v1/claims", nil, &page)
		if len(page.Claims) != want {
			return fmt.Errorf("there are %v", page.Claims)
		}
		return nil
	})
}
