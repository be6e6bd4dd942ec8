package rebalance_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/planning/rebalance"
	"github.com/berth/berth/internal/scheduler"
)

func with(req rebalance.Request, change func(*rebalance.Request)) rebalance.Request {
	change(&req)
	return req
}

func TestPlans(t *testing.T) {
	groups := map[string]hoststate.Policy{
		"apart": hoststate.AntiAffinity, "together": hoststate.Affinity, "soft": hoststate.SoftAntiAffinity,
	}
	ab, abc := hosts(10, "a", "b"), hosts(10, "a", "b", "c")
	for name, c := range map[string]struct {
		hosts   []host
		servers []server
		req     rebalance.Request
		// moves is as movesOf words them. reason is empty if the goal is reached.
		moves, reason string
	}{
		"room that is there needs no move": {ab, []server{{id: "x", host: "a", gb: 4}}, roomFor(1, 10, ""), "", ""},
		"the server with less memory moves": {
			ab, []server{{id: "x", host: "a", gb: 4}, {id: "y", host: "b", gb: 3}}, roomFor(1, 10, ""), "y>a", ""},
		"local disks count too": {
			ab, []server{{id: "x", host: "a", gb: 4}, {id: "y", host: "b", gb: 3, diskGB: 20}}, roomFor(1, 10, ""), "x>b", ""},
		"one move beats two": {
			ab, []server{{id: "x", host: "a", gb: 5}, {id: "y", host: "b", gb: 1}, {id: "z", host: "b", gb: 1}},
			roomFor(1, 10, ""), "x>b", ""},
		"two moves beat copying a terabyte": {
			ab, []server{{id: "x", host: "a", gb: 5, diskGB: 1000}, {id: "y", host: "b", gb: 1}, {id: "z", host: "b", gb: 1}},
			roomFor(1, 10, ""), "y>a z>a", ""},
		"a server stays with its data": {
			ab, []server{{id: "x", host: "a", gb: 4}, {id: "y", host: "b", gb: 3, data: []string{"b"}}}, roomFor(1, 10, ""), "x>b", ""},
		"or goes to a replica": {
			abc, []server{{id: "x", host: "a", gb: 6}, {id: "y", host: "b", gb: 3, data: []string{"b", "c"}}, {id: "z", host: "c", gb: 5}},
			roomFor(1, 10, ""), "y>c", ""},
		"a server that is away goes to its data": {
			abc, []server{{id: "x", host: "a", gb: 6}, {id: "y", host: "b", gb: 3, data: []string{"c"}}, {id: "z", host: "c", gb: 5}},
			roomFor(1, 10, ""), "y>c", ""},
		"another's hint is kept": {
			ab, []server{{id: "x", host: "a", gb: 4, avoids: "y"}, {id: "y", host: "b", gb: 3}}, roomFor(1, 10, ""), "",
			"no moves were found"},
		"a third server makes way": {
			[]host{{name: "a", gb: 10}, {name: "b", gb: 8}, {name: "c", gb: 4}},
			[]server{{id: "x", host: "a", gb: 7}, {id: "y", host: "b", gb: 3}}, roomFor(1, 10, ""), "y>c x>b", ""},
		"room for only some is none": {
			abc, []server{{id: "x", host: "a", gb: 4}, {id: "y", host: "b", gb: 4}, {id: "z", host: "c", gb: 4}},
			roomFor(2, 10, ""), "", "only 1 of the 2 instances"},
		"instances of an affinity group get one host": {
			ab, []server{{id: "x", host: "a", gb: 4}, {id: "y", host: "b", gb: 3}}, roomFor(2, 5, "together"), "y>a", ""},
		"a member makes way for another": {
			[]host{{name: "a", gb: 10}, {name: "b", gb: 3}},
			[]server{{id: "x", host: "a", gb: 1}, {id: "y", host: "a", gb: 2, group: "apart"}}, roomFor(1, 5, "apart"), "y>b", ""},
		"too few moves are allowed": {
			ab, []server{{id: "x", host: "a", gb: 5, unsized: true}, {id: "y", host: "b", gb: 1}, {id: "z", host: "b", gb: 1}},
			with(roomFor(1, 10, ""), func(r *rebalance.Request) { r.MaxMoves = new(1) }), "", "max_moves is 1"},

		"the host that is dearest to empty is kept, though another is fuller": {
			abc, []server{
				{id: "w", host: "a", gb: 1}, {id: "x", host: "a", gb: 1}, {id: "y", host: "b", gb: 3}, {id: "z", host: "c", gb: 2},
			}, goal(rebalance.Consolidate), "z>a y>a", ""},
		"a large host is kept, though it is the cheapest to empty": {
			[]host{{name: "a", gb: 20}, {name: "b", gb: 6}, {name: "c", gb: 6}},
			[]server{{id: "x", host: "a", gb: 1}, {id: "y", host: "b", gb: 4}, {id: "z", host: "c", gb: 5}},
			goal(rebalance.Consolidate), "y>a z>a", ""},
		"the cheapest hosts are emptied": {
			hosts(10, "a", "b", "c", "d"), []server{{id: "x", host: "a", gb: 6}, {id: "y", host: "b", gb: 1}, {id: "z", host: "c", gb: 2}},
			goal(rebalance.Consolidate), "y>a z>a", ""},
		"a named host may fill an empty one": {ab, []server{{id: "x", host: "a", gb: 6}}, goal(rebalance.Consolidate, "a"), "x>b", ""},
		"no host is half emptied": {
			ab, []server{{id: "x", host: "a", gb: 7}, {id: "y", host: "b", gb: 1}, {id: "z", host: "b", gb: 4}},
			goal(rebalance.Consolidate), "", "a is not emptied, as no other host takes x"},
		"an affinity group is not split": {
			ab, []server{{id: "x", host: "a", gb: 1, group: "together"}, {id: "y", host: "a", gb: 1, group: "together"}},
			goal(rebalance.Consolidate, "a"), "", "cannot leave one by one"},
		"a server keeps its zone": {
			[]host{{name: "a", gb: 10, zone: "east"}, {name: "b", gb: 10, zone: "west"}}, []server{{id: "x", host: "a", gb: 1}},
			goal(rebalance.Consolidate, "a"), "", "no other host takes x"},
		"an ignored host gets none": {
			abc, []server{{id: "x", host: "a", gb: 1}, {id: "y", host: "b", gb: 5}},
			with(goal(rebalance.Consolidate, "a"), func(r *rebalance.Request) { r.IgnoreHosts = []string{"b"} }), "x>c", ""},

		"one large move evens out": {
			ab, []server{{id: "x", host: "a", gb: 4}, {id: "y", host: "a", gb: 2}, {id: "z", host: "a", gb: 2}},
			goal(rebalance.Spread), "x>b", ""},
		"sizes allow no better": {ab, []server{{id: "x", host: "a", gb: 8}}, goal(rebalance.Spread), "", ""},
		"a soft group is made no worse": {
			ab, []server{{id: "x", host: "a", gb: 5, unsized: true}, {id: "y", host: "a", gb: 2, group: "soft"},
				{id: "z", host: "b", gb: 1, group: "soft"}},
			goal(rebalance.Spread), "", "such as a at 70%, with b at 10%"},

		"the smaller member parts": {
			ab, []server{{id: "x", host: "a", gb: 4, group: "apart"}, {id: "y", host: "a", gb: 2, group: "apart"}},
			goal(rebalance.Groups), "y>b", ""},
		"a stranger makes way for a group": {
			abc, []server{
				{id: "x", host: "a", gb: 4, group: "together"}, {id: "y", host: "b", gb: 4, group: "together"},
				{id: "z", host: "a", gb: 5}, {id: "w", host: "b", gb: 6, unsized: true},
			}, goal(rebalance.Groups), "z>c y>a", ""},
		"data holds a group apart": {
			ab, []server{
				{id: "x", host: "a", gb: 1, group: "together", data: []string{"a"}},
				{id: "y", host: "b", gb: 1, group: "together", data: []string{"b"}},
			}, goal(rebalance.Groups), "", "still on 2 hosts (x cannot move: it would leave volume of-x behind)"},
		"a soft group is left alone": {
			ab, []server{{id: "x", host: "a", gb: 4, group: "soft"}, {id: "y", host: "a", gb: 2, group: "soft"}}, goal(rebalance.Groups),
			"", ""},
		"unless it is asked for": {
			ab, []server{{id: "x", host: "a", gb: 4, group: "soft"}, {id: "y", host: "a", gb: 2, group: "soft"}},
			with(goal(rebalance.Groups), func(r *rebalance.Request) { r.Soft = true }), "y>b", ""},
	} {
		t.Run(name, func(t *testing.T) {
			plan := (&cloud{hosts: c.hosts, servers: c.servers, groups: groups}).plan(t, c.req)
			assert.Equal(t, c.moves, strings.Join(movesOf(plan), " "))
			assert.Equal(t, c.reason == "", plan.Reached, plan.Reason)
			assert.Contains(t, plan.Reason, c.reason)
		})
	}
}

