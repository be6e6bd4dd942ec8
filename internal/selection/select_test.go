package selection_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/selection"
)

func threeHosts(t *testing.T) *cloud {
	return newCloud(t, nil, host("a", 1000), host("b", 900), host("c", 800))
}

func TestABootCostsOnePlacementCall(t *testing.T) {
	c := threeHosts(t)
	answer, err := c.Select(t.Context(), c.call(100, "vm"))
	require.NoError(t, err)
	assert.Equal(t, []string{"set"}, c.calls)
	assert.Equal(t, on("a", 100), c.consumers["vm"].Resources)
	assert.Equal(t, []string{"alpha", "alice"}, []string{c.consumers["vm"].ProjectID, c.consumers["vm"].UserID})
	require.Len(t, answer[0], 3)
	for i, name := range []string{"a", "b", "c"} {
		assert.Equal(t, novaobject.Selection{
			Service: name, Node: name + ".example.org", ProviderID: name, Cell: "one", Zone: "nova",
			Allocation: &hoststate.Allocation{Resources: on(name, 100), Mappings: map[string][]string{"": {name}}},
		}, answer[0][i])
	}
}

func TestAlternatesAreTheBestOfTheChosenHostsCell(t *testing.T) {
	hosts := []hoststate.Host{host("a", 1000), host("x", 990), host("y", 980), host("b", 500), host("c", 600), host("d", 400)}
	hosts[1].Cell, hosts[2].Cell = "two", "two"
	c := newCloud(t, nil, hosts...)
	assert.Equal(t, "a,c,b", c.choose(c.call(100, "vm")))
}

func TestAnAlternateIsNoOtherInstancesHost(t *testing.T) {
	c := threeHosts(t)
	assert.Equal(t, "a,c b,c", c.choose(c.call(600, "one", "two")))
	assert.Equal(t, []string{"set"}, c.calls)
}

func TestAlternatesKeepAnAffinityGroupTogether(t *testing.T) {
	c := threeHosts(t)
	call := c.call(100, "one", "two", "three")
	call.Spec.ServerGroup, call.Spec.Hints = &hoststate.Group{ID: "g", Policy: hoststate.Affinity}, hoststate.Hints{"group": {"g"}}
	assert.Equal(t, "a a a", c.choose(call))
}

func TestAVolumeThatCannotBeLookedUpStopsOnlyABootThatNeedsIt(t *testing.T) {
	c := threeHosts(t)
	call := c.call(100, "plain")
	c.instances["plain"] = novadb.Instance{Building: true, VolumeIDs: []string{"volume"}}
	assert.Equal(t, "a,b,c", c.choose(call))
	call = c.call(100, "hinted")
	call.Spec.Hints = hoststate.Hints{hoststate.HintVolume: {"volume"}}
	c.refuse(call, scheduler.Unavailable)
	call.Spec.ForceHosts = []string{"c"}
	assert.Equal(t, "c", c.choose(call), "no hint applies to a forced host")
}

func TestTheOnlyCellIsAskedAgain(t *testing.T) {
	c := threeHosts(t)
	c.slowAnswers = 1
	assert.Equal(t, "a,b,c", c.choose(c.call(100, "vm")))
}

func TestCells(t *testing.T) {
	hosts := []hoststate.Host{host("a", 1000), host("b", 900), host("x", 800)}
	hosts[0].CellDisabled, hosts[1].CellDisabled, hosts[2].Cell = true, true, "two"
	c := newCloud(t, nil, hosts...)
	assert.Equal(t, "x", c.choose(c.call(1, "boot")), "a disabled cell takes no new server")
	move := c.call(1, "move")
	move.Spec.Cell, move.Spec.IgnoreHosts = "one", []string{"A"}
	assert.Equal(t, "b", c.choose(move), "a move stays in its cell")
}

func TestALostCellIsLeftOut(t *testing.T) {
	hosts := []hoststate.Host{host("a", 1000), host("b", 900), host("x", 800)}
	hosts[2].Cell = "two"
	c := newCloud(t, nil, hosts...)
	c.lostCell = "one"
	assert.Equal(t, "x", c.choose(c.call(1, "vm")))
}

func TestAStaleHostStateChangesNoOutcome(t *testing.T) {
	t.Run("a host has filled", func(t *testing.T) {
		c := threeHosts(t)
		c.allocate("other", on("a", 950))
		assert.Equal(t, "b,c", c.choose(c.call(100, "vm")))
		assert.Len(t, c.outcomes, 1)
	})
	t.Run("room was freed", func(t *testing.T) {
		c := threeHosts(t)
		c.allocate("other", on("a", 950))
		require.NoError(t, c.Refresh(t.Context()))
		delete(c.consumers, "other")
		assert.Equal(t, "a", c.choose(c.call(1000, "vm")))
		require.Len(t, c.outcomes, 1)
		assert.Nil(t, c.outcomes[0].Err)
	})
	t.Run("a host was disabled", func(t *testing.T) {
		c := threeHosts(t)
		c.hosts[0].Enabled = false
		assert.Equal(t, "b,c", c.choose(c.call(100, "vm")))
	})
	t.Run("a zone has changed", func(t *testing.T) {
		c := threeHosts(t)
		zone := map[string]string{"availability_zone": "nova"}
		c.aggregates = []hoststate.Aggregate{{Hosts: []string{"c"}, Metadata: zone}}
		c.AggregatesChanged()
		call := c.call(100, "vm")
		call.Spec.AvailabilityZone = "nova"
		assert.Equal(t, "c", c.choose(call))
	})
	t.Run("a member has arrived", func(t *testing.T) {
		c := threeHosts(t)
		c.allocate("member", on("a", 1))
		call := c.call(100, "vm")
		call.Spec.ServerGroup = &hoststate.Group{ID: "g", Policy: hoststate.AntiAffinity, Members: []string{"member", "vm"}}
		call.Spec.Hints, call.Spec.GroupHosts = hoststate.Hints{"group": {"g"}}, []string{"a"}
		assert.Equal(t, "b,c", c.choose(call))
	})
}

