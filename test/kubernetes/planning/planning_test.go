//go:build kubernetes

package planning_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func nodeIn(zone, name string) k.Object {
	return k.Node(name).Set("metadata.labels", k.Map{"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": zone})
}

func TestAsManyVolumesFitAsBerthCounts(t *testing.T) {
	c := k.Open(t)
	c.Create(t, nodeIn("x", "a"), nodeIn("y", "b"), k.LonghornNode("a", 100, 70), k.LonghornNode("b", 70), k.LonghornClass("local", "strict-local"))
	var pods []k.Object
	for i := range 5 {
		name := fmt.Sprint("data-", i)
		c.Create(t, k.Claim(name, "local", 40))
		pods = append(pods, k.Pod(name, k.WithBerth, name))
	}
	berth := c.Extend(t).API
	count := func() (capacity planning.Capacity) {
		berth.Must(t, http.MethodPost, "/v1/capacity", `{"request": {"volumes": [{"size_gb": 40, "volume_type": "local"}]}}`, &capacity)
		return capacity
	}
	capacity := count()
	require.Equal(t, 4, capacity.Fits, "the disks' sum would take 6: %+v", capacity)
	assert.True(t, capacity.Exact)
	assert.Equal(t, map[string]int{"x": 3, "y": 1}, capacity.Zones)
	assert.Equal(t, "CapacityFilter", capacity.LimitedBy)

	c.Create(t, pods[:4]...)
	var nodes []string
	// With no provisioner, a pod gets as far as having a node selected for its claim.
	berthtest.Eventually(t, "four claims have nodes", func() error {
		nodes = nil
		for _, claim := range c.List(t, k.Claim("", "", 0)) {
			if node := claim.Text("metadata", "annotations", "volume.kubernetes.io/selected-node"); node != "" {
				nodes = append(nodes, node)
			}
		}
		if len(nodes) < 4 {
			return fmt.Errorf("only %v", nodes)
		}
		return nil
	})
	assert.ElementsMatch(t, []string{"a", "a", "a", "b"}, nodes)
	assert.Zero(t, count().Fits)
	c.Create(t, pods[4])
	assert.NotEmpty(t, c.Refused(t, pods[4]))
}

func TestLosingANodeNamesThePodsWhoseOnlyReplicaItHas(t *testing.T) {
	c := k.Open(t)
	c.Create(t, nodeIn("x", "a"), nodeIn("x", "b"), k.LonghornNode("a", 100), k.LonghornNode("b", 100))
	c.Create(t, k.Replicated("alone", "best-effort", 10, "a")...)
	c.Create(t, k.Replicated("copied", "best-effort", 10, "a", "b")...)
	pod := k.Pod("db", k.Stock, "alone", "copied").Set("spec.nodeName", "b")
	c.Create(t, pod)
	berth := c.NewBerth(t)
	berth.Start(t)

	var each, both planning.Headroom
	berth.API.Must(t, http.MethodPost, "/v1/headroom", `{"lose_any": "host"}`, &each)
	assert.False(t, each.Survives)
	require.Len(t, each.Cases, 2)
	assert.Equal(t, []string{"a"}, each.Cases[0].Lost)
	require.Equal(t, []string{"alone"}, each.Cases[0].DataLost)
	assert.Equal(t, []string{pod.Text("metadata", "namespace") + "/db"}, each.Cases[0].Volumes[0].Servers)
	assert.True(t, each.Cases[1].Survives)

	berth.API.Must(t, http.MethodPost, "/v1/headroom", `{"lose_any": "zone"}`, &both)
	assert.Equal(t, "x", both.Cases[0].Name)
	assert.Equal(t, []string{"alone", "copied"}, both.Cases[0].DataLost)
}