func fragmented() *cloud {
	return &cloud{hosts: hosts(10, "a", "b"), servers: []server{{id: "x", host: "a", gb: 4}, {id: "y", host: "b", gb: 3}}}
}

func TestTheOperatorsFiltersDecide(t *testing.T) {
	c := fragmented()
	c.configure = func(cfg *config.Config) {
		cfg.FilterScheduler.ExtraFilters, cfg.FilterScheduler.MaxInstancesPerHost = []string{"NumInstancesFilter"}, 1
	}
	assert.False(t, c.plan(t, roomFor(1, 10, "")).Reached)

	c = &cloud{hosts: hosts(10, "a", "b"), servers: []server{{id: "x", host: "a", gb: 8}, {id: "y", host: "b", gb: 9}}}
	assert.Empty(t, c.plan(t, goal(rebalance.Consolidate)).Moves)
	c.configure = func(cfg *config.Config) { cfg.FilterScheduler.RequiredFilters = nil }
	assert.Equal(t, []string{"x>b"}, movesOf(c.plan(t, goal(rebalance.Consolidate))))
}

func TestAPlanShowsBeforeAndAfterIsCountedAndChangesNothing(t *testing.T) {
	cloud := fragmented().open(t)
	planner := rebalance.New(cloud)
	before, err := cloud.Scheduler.Export()
	require.NoError(t, err)
	plan, err := planner.Plan(t.Context(), roomFor(1, 10, ""))
	require.NoError(t, err)
	assert.Equal(t, rebalance.Summary{HostsInUse: 2, FullestPercent: 40, GapPercent: 10, Fits: new(0)}, plan.Before)
	assert.Equal(t, rebalance.Summary{HostsInUse: 1, FullestPercent: 70, GapPercent: 70, Fits: new(1)}, plan.After)
	assert.Equal(t, []rebalance.HostChange{
		{Name: "a", Before: rebalance.HostUse{Servers: 1, VCPUs: 1, MemoryMB: 4096, LoadPercent: 40},
			After: rebalance.HostUse{Servers: 2, VCPUs: 2, MemoryMB: 7168, LoadPercent: 70}},
		{Name: "b", Before: rebalance.HostUse{Servers: 1, VCPUs: 1, MemoryMB: 3072, LoadPercent: 30}},
	}, plan.Hosts)
	assert.Equal(t, 3.0, plan.CopyGB)
	after, err := cloud.Scheduler.Export()
	require.NoError(t, err)
	assert.Equal(t, before, after)
	assert.Equal(t, 1.0, testutil.ToFloat64(planner.Plans().WithLabelValues("make_room", "true")))
}

