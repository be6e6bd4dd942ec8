package rollout_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/planning/rebalance"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
)

// listedServers has x, of 2 GB, on a, and y and z, of 1 GB each, on b. Each host has 2 GB.
const listedServers = `
hosts:
  - {name: a, vcpus: {total: 8, used: 1}, memory_mb: {total: 2048, used: 2048}, disk_gb: {total: 9}, instances: [x]}
  - {name: b, vcpus: {total: 8, used: 2}, memory_mb: {total: 2048, used: 2048}, disk_gb: {total: 9}, instances: [y, z]}
  - {name: c, vcpus: {total: 8}, memory_mb: {total: 2048}, disk_gb: {total: 9}}
servers: [{id: x, vcpus: 1, memory_mb: 2048}, {id: y, vcpus: 1, memory_mb: 1024}, {id: z, vcpus: 1, memory_mb: 1024}]
`

// rebalanceOf takes moves as "server from to".
func rebalanceOf(budget int, moves ...string) rollout.Spec {
	spec := rollout.Spec{Action: rollout.Rebalance, Budget: &budget}
	for _, move := range moves {
		words := strings.Split(move, " ")
		spec.Moves = append(spec.Moves, rollout.PlannedMove{InstanceID: words[0], From: words[1], To: words[2]})
	}
	return spec
}

func (r *rig) usedMB(host string) (used int64) {
	require.NoError(r.t, r.Scheduler.View(func(s *hoststate.Snapshot) { used = s.Host(host).MemoryMB.Used }))
	return used
}

func TestRebalance(t *testing.T) {
	chain := rebalanceOf(3, "z b c", "y b c", "x a b")
	scenarios(t, map[string]func(*testing.T){
		"a move waits for those that make its room": func(t *testing.T) {
			r := newRig(t, listedServers)
			r.likeOpenStack().takes = time.Minute
			plan, err := r.boot().Plan(t.Context(), chain)
			require.NoError(t, err)
			assert.Equal(t, []any{true, []string{"z", "y"}, []string{"x"}}, []any{plan.Fits, plan.Waves[0].Hosts, plan.Waves[1].Hosts})
			id := r.begin(chain)
			assert.Equal(t, []string{"z", "y"}, r.slots(id))
			assert.Equal(t, "waits for the move of y", r.status(id).Hosts[2].Event)
			r.end(id, rollout.Succeeded)
			assert.Equal(t, []any{"b", "c", int64(0), int64(2048), 0},
				[]any{r.where("x"), r.where("y"), r.usedMB("a"), r.usedMB("c"), r.Scheduler.Status().Claims})
		},
		"a move that an earlier one makes possible does not fail beside it": func(t *testing.T) {
			shy := strings.NewReplacer("{id: y, ", "{id: y, scheduler_hints: {different_host: [z]}, ",
				"used: 2048}, disk_gb: {total: 9}, instances: [x]",
				"used: 0}, disk_gb: {total: 9}", "{id: x, vcpus: 1, memory_mb: 2048}, ", "")
			r := newRig(t, shy.Replace(listedServers))
			r.likeOpenStack().takes = time.Minute
			r.boot().end(r.begin(rebalanceOf(2, "y b a", "z b c")), rollout.Succeeded)
			assert.Equal(t, []string{"a", "c"}, []string{r.where("y"), r.where("z")})
		},
		"nothing moves until it is approved, or after it is cancelled": func(t *testing.T) {
			r := newRig(t, listedServers)
			r.likeOpenStack().takes = time.Minute
			status, err := r.boot().Start(t.Context(), rebalanceOf(1, "z b c", "y b c"))
			require.NoError(t, err)
			_, err = r.Start(t.Context(), rebalanceOf(1, "y b a"))
			assert.Equal(t, scheduler.Conflict, scheduler.CodeOf(err))
			wait(time.Hour)
			assert.Equal(t, "b", r.where("z"))
			r.must(r.Approve, status.ID)
			wait(10 * time.Second)
			r.must(r.Cancel, status.ID)
			r.end(status.ID, rollout.Cancelled)
			assert.Equal(t, []string{"c", "b"}, []string{r.where("z"), r.where("y")})
		},
		"a stored one resumes": func(t *testing.T) {
			r := newRig(t, listedServers)
			r.load(t, "format-1-rebalance.json")
			status := r.boot().end("r1", rollout.Succeeded)
			assert.Equal(t, []string{"z", "b", "c", "c"}, []string{status.Hosts[0].Name, r.where("x"), r.where("y"), r.where("z")})
		},
		"a file's server stays moved, until the file lists it elsewhere": func(t *testing.T) {
			r := newRig(t, listedServers).boot()
			r.end(r.begin(rebalanceOf(1, "x a c")), rollout.Succeeded)
			r.setHost("c", "mine")
			assert.Equal(t, []any{"c", int64(2048)}, []any{r.where("x"), r.usedMB("c")})
			assert.Equal(t, []any{"c", int64(0), false}, []any{r.boot().where("x"), r.usedMB("a"), r.enabled("c")})
			var err error
			r.stop()
			r.inv, err = inventory.Parse("cloud.yaml", []byte(strings.NewReplacer("[x]", "[y, z]", "[y, z]", "[x]").Replace(listedServers)))
			require.NoError(t, err)
			assert.Equal(t, []any{"b", int64(0)}, []any{r.boot().where("x"), r.usedMB("c")})
		},
		"a move that is stored but not begun is checked again in full": func(t *testing.T) {
			r := newRig(t, listedServers+"volumes: [{id: v, size_gb: 1, host: 'b@lvm#p', attached_to: [y]}]")
			r.load(t, "format-1-rebalance.json")
			assert.Contains(t, r.boot().end("r1", rollout.Failed).Hosts[1].Error, "it would leave volume v behind")
			assert.Equal(t, []string{"a", "b"}, []string{r.where("x"), r.where("y")})
		},
	})
}

