package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

func TestPoolsAreRelocatedAtOnceAndKeepTheirClaims(t *testing.T) {
	r := start(t, hosts(4000, 4000)+"pools:\n"+pool("store@lvm#p", 100), setup{})
	local := func(gb float64) *scheduler.Request { return newVolumes(ask(1000), hoststate.StrictLocal, gb) }

	r.Relocate(map[string]string{"store": "b"}, nil)
	first := r.place(local(60))
	assert.Equal(t, "b", first.Host)

	r.Relocate(map[string]string{"store": "a"}, nil)
	for range 2 { // The next report is read in the same way.
		assert.EqualValues(t, 1000, r.usedMB("b"))
		r.fail(local(41), scheduler.NoValidHost)
		assert.Equal(t, "a", r.place(with(local(40), func(q *scheduler.Request) { q.DryRun = true })).Host)
		r.publish(nil)
	}

	r.Relocate(map[string]string{"store": "a"}, []string{"lvm"})
	require.NoError(t, r.View(func(s *hoststate.Snapshot) { assert.Empty(t, s.Host("a").Pools) }))
	require.NoError(t, r.Release(t.Context(), first.InstanceID))
	assert.Zero(t, r.heldGB("store@lvm#p"))
	assert.Zero(t, r.usedMB("b"))
}

func TestAClaimIsOrphanedWhileItsHostOrPoolIsMissing(t *testing.T) {
	r := start(t, hosts(4000)+"pools:\n"+pool("a@lvm#p", 100), setup{})
	r.place(ask(1, "plain"))
	r.place(newVolumes(ask(1, "stored"), hoststate.StrictLocal, 10))

	r.publish(func(cloud *hoststate.Cloud) { cloud.Pools[0].Name = "a@lvm#renamed" })
	assert.Equal(t, 1, r.Status().Orphans)
	r.publish(func(cloud *hoststate.Cloud) { cloud.Hosts[0].Name = "renamed" })
	assert.Equal(t, 2, r.Status().Orphans)
	r.publish(nil)
	assert.Zero(t, r.Status().Orphans)
	assert.EqualValues(t, 2, r.usedMB("a"))

	r.Update(hoststate.Change{Removed: []string{"a"}})
	assert.Equal(t, 2, r.Status().Orphans)
	require.NoError(t, r.Release(t.Context(), "plain"))
	assert.Equal(t, 1, r.Status().Orphans)
}
