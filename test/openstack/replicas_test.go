//go:build openstack

package openstack_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestTwoReplicasShareTheirClaimsAndOutliveEachOther(t *testing.T) {
	env, cluster := cloudtest.New(t), etcdtest.Start(t, 1)
	replicas := []*cloudtest.Berth{env.StartReplica(t, cluster, nil), env.StartReplica(t, cluster, nil)}

	// Nova tries no other host for a pinned boot, so any overbooking would end in ERROR.
	host := env.Hosts[0]
	threeFit := env.NewFlavor(t, "three-fit", env.FreeMemoryMB(t, host)*2/7)
	boot := env.Boot("race").With("flavorRef", threeFit).Beside(env.NewVolume(t, env.Member, host))
	statuses := make([]int, 8)
	require.NoError(t, berthtest.Parallel(len(statuses), len(statuses), func(i int) error {
		answer, err := replicas[i%2].Nova(env.Member).Do(http.MethodPost, "/servers", boot.With("name", env.Name(fmt.Sprint("race-", i))))
		statuses[i] = answer.Status
		return err
	}))
	assert.ElementsMatch(t, []int{202, 202, 202, 409, 409, 409, 409, 409}, statuses)
	assert.Equal(t, map[string]int{host.Name: 3}, hostsOf(t, env.AwaitServers(t, "race-")))

	// The survivor settles the claim of a boot that the other took.
	other := env.Hosts[1]
	boot = env.Boot("after").Beside(env.NewVolume(t, env.Member, other))
	boot.Create(t, replicas[0].Nova(env.Member))
	replicas[0].Kill(t)
	boot.Create(t, replicas[1].Nova(env.Member))
	assert.Equal(t, map[string]int{other.Name: 2}, hostsOf(t, env.AwaitServers(t, "after")))
	replicas[1].AwaitNoClaims(t)
}