func TestAMultiCreateThatPartlyFitsHoldsNothing(t *testing.T) {
	c := threeHosts(t)
	c.allocate("other", on("c", 500))
	refusal := c.refuse(c.call(700, "one", "two", "three"), scheduler.NoValidHost)
	assert.Contains(t, refusal, "instance 3 of 3")
	assert.Len(t, c.consumers, 1)
	assert.Zero(t, c.Scheduler.Status().Claims)
}

func TestMoves(t *testing.T) {
	move := func(c *cloud, held resources, ignore ...string) *selection.Call {
		c.rest("vm", "a")
		if held != nil {
			c.allocate("vm", held)
		}
		call := c.call(50, "vm")
		call.Spec.Cell, call.Spec.IgnoreHosts, call.Alternates = "one", ignore, false
		return call
	}
	t.Run("an evacuation keeps its source", func(t *testing.T) {
		c := threeHosts(t)
		assert.Equal(t, "b", c.choose(move(c, on("a", 50), "a")))
		assert.Equal(t, resources{"a": {"MEMORY_MB": 50}, "b": {"MEMORY_MB": 50}}, c.consumers["vm"].Resources)
	})
	t.Run("a host that the conductor turned down is not held", func(t *testing.T) {
		c := threeHosts(t)
		assert.Equal(t, "b", c.choose(move(c, nil, "a", "c")))
		delete(c.consumers, "vm")
		c.refuse(move(c, nil, "a", "b", "c"), scheduler.NoValidHost)
		assert.Zero(t, c.Scheduler.Status().Claims)
	})
	t.Run("a resize may stay", func(t *testing.T) {
		c := threeHosts(t)
		c.allocate("vm", on("a", 10))
		require.NoError(t, c.Refresh(t.Context()))
		c.consumers["migration"] = c.consumers["vm"]
		delete(c.consumers, "vm")
		assert.Equal(t, "a", c.choose(move(c, nil)))
		assert.Equal(t, on("a", 50), c.consumers["vm"].Resources)
	})
	t.Run("a rebuild claims nothing, and needs no room", func(t *testing.T) {
		c := threeHosts(t)
		call := move(c, on("c", 800))
		require.NoError(t, c.Refresh(t.Context()))
		c.calls, call.Spec.Rebuild, call.Spec.ForceHosts = nil, true, []string{"c"}
		assert.Equal(t, "c", c.choose(call))
		assert.Empty(t, c.calls)
		call.Spec.Image.Properties = map[string]string{"hw_architecture": "s390x"}
		assert.Contains(t, c.refuse(call, scheduler.NoValidHost), "ImagePropertiesFilter")
	})
}

func TestAForcedHostSkipsFiltersAndARequestedOneDoesNot(t *testing.T) {
	down := host("c", 800)
	down.Up = false
	c := newCloud(t, nil, host("a", 1000), down)
	requested := c.call(100, "requested")
	requested.Spec.Destination.Node = "c.example.org"
	c.refuse(requested, scheduler.NoValidHost)
	forced := c.call(100, "forced")
	forced.Spec.ForceHosts = []string{"C"}
	assert.Equal(t, "c", c.choose(forced))
	large := c.call(750, "large")
	large.Spec.ForceHosts = []string{"c"}
	c.refuse(large, scheduler.NoValidHost)
}

func TestNodesOfOneService(t *testing.T) {
	hosts := []hoststate.Host{host("n1", 1000), host("n2", 900), host("n3", 800)}
	hosts[0].Service, hosts[1].Service, hosts[2].Service = "ironic", "ironic", "other"
	c := newCloud(t, nil, hosts...)
	call := c.call(100, "one", "two")
	call.Spec.ServerGroup = &hoststate.Group{ID: "g", Policy: hoststate.AntiAffinity}
	call.Spec.Hints, call.Alternates = hoststate.Hints{"group": {"g"}}, false
	assert.Equal(t, "n1 n3", c.choose(call), "a group's policy is about services")
	_, err := c.Scheduler.Probe(t.Context(), scheduler.Request{})
	assert.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(err), "no other front door can name a node")
}

