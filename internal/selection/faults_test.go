package selection_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/selection"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/seed"
)

func TestMain(m *testing.M) { seed.Main(m) }

var gaveUp = novadb.Action{Failed: true, Latest: true}

func (c *cloud) stored() []store.Change {
	delta, err := c.tables.Changes(context.Background(), "selections", 0)
	require.NoError(c.t, err)
	return delta.Changes
}

func TestACallThatNobodyWaitsForCostsNothing(t *testing.T) {
	c := threeHosts(t)
	call := c.call(100, "vm")
	c.rest("vm", "")
	call.NotBefore, call.CallerTimeout = time.Now().Add(-time.Hour), time.Minute
	_, err := c.Select(t.Context(), call)
	require.ErrorIs(t, err, selection.ErrAbandoned)
	assert.Empty(t, c.calls)
	assert.Empty(t, c.stored())
}

func TestADeliveryThatIsOvertakenHoldsTheOthersHost(t *testing.T) {
	for _, first := range []string{"a", "b"} {
		c := threeHosts(t)
		call := c.call(100, "vm")
		call.Alternates = false
		c.onInService = func() {
			other := *call
			other.Spec = new(*call.Spec)
			other.Spec.Destination.Host = first
			require.Equal(t, first, c.choose(&other))
		}
		assert.Equal(t, first, c.choose(call))
		claim, err := c.Scheduler.Claim(t.Context(), "vm")
		require.NoError(t, err)
		assert.Equal(t, first, claim.Host)
	}
}

func TestTheSweepWaitsForTheCaller(t *testing.T) {
	c := threeHosts(t)
	call := c.call(100, "vm")
	call.CallerTimeout = time.Hour
	c.choose(call)
	c.rest("vm", "")
	require.NoError(t, c.Sweep(t.Context()))
	assert.Contains(t, c.consumers, "vm")
}

// Nova leaves such a server in the state of rebuilding, with its migration accepted.
func TestAnEvacuationThatTimedOut(t *testing.T) {
	c := threeHosts(t)
	c.rest("vm", "c")
	c.allocate("vm", on("c", 100))
	call := c.call(100, "vm")
	c.choose(call)
	c.instances["vm"] = novadb.Instance{Exists: true, Host: "c", Busy: true, Migrating: true}
	for _, c.action = range []novadb.Action{{Latest: true}, {Failed: true}} {
		require.NoError(t, c.Sweep(t.Context()))
		assert.Len(t, c.consumers["vm"].Resources, 2, "this evacuation, or a later one, is under way")
	}
	_, err := c.Select(t.Context(), call)
	require.ErrorIs(t, err, selection.ErrAbandoned)
	c.action = gaveUp
	require.NoError(t, c.Sweep(t.Context()))
	assert.Equal(t, on("c", 100), c.consumers["vm"].Resources)
}

func TestTheSweepLeavesAServerThatNovaHasNotGivenUp(t *testing.T) {
	c := threeHosts(t)
	c.choose(c.call(100, "vm"))
	c.instances["vm"] = novadb.Instance{Exists: true}
	require.NoError(t, c.Sweep(t.Context()))
	assert.Equal(t, on("a", 100), c.consumers["vm"].Resources)
}

func TestTheSweepLeavesAMigrationToTheConductor(t *testing.T) {
	c := threeHosts(t)
	c.rest("vm", "c")
	c.choose(c.call(100, "vm"))
	c.rest("vm", "c")
	c.action = gaveUp
	require.NoError(t, c.Sweep(t.Context()))
	assert.Equal(t, on("a", 100), c.consumers["vm"].Resources)
	assert.Zero(t, c.Scheduler.Status().Claims)
}

func TestARecordOfVersion1IsTakenBack(t *testing.T) {
	stored, err := os.ReadFile("testdata/record-1.json")
	require.NoError(t, err)
	c := threeHosts(t)
	empty, err := c.tables.Changes(t.Context(), "selections", 0)
	require.NoError(t, err)
	_, err = c.tables.Commit(t.Context(), "selections", empty.Revision, []store.Change{{Key: "1f0c", Value: stored}})
	require.NoError(t, err)
	c.rest("vm", "c")
	c.action = gaveUp
	c.allocate("vm", resources{"a": {"MEMORY_MB": 100}, "c": {"MEMORY_MB": 100}})
	require.NoError(t, c.Sweep(t.Context()))
	assert.Equal(t, on("c", 100), c.consumers["vm"].Resources)
	require.NoError(t, c.Sweep(t.Context()))
	assert.Empty(t, c.stored())
}

func TestAClaimThatPlacementMakesLateIsTakenBack(t *testing.T) {
	c := threeHosts(t)
	deliverAndCut(c, c.call(100, "vm"), false)
	c.rest("vm", "")
	require.NoError(t, c.Sweep(t.Context()))
	c.allocate("vm", on("a", 100))
	require.NoError(t, c.Sweep(t.Context()))
	assert.Empty(t, c.consumers)
	assert.Empty(t, c.stored())
}

// Calls are cut off before or after Placement's write, and delivered several times, also at once.
// Nova takes the first answer, or has given up. In the end each server has its own host's allocation, and no other.
func TestNoAllocationIsLeakedOrDoubled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newCloud(t, nil, host("a", 300), host("b", 300), host("c", 200))
		homes := map[string]string{}
		for step := range rapid.IntRange(1, 10).Draw(t, "steps") {
			id, source := fmt.Sprint("vm", step), ""
			if len(homes) > 0 && rapid.Bool().Draw(t, "evacuate") {
				id = rapid.SampledFrom(slices.Sorted(maps.Keys(homes))).Draw(t, "server")
				source = homes[id]
			}
			call := c.call(100, id)
			c.action = novadb.Action{}
			if source != "" {
				call.Spec.IgnoreHosts = []string{source}
			}
			if cut := rapid.SampledFrom([]string{"", "before", "after"}).Draw(t, "cut"); cut != "" {
				deliverAndCut(c, call, cut == "after")
			}
			answers := deliver(c, call, rapid.IntRange(0, 3).Draw(t, "deliveries"))
			for _, answer := range answers {
				require.Equal(t, answers[0], answer)
			}
			if len(answers) > 0 && rapid.Bool().Draw(t, "heard") {
				homes[id] = answers[0][0][0].Service
				require.Contains(t, c.consumers[id].Resources, homes[id])
				held := maps.Clone(c.consumers[id].Resources)
				delete(held, source)
				c.allocate(id, held)
			} else {
				c.action = gaveUp
			}
			c.rest(id, homes[id])
			require.NoError(t, c.Sweep(context.Background()))
			require.Len(t, c.consumers, len(homes))
			for id, home := range homes {
				require.Equal(t, on(home, 100), c.consumers[id].Resources)
			}
			require.NoError(t, c.Sweep(context.Background()))
			require.Empty(t, c.stored())
		}
	})
}

func deliverAndCut(c *cloud, call *selection.Call, written bool) {
	ctx, cut := context.WithCancel(context.Background())
	defer cut()
	c.onSet = func(apply func() error) error {
		if written {
			_ = apply()
		}
		cut()
		return errDown
	}
	_, _ = c.Select(ctx, call)
	c.onSet = nil
}

func deliver(c *cloud, call *selection.Call, times int) (answers []selection.Answer) {
	var all sync.WaitGroup
	for range times {
		all.Go(func() {
			if answer, err := c.Select(context.Background(), call); err == nil {
				c.locked(func() { answers = append(answers, answer) })
			}
		})
	}
	all.Wait()
	return answers
}
