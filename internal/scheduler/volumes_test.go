package scheduler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

func TestAVolumesMoveHoldsItsPoolUntilALaterReport(t *testing.T) {
	r := start(t, hosts(1000)+"pools:\n"+pool("a@lvm#p", 100), setup{live: true})
	first, second := hoststate.Volume{ID: "v", SizeGB: 60}, hoststate.Volume{ID: "w", SizeGB: 60}
	require.NoError(t, r.HoldVolume(t.Context(), first, "a@lvm#p"))
	assert.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(r.HoldVolume(t.Context(), second, "a@lvm#p")))
	r.fail(newVolumes(ask(1), hoststate.StrictLocal, 60), scheduler.NoValidHost)
	_, err := r.PlaceVolumes(t.Context(), []hoststate.Volume{second}, []string{"a"})
	assert.EqualError(t, err, "waiting for the pools to report volume v")
	require.NoError(t, r.View(func(s *hoststate.Snapshot) { assert.Empty(t, s.Host("a").Instances) }))

	r.publish(func(cloud *hoststate.Cloud) { cloud.Pools[0].ReportedAt = r.clock.now() })
	assert.Equal(t, 60.0, r.heldGB("a@lvm#p"), "Cinder may not have begun")
	r.publish(func(cloud *hoststate.Cloud) { cloud.Pools[0].ReportedAt = r.clock.advance(10 * time.Second) })
	assert.Zero(t, r.heldGB("a@lvm#p"))
	assert.Empty(t, r.claimed())
}

func TestAVolumesMoveFollowsTheReloadedFillLimit(t *testing.T) {
	const pools = "pools: [{name: a@lvm#p, total_capacity_gb: 100, free_capacity_gb: 30, thin_provisioning_support: true}]"
	r := start(t, hosts(1000)+pools, setup{})
	volumes := []hoststate.Volume{{ID: "v", SizeGB: 5}}
	chosen, err := r.PlaceVolumes(t.Context(), volumes, []string{"a"})
	require.NoError(t, err)
	assert.Equal(t, []string{"a@lvm#p"}, chosen)

	r.SetChain(&scheduler.Chain{MaxThinFillPercent: 50})
	_, err = r.PlaceVolumes(t.Context(), volumes, []string{"a"})
	assert.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(err))
	assert.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(r.HoldVolume(t.Context(), volumes[0], "a@lvm#p")))
}
