package scheduler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

func TestAClaimCountsOnceUntilTheCloudShowsIt(t *testing.T) {
	tables := store.NewMemory()
	r := start(t, hosts(4000), setup{live: true, store: tables})
	r.place(ask(1000, "vm"))
	r.publish(nil)
	assert.EqualValues(t, 1000, r.usedMB("a"))
	assert.Len(t, r.Pending(), 1)

	r.publish(running(0, "vm", 1000))
	assert.EqualValues(t, 1000, r.usedMB("a"))
	assert.Empty(t, r.claimed())
	assert.Equal(t, "a", r.place(ask(1000, "vm")).Host, "a late repeat")
	assert.EqualValues(t, 1000, r.usedMB("a"))

	r.publish(nil)
	assert.Zero(t, r.usedMB("a"), "the server was deleted")
	r.clock.advance(maxAge)
	r.publish(nil)
	r.claimed()
	stored, err := tables.Changes(t.Context(), "claims", 0)
	require.NoError(t, err)
	assert.Empty(t, stored.Changes)
}

func TestAReplicaWithOlderStateStillCountsASettledClaim(t *testing.T) {
	shared := setup{live: true, store: store.NewMemory(), clock: &clock{}}
	ahead, behind := start(t, hosts(1000), shared), start(t, hosts(1000), shared)
	ahead.place(ask(1000, "vm"))
	ahead.publish(running(0, "vm", 1000))
	assert.Empty(t, ahead.claimed())
	behind.fail(ask(1000), scheduler.NoValidHost)
	behind.publish(nil)
	behind.place(ask(1000))
}

func TestAbandonedClaimsEnd(t *testing.T) {
	r := start(t, hosts(4000), setup{live: true})
	r.place(ask(1000, "failed", "forgotten", "renewed"))
	r.publish(func(c *hoststate.Cloud) { c.Gone = []string{"failed"} })
	assert.EqualValues(t, 2000, r.usedMB("a"))
	r.clock.advance(claimTTL / 2)
	require.NoError(t, r.Amend(t.Context(), "renewed", scheduler.Amendment{}))
	r.clock.advance(claimTTL / 2)
	assert.Equal(t, []string{"forgotten", "renewed"}, r.claimed(), "only a fresh report can end a claim")
	r.fail(ask(1), scheduler.Unavailable)
	r.publish(nil)
	assert.Equal(t, []string{"renewed"}, r.claimed())
	assert.EqualValues(t, 1000, r.usedMB("a"))
}

func TestOnAnInventoryAClaimLasts(t *testing.T) {
	r := start(t, hosts(4000), setup{})
	r.place(ask(1000, "vm"))
	r.clock.advance(1000 * time.Hour)
	r.publish(nil)
	assert.Equal(t, []string{"vm"}, r.claimed())
	assert.NoError(t, r.Ready())
}

func TestAMoveSettlesWhereverTheInstanceGoes(t *testing.T) {
	r := start(t, hosts(4000, 3000, 2000), setup{live: true})
	r.publish(running(0, "vm", 500))
	move := with(ask(500, "vm"), func(q *scheduler.Request) { q.Move, q.Shortlist = true, true })
	assert.Equal(t, []string{"b", "c"}, r.place(move).Held)
	r.publish(running(0, "vm", 500))
	assert.Equal(t, []string{"vm"}, r.claimed())

	host := r.inv.Cloud.Hosts[2]
	host.Instances, host.MemoryMB.Used = []string{"vm"}, 500
	r.Update(hoststate.Change{Hosts: []hoststate.HostUpdate{{Host: host}}})
	assert.Equal(t, []int64{500, 0, 500}, []int64{r.usedMB("a"), r.usedMB("b"), r.usedMB("c")})
}

func TestPoolSpaceIsHeldUntilThePoolReportsIt(t *testing.T) {
	const name = "a@lvm#p"
	r := start(t, hosts(4000)+"pools:\n"+pool(name, 100), setup{live: true})
	r.place(newVolumes(ask(1, "vm"), hoststate.StrictLocal, 60))
	created := r.clock.advance(time.Second)
	require.NoError(t, r.Amend(t.Context(), "vm", scheduler.Amendment{Volumes: []scheduler.CreatedVolume{{ID: "vol", At: created}}}))

	r.clock.advance(2 * claimTTL)
	r.publish(func(c *hoststate.Cloud) { c.Pools[0].ReportedAt = created; running(0, "vm", 1)(c) })
	assert.Equal(t, []string{"vm"}, r.claimed())
	r.fail(newVolumes(ask(1), hoststate.StrictLocal, 60), scheduler.NoValidHost)

	r.publish(func(c *hoststate.Cloud) {
		c.Pools[0].ReportedAt, c.Pools[0].Free, c.Pools[0].ProvisionedGB = created.Add(time.Second), hoststate.GB(40), 60
	})
	assert.Zero(t, r.heldGB(name))
	assert.Empty(t, r.claimed())
}
