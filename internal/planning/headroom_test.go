package planning_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
)

func lose(t *testing.T, p *planning.Planner, hosts ...string) (*planning.Headroom, planning.Case) {
	t.Helper()
	answer := must(p.Headroom(t.Context(), planning.Loss{Hosts: hosts}))
	return answer, answer.Cases[0]
}

func TestHeadroomFindsWhatTheSchedulersOwnChoicesMiss(t *testing.T) {
	p := load(t, hosts(10240, 6144, 4096))
	for i, memoryMB := range []int64{4096, 3072, 3072} {
		boot(t, p, fmt.Sprint("s", i), "h0", sized(1, memoryMB))
	}
	answer, c := lose(t, p, "h0")
	assert.True(t, answer.Survives && answer.Exact && c.NeedsNamedHosts, "%+v", answer)
	assert.Equal(t, []planning.Evacuee{
		{InstanceID: "s0", From: "h0", To: "h2"}, {InstanceID: "s1", From: "h0", To: "h1"}, {InstanceID: "s2", From: "h0", To: "h1"},
	}, c.Placed)
}

// busyCloud has something happen just after its servers are listed.
type busyCloud struct {
	rollout.Reader
	after func()
}

func (c busyCloud) Servers(ctx context.Context, host string) ([]rollout.Server, error) {
	defer c.after()
	return c.Reader.Servers(ctx, host)
}

func TestAClaimThatIsMadeMeanwhileHasItsSize(t *testing.T) {
	p := load(t, hosts(8192, 2048))
	boot(t, p, "old", "h0", sized(1, 1024))
	p.Cloud = busyCloud{p.Cloud, func() { boot(t, p, "new", "h0", sized(1, 4096)) }}
	answer, c := lose(t, p, "h0")
	assert.Equal(t, planning.CaseCounts{Placed: 1, Stranded: 1}, c.Counts)
	assert.True(t, answer.Exact, answer.Warnings)
}

func TestHeadroomSaysWhenItsSearchStopsEarly(t *testing.T) {
	// The sums would fit, but no host with an odd amount can be filled with even sizes.
	p := load(t, hosts(append([]int{1 << 20}, slices.Repeat([]int{3069}, 10)...)...))
	for i := range 30 {
		boot(t, p, fmt.Sprint("s", i), "h0", sized(1, int64(994+2*i)))
	}
	answer, c := lose(t, p, "h0")
	assert.False(t, answer.Exact)
	assert.NotEmpty(t, c.Stranded)
	assert.Contains(t, answer.Warnings, "in 1 of those, one that strands none may exist")
}

func TestHeadroomNamesLostDataAndWhatItCannotJudge(t *testing.T) {
	p := load(t, `
hosts:
  - {name: a, vcpus: {total: 8, used: 1}, memory_mb: {total: 8192, used: 1024}, disk_gb: {total: 9}, instances: [web, old]}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 9}}
aggregates: [{name: r, hosts: [a], metadata: {rack: r1}}]
servers: [{id: web, name: shop, vcpus: 1, memory_mb: 1024}]
pools: [{name: "a@lvm#0", total_capacity_gb: 50, free_capacity_gb: 50}]
volumes:
  - {id: alone, host: "a@lvm#0", size_gb: 5, project_id: demo, attached_to: [web]}
  - {id: copied, host: "a@lvm#0", replicas: ["b@lvm#0"]}
  - {id: unfinished, host: "a@lvm#0", unfinished_replicas: ["b@lvm#0"]}
  - {id: shared, host: "ceph@rbd#0"}
`)
	db := sized(1, 1024)
	db.Volumes = []hoststate.VolumeRequest{{SizeGB: 10, NewID: "new"}}
	db.Locality = hoststate.StrictLocal
	boot(t, p, "db", "a", db)
	answer, c := lose(t, p, "a")
	assert.Equal(t, []planning.Evacuee{{InstanceID: "web", Name: "shop", From: "a", To: "b"}}, c.Placed)
	require.Len(t, c.Stranded, 1)
	assert.Contains(t, c.Stranded[0].Reason, "b does not hold volume new")
	assert.Equal(t, []string{"alone", "new", "unfinished"}, c.DataLost)
	assert.Equal(t, planning.LostVolume{ID: "alone", SizeGB: 5, ProjectID: "demo", Servers: []string{"web"}}, c.Volumes[0])
	assert.Equal(t, []string{"db"}, c.Volumes[1].Servers)
	assert.Equal(t, []string{"old"}, c.Unsized)
	assert.False(t, answer.Exact || answer.Survives)

	racks := must(p.Headroom(t.Context(), planning.Loss{Any: "rack"}))
	assert.Equal(t, "r1", racks.Cases[0].Name)
	assert.Contains(t, racks.Warnings[0], `1 host(s) have no "rack"`)

	for want, loss := range map[string]planning.Loss{
		"lose: give either":              {},
		"lose: give either a list":       {Hosts: []string{"a"}, Any: "host"},
		`lose[1]: there is no host "c"`:  {Hosts: []string{"a", "c"}},
		`lose_any: must be host, zone, `: {Any: "row"},
	} {
		_, err := p.Headroom(t.Context(), loss)
		assert.Equal(t, scheduler.BadRequest, scheduler.CodeOf(err))
		assert.ErrorContains(t, err, want)
	}
}