func TestARebalanceChecksEachMoveAgain(t *testing.T) {
	const group = "server_groups: [{id: g, policy: anti-affinity, members: [vm]}]\n"
	tests := map[string]func(*testing.T){}
	for cause, change := range map[string]func(*rig, *cloudState){
		"RamFilter":                     func(r *rig, _ *cloudState) { r.place("one", "b", nil); r.place("two", "b", nil) },
		"b is disabled":                 func(r *rig, _ *cloudState) { r.setHost("b", "mine") },
		"ServerGroupAntiAffinityFilter": func(r *rig, _ *cloudState) { r.place("peer", "b", hoststate.Hints{"group": {"g"}}) },
		"a scheduler hint of shy":       func(r *rig, _ *cloudState) { r.place("shy", "b", hoststate.Hints{"different_host": {"vm"}}) },
		"it has a share":                func(_ *rig, cloud *cloudState) { cloud.stuck["vm"] = true },
		"it would leave volume v behind": func(r *rig, _ *cloudState) {
			require.NoError(r.t, r.Scheduler.Release(context.Background(), "vm"))
			r.place("vm", "a", nil, "v")
		},
		"it is on c, and the plan has it on a": func(r *rig, _ *cloudState) {
			require.NoError(r.t, r.Scheduler.Release(context.Background(), "vm"))
			r.place("vm", "c", nil)
		},
	} {
		tests[cause] = func(t *testing.T) {
			r := newRig(t, hosts(2048, "a", "b", "c")+group+"volumes:\n"+volume("v", 1, "a"))
			cloud := r.likeOpenStack()
			r.boot().place("vm", "a", nil)
			r.place("next", "a", nil)
			status, err := r.Start(t.Context(), rebalanceOf(1, "vm a b", "next a c"))
			require.NoError(t, err)
			change(r, cloud)
			r.must(r.Approve, status.ID)
			status = r.end(status.ID, rollout.Failed)
			assert.Contains(t, status.Hosts[0].Error, cause)
			assert.Equal(t, []any{rollout.StepCancelled, "a"}, []any{status.Hosts[1].Step, r.where("next")})
			assert.NotContains(t, r.where("vm"), "b")
		}
	}
	scenarios(t, tests)
}

func TestBadRebalancesAreRefused(t *testing.T) {
	scenarios(t, map[string]func(*testing.T){"each says why": func(t *testing.T) {
		r := newRig(t, listedServers).boot()
		for message, spec := range map[string]rollout.Spec{
			"moves: must have between 1 and 1000": rebalanceOf(1),
			"moves[0]: goes from a to the same":   rebalanceOf(1, "x a a"),
			"moves[1]: moves x a second time":     rebalanceOf(1, "x a c", "x c b"),
			"moves[0].to: ":                       rebalanceOf(1, "x a "),
			"moves: there is no host d":           rebalanceOf(1, "x a d"),
			"moves: is for the action rebalance":  {Action: rollout.Repair, Moves: rebalanceOf(1, "x a c").Moves},
		} {
			_, err := r.Start(t.Context(), spec)
			assert.ErrorContains(t, err, message)
		}
	}})
}

func TestARepairMovesAFilesServerOrSaysWhyNot(t *testing.T) {
	scenarios(t, map[string]func(*testing.T){"one has no size": func(t *testing.T) {
		r := newRig(t, strings.Replace(listedServers, "{id: x, vcpus: 1, memory_mb: 2048}, ", "", 1)+`volumes:
  - {id: v, size_gb: 1, host: 'c@lvm#p', attached_to: [x]}
  - {id: w, size_gb: 1, host: 'c@lvm#p', attached_to: [y]}`).boot()
		status := r.end(r.begin(rollout.Spec{Action: rollout.Repair, MaxFailures: new(9)}), rollout.Failed)
		assert.Contains(t, status.Hosts[0].Error, "does not give its size")
		assert.Equal(t, []any{rollout.StepSucceeded, "c"}, []any{status.Hosts[1].Step, r.where("y")})
	}})
}