func TestASearchThatRunsOutOfTimeSaysSo(t *testing.T) {
	planner := rebalance.New(fragmented().open(t))
	planner.SetSearchTime(0)
	for _, req := range []rebalance.Request{roomFor(1, 10, ""), goal(rebalance.Consolidate)} {
		plan, err := planner.Plan(t.Context(), req)
		require.NoError(t, err)
		assert.False(t, plan.Reached)
		assert.Contains(t, plan.Reason, "the search ended after 0s")
	}
	left, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := planner.Plan(left, goal(rebalance.Spread))
	assert.Equal(t, scheduler.Unavailable, scheduler.CodeOf(err))
}

func TestBadRequestsAreRefused(t *testing.T) {
	planner := rebalance.New(fragmented().open(t))
	spread := goal(rebalance.Spread)
	for message, req := range map[string]rebalance.Request{
		"goal: must be one of":                    goal("tidy"),
		"request: is required":                    goal(rebalance.MakeRoom),
		"hosts: is for the goal consolidate":      goal(rebalance.Spread, "a"),
		`hosts: there is no host "z"`:             goal(rebalance.Consolidate, "z"),
		"hosts: has 1001 names":                   goal(rebalance.Consolidate, make([]string, 1001)...),
		"server group gone does not exist":        roomFor(1, 1, "gone"),
		"num_instances":                           roomFor(1001, 1, ""),
		"request.move: must be false":             with(roomFor(1, 1, ""), func(r *rebalance.Request) { r.Boot.Move = true }),
		"request: is for the goal make_room":      with(roomFor(1, 1, ""), func(r *rebalance.Request) { r.Goal = rebalance.Spread }),
		"max_moves: must be between":              with(spread, func(r *rebalance.Request) { r.MaxMoves = new(0) }),
		"tolerance_percent: must be between":      with(spread, func(r *rebalance.Request) { r.TolerancePercent = new(math.NaN()) }),
		`availability_zone: no host is in "mars"`: with(spread, func(r *rebalance.Request) { r.AvailabilityZone = "mars" }),
		`ignore_hosts: there is no host "z"`:      with(spread, func(r *rebalance.Request) { r.IgnoreHosts = []string{"z"} }),
	} {
		_, err := planner.Plan(t.Context(), req)
		assert.ErrorContains(t, err, message)
		assert.Equal(t, scheduler.BadRequest, scheduler.CodeOf(err), message)
	}
	_, err := rebalance.New(&planning.Planner{}).Plan(t.Context(), spread)
	assert.ErrorContains(t, err, "not for Kubernetes")
}