func TestPlacementIsAskedAboutAFewHostsAndThenAll(t *testing.T) {
	var hosts []hoststate.Host
	for i := range 20 {
		hosts = append(hosts, host(fmt.Sprint("h", i), int64(1000-i)))
	}
	for offered, calls := range map[string]int{"h0": 3, "h19": 7} {
		c := newCloud(t, nil, hosts...)
		c.offered = []string{offered}
		call := c.call(100, "vm")
		call.Spec.Destination.MemberOf = [][]string{{"known-only-to-placement"}}
		assert.Equal(t, offered, c.choose(call))
		assert.Len(t, c.calls, calls+1)
	}
}

func TestWhatCannotBeJudgedIsRefused(t *testing.T) {
	c := newCloud(t, func(cfg *config.Config) { cfg.FilterScheduler.ExtraFilters = []string{"JsonFilter"} }, host("a", 1000))
	call := c.call(100, "vm")
	call.Spec.Hints = hoststate.Hints{"query": {`["=", "$aggregates", 1]`}}
	assert.Contains(t, c.refuse(call, scheduler.NoValidHost), "lacks the facts to apply JsonFilter")
}

func TestPinnedCPUsAreHeldUntilTheNodeCountsThem(t *testing.T) {
	h := host("a", 1000)
	h.Resources = map[string]hoststate.Resource{"PCPU": {Total: 100, AllocationRatio: 1}}
	h.Topology = &hoststate.Topology{Cells: []hoststate.NUMACell{
		{Dedicated: hoststate.CPUSet{}.With(0, 1), Siblings: [][]int{{0}, {1}}, MemoryMB: 1000},
	}}
	c := newCloud(t, func(cfg *config.Config) { cfg.FilterScheduler.ExtraFilters = []string{filters.NUMATopology} }, h)
	pinned := func(id string) *selection.Call {
		call := c.call(100, id)
		call.Spec.Flavor.VCPUs, call.Spec.Flavor.ExtraSpecs = 2, map[string]string{"hw:cpu_policy": "dedicated"}
		call.Spec.Topology = &hoststate.TopologyRequest{
			CPUPolicy: "dedicated", Cells: []hoststate.GuestCell{{Dedicated: 2, MemoryMB: 100}},
		}
		return call
	}
	answer, err := c.Select(t.Context(), pinned("first"))
	require.NoError(t, err)
	assert.Equal(t, &novaobject.NUMALimits{CPURatio: 4, RAMRatio: 1}, answer[0][0].Limits)
	// The refusal reads Placement again, which shows the first server. Its node has not pinned it yet.
	assert.Contains(t, c.refuse(pinned("second"), scheduler.NoValidHost), filters.NUMATopology)
	require.NoError(t, c.Scheduler.View(func(s *hoststate.Snapshot) {
		assert.Equal(t, int64(100), s.Host("a").MemoryMB.Used, "its memory counts once")
	}))
	c.rest("first", "")
	assert.Equal(t, "a", c.choose(pinned("third")))
}

func TestABootThroughBerthsOwnAPIKeepsItsClaim(t *testing.T) {
	c := threeHosts(t)
	call := c.call(900, "vm")
	plan, err := c.Scheduler.Schedule(t.Context(), &scheduler.Request{Request: call.Spec.Request})
	require.NoError(t, err)
	call.Spec.Hints = hoststate.Hints{scheduler.HintClaim: {plan.Placements[0].InstanceID}}
	call.Spec.Destination.Host = "a"
	assert.Equal(t, "a", c.choose(call))
	assert.Equal(t, on("a", 900), c.consumers["vm"].Resources)
	assert.Equal(t, 1, c.Scheduler.Status().Claims)
}

func TestOtherFrontDoorsJudgeProvidersToo(t *testing.T) {
	secure := host("b", 900)
	secure.Traits = []string{"COMPUTE_SECURITY_UEFI_SECURE_BOOT"}
	c := newCloud(t, nil, host("a", 1000), secure)
	var req scheduler.Request
	req.Flavor = hoststate.Flavor{MemoryMB: 1, ExtraSpecs: map[string]string{"os:secure_boot": "required"}}
	plan, err := c.Scheduler.Probe(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, plan.Placements[0].Preferred())
}

func TestShadowComparesAndChangesNothing(t *testing.T) {
	for _, test := range []struct {
		memoryMB      int64
		choice, found string
	}{{100, "a", "same"}, {100, "b", "tie"}, {100, "c", "different"}, {2000, "c", "refused"}} {
		c := newCloud(t, nil, host("a", 1000), host("b", 1000), host("c", 800))
		var found []string
		shadow := selection.Shadow{Selector: c.Selector, Compared: func(outcome string) { found = append(found, outcome) }}
		c.allocate("vm", on(test.choice, 100))
		_, err := shadow.Select(t.Context(), c.call(test.memoryMB, "vm"))
		require.ErrorIs(t, err, selection.ErrAbandoned)
		assert.Equal(t, []string{test.found}, found)
		assert.NotContains(t, c.calls, "set")
		assert.Zero(t, c.Scheduler.Status().Claims)
		assert.Equal(t, test.choice, c.outcomes[0].Request.Labels[scheduler.LabelNovaChoice])
	}
}