func TestARebalanceSurvivesCrashes(t *testing.T) {
	moves := 0
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, func(t *rapid.T) { moves += playRebalance(t) }) })
	require.Positive(t, moves)
}

// drawListedCloud has four hosts of 8 GB, and at most one member of the group g on each.
func drawListedCloud(t *rapid.T) (cloud string, members []string) {
	var servers []string
	cloud = "hosts:\n"
	for _, host := range []string{"a", "b", "c", "d"} {
		var ids []string
		used := 0
		for i, gb := range rapid.SliceOfN(rapid.IntRange(1, 3), 1, 4).Draw(t, "sizes") {
			if id := fmt.Sprint(host, i); used+gb <= 7 {
				ids, used = append(ids, id), used+gb
				servers = append(servers, fmt.Sprintf("{id: %s, vcpus: 1, memory_mb: %d}", id, gb<<10))
			}
		}
		if rarely(t, "member", 3) {
			members = append(members, ids[0])
		}
		cloud += fmt.Sprintf("  - {name: %s, vcpus: {total: 99, used: %d}, memory_mb: {total: 8192, used: %d}, "+
			"disk_gb: {total: 9}, instances: [%s]}\n",
			host, len(ids), used<<10, strings.Join(ids, ", "))
	}
	return cloud + fmt.Sprintf("servers: [%s]\nserver_groups: [{id: g, policy: anti-affinity, members: [%s]}]\n",
		strings.Join(servers, ", "), strings.Join(members, ", ")), members
}

// playRebalance runs a real plan through crashes and outages, and returns how many moves it had.
func playRebalance(t *rapid.T) int {
	ctx := context.Background()
	text, members := drawListedCloud(t)
	r := newRig(t, text)
	cloud := r.likeOpenStack()
	cloud.takes = 7 * time.Second
	r.boot().place("claimed", "a", nil)
	req := rebalance.Request{Options: rebalance.Options{Goal: rapid.SampledFrom(rebalance.Goals[:3]).Draw(t, "goal")}}
	if req.Goal == rebalance.MakeRoom {
		req.Boot = &scheduler.Request{Count: rapid.IntRange(1, 2).Draw(t, "count")}
		req.Boot.Flavor = hoststate.Flavor{VCPUs: 1, MemoryMB: 8192}
	}
	plan, err := rebalance.New(&planning.Planner{Scheduler: r.Scheduler, Cloud: r.plain}).Plan(ctx, req)
	if require.NoError(t, err); len(plan.Moves) == 0 {
		return 0
	}
	budget := rapid.IntRange(1, 3).Draw(t, "budget")
	status, err := r.Start(ctx, rollout.Spec{Action: rollout.Rebalance, Moves: plan.Moves, Budget: &budget, Approved: true})
	require.NoError(t, err)
	for range rapid.IntRange(2, 10).Draw(t, "events") {
		wait(time.Duration(rapid.IntRange(0, 80).Draw(t, "tenths")) * 100 * time.Millisecond)
		switch rapid.IntRange(0, 3).Draw(t, "event") {
		case 0:
			r.crash()
		case 1: // The cloud finishes its moves, and Berth dies before it can store that.
			r.setStoreDown(true)
			wait(cloud.takes)
			r.crash()
		case 2:
			r.failOver()
		default:
			cloud.setDown(true)
			wait(3 * poll)
			cloud.setDown(false)
		}
		taken := map[string]bool{}
		for _, id := range members {
			for host := range strings.FieldsSeq(r.where(id)) {
				require.False(t, taken[host], "two members are on %s", host)
				taken[host] = true
			}
		}
		for _, host := range []string{"a", "b", "c", "d"} {
			require.LessOrEqual(t, r.usedMB(host), int64(8192))
		}
	}
	status = r.end(status.ID, rollout.Succeeded)
	for i, move := range plan.Moves {
		require.Equal(t, []any{move.To, 1}, []any{r.where(move.InstanceID), len(status.Hosts[i].Moves)})
	}
	for _, h := range plan.Hosts {
		require.Equal(t, h.After.MemoryMB, r.usedMB(h.Name))
	}
	require.Equal(t, 1, r.Scheduler.Status().Claims)
	require.LessOrEqual(t, cloud.mostMoving, budget)
	if req.Boot != nil {
		_, err := r.Scheduler.Schedule(ctx, req.Boot)
		require.NoError(t, err)
	}
	return len(plan.Moves)
}
