//go:build kubernetes

package kubernetes

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

const burstNodes, burstVolumeGiB = 10, 40

// burstDisks take 100 volumes in all, with 30 GiB to spare on each: a sum would promise more.
func burstDisks(node int) []int {
	if node%2 == 0 {
		return []int{7*burstVolumeGiB + 30, 9*burstVolumeGiB + 30}
	}
	return []int{1*burstVolumeGiB + 30, 3*burstVolumeGiB + 30}
}

func TestABurstOverbooksNoDisk(t *testing.T) {
	for _, scheduler := range []string{k.Stock, k.WithBerth} {
		t.Run(scheduler, func(t *testing.T) {
			c := longhornCluster(t, burstNodes, burstDisks)
			pods := createBurstClaims(t, c, scheduler)
			var b *k.Berth
			if scheduler == k.WithBerth {
				b = c.Extend(t)
			}
			c.Create(t, pods...)
			// No disk reports anything until every claim has its node, so only the holds can tell.
			began := time.Now()
			selected := selectedClaims(t, c)
			t.Logf("all had a node after %.1f s", time.Since(began).Seconds())
			reports, excess := provision(t, c, selected)
			t.Logf("of %d volumes, with no room on their node: %d", 2*podCount, excess)
			c.Placed(t, pods...)
			if b == nil {
				return
			}
			assert.Zero(t, excess)
			awaitClaims(t, b, podCount) // Holds outlast the binding.
			for _, report := range reports {
				c.Patch(t, report, report)
			}
			awaitClaims(t, b, 0)
		})
	}
}

// createBurstClaims returns the pods. It also gives the stock scheduler what Longhorn would: each node's capacity.
func createBurstClaims(t *testing.T, c *k.Cluster, scheduler string) (pods []k.Object) {
	c.Apply(t, k.Driver(k.LonghornDriver, true))
	var objects []k.Object
	for i := range burstNodes {
		disks := burstDisks(i)
		objects = append(objects, k.Capacity(strictLocal, nodeName(i), disks[0]+disks[1]).Set("maximumVolumeSize", fmt.Sprint(disks[1], "Gi")))
	}
	for i := range podCount {
		first, second := dataName(i)+"-a", dataName(i)+"-b"
		objects = append(objects, k.Claim(first, strictLocal, burstVolumeGiB), k.Claim(second, strictLocal, burstVolumeGiB))
		pods = append(pods, k.Pod(fmt.Sprintf("pod-%02d", i), scheduler, first, second))
	}
	c.Create(t, objects...)
	return pods
}

// selectedClaims waits until the scheduler has chosen a node for every claim, and returns them by node.
func selectedClaims(t *testing.T, c *k.Cluster) (byNode map[string][]k.Object) {
	berthtest.Eventually(t, "every claim has a node", func() error {
		byNode = map[string][]k.Object{}
		for _, claim := range c.List(t, k.Claim("", "", 0)) {
			node := claim.Text("metadata", "annotations", "volume.kubernetes.io/selected-node")
			byNode[node] = append(byNode[node], claim)
		}
		if len(byNode[""]) > 0 {
			return fmt.Errorf("%d have none", len(byNode[""]))
		}
		return nil
	})
	return byNode
}

// provision plays Longhorn: it makes each claim's PV, and puts its replica on the node's
// roomiest disk. It returns the nodes' next reports, and how many volumes did not fit.
func provision(t *testing.T, c *k.Cluster, claims map[string][]k.Object) (reports []k.Object, excess int) {
	var volumes []k.Object
	for i := range burstNodes {
		left := burstDisks(i)
		report := k.LonghornNode(nodeName(i), left...)
		for _, claim := range claims[nodeName(i)] {
			name, disk := "pvc-"+claim.UID(), 0
			if left[1] > left[0] {
				disk = 1
			}
			if left[disk] -= burstVolumeGiB; left[disk] < 0 {
				excess++
			}
			status := fmt.Sprintf("status.diskStatus.disk-%d.", disk)
			report.Set(status+"scheduledReplica."+name+"-r-0", burstVolumeGiB*k.GiB).
				Set(status+"storageScheduled", (burstDisks(i)[disk]-left[disk])*k.GiB)
			volumes = append(volumes, k.PV(name, claim.Name(), strictLocal, k.LonghornDriver, burstVolumeGiB).Set("spec.claimRef.uid", claim.UID()))
		}
		reports = append(reports, report)
	}
	c.Create(t, volumes...)
	return reports, excess
}
