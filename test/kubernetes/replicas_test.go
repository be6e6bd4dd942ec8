//go:build kubernetes

package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/etcdtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

// The scheduler calls the replica that does not lead, and the leader is killed half way.
func TestReplicasOverbookNothingWhenTheLeaderDies(t *testing.T) {
	const nodes, volumesEach = 4, 3
	c := longhornCluster(t, nodes, each(volumesEach*40+30))
	etcd := etcdtest.Start(t, 1)
	leader, follower := c.NewBerth(t), c.NewBerth(t)
	follower.Config, follower.Authority, follower.API.Transport = leader.Config, leader.Authority, leader.API.Transport
	leader.Config["store.etcd_lease_ttl"] = "2s"
	for _, b := range []*k.Berth{leader, follower} {
		b.DataDir, b.Args = "", append(b.Args, "--etcd", strings.Join(etcd.Endpoints(), ","))
		b.Start(t)
	}
	c.StartScheduler(t, follower, nil)

	burst := func(from, to int) map[string][]k.Object {
		var objects []k.Object
		for i := from; i < to; i++ {
			objects = append(objects, k.Claim(dataName(i), strictLocal, 40), k.Pod(fmt.Sprint("pod-", i), k.WithBerth, dataName(i)))
		}
		c.Create(t, objects...)
		return selectedClaims(t, c)
	}
	burst(0, 7)
	assert.Contains(t, leader.Log(t), "/extender/filter", "the calls are forwarded")
	leader.Kill(t)
	byNode := burst(7, nodes*volumesEach)
	require.Len(t, byNode, nodes)
	for node, claims := range byNode {
		assert.Len(t, claims, volumesEach, node)
	}
	awaitClaims(t, follower, nodes*volumesEach)
}
