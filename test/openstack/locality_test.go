//go:build openstack

package openstack_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestHintedBootsWithTheCLILandOnTheVolumesHost(t *testing.T) {
	const boots = 30
	env := cloudtest.New(t)
	volumes := env.NewVolumes(t, env.Member)
	create := memberCLI(t, env, env.StartBerth(t, nil))

	// Runs of five, because Nova's own spreading would match a rotation by luck.
	target := func(boot int) int { return boot / 5 % len(volumes) }
	require.NoError(t, berthtest.Parallel(boots, 3, func(i int) error {
		_, err := create(fmt.Sprintf("%02d", i), beside(volumes[target(i)]))
		return err
	}))

	servers := env.AwaitServers(t, "")
	require.Len(t, servers, boots)
	local := 0
	for i, server := range servers {
		assert.Equal(t, env.Member.UserID, server.UserID)
		assert.Equal(t, env.Member.ProjectID, server.ProjectID)
		if assert.Equal(t, "ACTIVE", server.Status, server.Fault) && assert.Equal(t, env.Hosts[target(i)].Name, server.Host) {
			local++
		}
	}
	t.Logf("%d of %d boots landed on their volume's host", local, boots)
}

func TestAMigratedVolumeIsSeenWithinTheCacheTTL(t *testing.T) {
	const ttl = 2 * time.Second
	env := cloudtest.New(t)
	create := memberCLI(t, env, env.StartBerth(t, berthtest.Config{"volume_affinity.cache_ttl": ttl.String()}))
	from, to := env.Hosts[0], env.Hosts[1]
	volume := env.NewVolume(t, env.Member, from)

	before, err := create("before", beside(volume))
	require.NoError(t, err)
	env.MigrateVolume(t, volume, to)
	time.Sleep(ttl)
	after, err := create("after", beside(volume))
	require.NoError(t, err)

	assert.Equal(t, from.Name, env.AwaitActive(t, before).Host)
	assert.Equal(t, to.Name, env.AwaitActive(t, after).Host)
}