// silentOnZones is a cloud that does not tell which zone a server was booted for.
type silentOnZones struct{ rollout.Reader }

func (c silentOnZones) Servers(ctx context.Context, host string) ([]rollout.Server, error) {
	servers, err := c.Reader.Servers(ctx, host)
	for i := range servers {
		servers[i].PinnedZone = nil
	}
	return servers, err
}

func TestAServerLeavesItsZoneOnlyIfItIsKnownToBeFreeTo(t *testing.T) {
	p := load(t, hosts(4096, 4096)+"aggregates: [{name: a, hosts: [h0], metadata: {availability_zone: a}}]")
	pinned := sized(1, 1024)
	pinned.AvailabilityZone = "a"
	boot(t, p, "pinned", "h0", pinned)
	boot(t, p, "free", "h0", sized(1, 1024))
	_, c := lose(t, p, "h0")
	assert.Equal(t, []planning.Evacuee{{InstanceID: "free", From: "h0", To: "h1"}}, c.Placed)
	assert.True(t, c.Exact)

	p.Cloud = silentOnZones{p.Cloud}
	answer, c := lose(t, p, "h0")
	assert.Len(t, c.Stranded, 2)
	assert.False(t, c.Exact)
	assert.Contains(t, answer.Warnings[0], "2 stranded server(s) are held to their present zone")
}

func TestHeadroomKeepsServersWithThoseTheyFollow(t *testing.T) {
	p := load(t, hosts(8192, 4096, 3072)+"server_groups: [{id: g, policy: affinity}]", withFilters("SameHostFilter"))
	for i, hints := range []hoststate.Hints{{"group": {"g"}}, {"group": {"g"}}, {"same_host": {"s0"}}} {
		req := sized(1, int64(1024+i))
		req.Hints = hints
		boot(t, p, fmt.Sprint("s", i), "h0", req)
	}
	answer, c := lose(t, p, "h0")
	require.Len(t, c.Placed, 3)
	assert.False(t, slices.ContainsFunc(c.Placed, func(s planning.Evacuee) bool { return s.To != "h1" }))
	assert.Contains(t, answer.Warnings[0], "1 affinity group(s) would move as a whole")
}

func TestHeadroomFilterKeepsOneHostsWorthForMoves(t *testing.T) {
	p := load(t, hosts(4096, 4096, 4096, 4096), withFilters(filters.Headroom))
	c := must(p.Capacity(t.Context(), sized(1, 1024)))
	assert.Equal(t, 12, c.Fits)
	all := sized(1, 1024)
	all.Count = 12
	placed := must(p.Scheduler.Schedule(t.Context(), all)).Placements
	_, err := p.Scheduler.Schedule(t.Context(), sized(1, 1024))
	require.ErrorContains(t, err, "HeadroomFilter removed the last")
	assert.Equal(t, filters.Headroom, must(p.Capacity(t.Context(), sized(1, 1024))).LimitedBy)
	assert.True(t, must(p.Headroom(t.Context(), planning.Loss{Any: "host"})).Survives)

	for _, server := range placed {
		if server.Host == "h0" {
			move := sized(1, 1024)
			move.Move, move.InstanceIDs = true, []string{server.InstanceID}
			must(p.Scheduler.Schedule(t.Context(), move))
		}
	}
}

func TestAnOutageWarnsOnlyOfWhatItAdds(t *testing.T) {
	p := load(t, hosts(4096, 4096, 4096, 4096))
	for i := range 4 {
		boot(t, p, fmt.Sprint("s", i), fmt.Sprint("h", i), sized(1, 2048))
	}
	assert.Empty(t, must(p.CheckOutages(t.Context(), [][]string{{"h0"}, {"h1"}})))
	assert.Equal(t, "it uses up the failure headroom: with h1, h2 out of service, losing host h0 would strand 2 more server(s)",
		must(p.CheckOutages(t.Context(), [][]string{{"h0"}, {"h1", "h2"}})))

	spare := load(t, hosts(4096, 4096))
	boot(t, spare, "only", "h0", sized(1, 2048))
	assert.Contains(t, must(spare.CheckOutages(t.Context(), [][]string{{"h0"}})), "losing host h1", "it is empty only until the drain")

	short := load(t, hosts(4096, 4096, 8192))
	boot(t, short, "huge", "h2", sized(1, 8192))
	assert.Empty(t, must(short.CheckOutages(t.Context(), [][]string{{"h0"}})), "nothing could take it before either")
}
