//go:build kubernetes

package kubernetes

import (
	"testing"

	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func TestASnapshotGivesTheClustersDecisions(t *testing.T) {
	c := longhornCluster(t, 4, func(node int) []int { return []int{30 + 50*node} })
	c.Create(t, k.Replicated("data", bestEffort, 10, nodeName(1), nodeName(2))...)
	b := c.NewBerth(t)
	b.Start(t)
	berthtest.AssertSnapshotReplays(t, nil, "--kubeconfig="+c.Kubeconfig(t, "berth"), b.API.At(b.API.Base+"/v1"), map[string]k.Map{
		"replicas":   {"flavor": k.Map{"vcpus": 0, "memory_mb": 0}, "volumes": []k.Map{{"id": "data"}}},
		"new volume": {"flavor": k.Map{"vcpus": 0, "memory_mb": 0}, "volumes": []k.Map{{"size_gb": 60, "volume_type": strictLocal}}, "locality": strictLocal},
	}, "--config", "../../etc/kubernetes/berth-config.yaml")
}
