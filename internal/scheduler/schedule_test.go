package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
)

func TestWeightsAlternatesAndLimits(t *testing.T) {
	r := start(t, hosts(1000, 4000, 2000, 100), setup{config: func(c *config.Config) { c.RAMAllocationRatio = 1.5 }})
	decision, err := r.Schedule(t.Context(), with(ask(512), func(q *scheduler.Request) { q.Explain, q.DryRun = true, true }))
	require.NoError(t, err)
	placement := decision.Placements[0]
	assert.Equal(t, "b", placement.Host)
	assert.Equal(t, []string{"c", "a"}, placement.Alternates)
	assert.Equal(t, 3.0, placement.Weight)
	assert.EqualValues(t, 6000, placement.Limits.MemoryMB)
	assert.Nil(t, placement.Local)
	assert.Equal(t, scheduler.FilterCount{Name: "RamFilter", In: 4, Out: 3}, decision.Filters[0])
	require.Len(t, decision.Hosts, 4)
	assert.Equal(t, 0.5, decision.Hosts[1].Weights["RAMWeigher"])
	assert.Equal(t, "RamFilter", decision.Hosts[3].RejectedBy)
	assert.Contains(t, decision.Hosts[3].Reason, "needs 512 MB, has 100 MB")
	assert.Empty(t, r.claimed(), "a dry run")
}

func TestNegativeMultiplierPacksUnlessAnAggregateOverrides(t *testing.T) {
	pack := setup{config: func(c *config.Config) { c.FilterScheduler.WeightMultipliers["ram_weight_multiplier"] = -1 }}
	assert.Equal(t, "a", start(t, hosts(1000, 4000, 2000), pack).place(ask(512)).Host)
	override := "aggregates: [{name: x, hosts: [c], metadata: {ram_weight_multiplier: '2'}}]"
	assert.Equal(t, "c", start(t, hosts(1000, 4000, 2000)+override, pack).place(ask(512)).Host)
}

func TestSubsetSpreadsAndRepeats(t *testing.T) {
	subtests(t, map[string]func(*config.Config){
		"subset":  func(c *config.Config) { c.FilterScheduler.HostSubsetSize = 2 },
		"shuffle": func(c *config.Config) { c.FilterScheduler.ShuffleBestSameWeighedHosts = true },
	}, func(t *testing.T, configure func(*config.Config)) {
		r := start(t, hosts(1000, 4000, 4000), setup{config: configure})
		chosen := map[string]bool{}
		for i := range 30 {
			req := with(ask(1, fmt.Sprint("vm", i)), func(q *scheduler.Request) { q.DryRun = true })
			first := r.place(req)
			assert.Equal(t, first, r.place(req))
			assert.NotContains(t, first.Alternates, first.Host)
			chosen[first.Host] = true
		}
		assert.Equal(t, map[string]bool{"b": true, "c": true}, chosen)
	})
}

const volumeCloud = `
volumes:
  - {id: on-a, host: "a@lvm#p", size_gb: 10, project_id: ours}
  - {id: on-ceph, host: "ctl@ceph#ceph", size_gb: 10}
  - {id: unplaced, host: null, size_gb: 10}
server_groups:
  - {id: apart, policy: anti-affinity, project_id: ours}
  - {id: together, policy: affinity}
`

func TestRefusalSaysWhatWouldFit(t *testing.T) {
	subtests(t, map[string]bool{"early exit": true, "in chain order": false}, func(t *testing.T, early bool) {
		r := start(t, hosts(1536, 4000, 4000)+volumeCloud, setup{config: func(c *config.Config) { c.VolumeAffinity.EarlyExit = early }})
		assert.Equal(t, "a", r.place(with(hinted(ask(1000), hoststate.HintVolume, "on-a"),
			func(q *scheduler.Request) { q.DryRun = true })).Host)
		refusal := r.fail(hinted(ask(2048), hoststate.HintVolume, "on-a"), scheduler.NoValidHost)
		assert.Contains(t, refusal.Message, "; a lacks 512 MB; without the volume hint 2 hosts fit")
		assert.Contains(t, refusal.Public, "; the nearest host lacks 512 MB; without the volume hint 2 hosts fit")
		assert.NotContains(t, refusal.Public, "@lvm")
		if early {
			assert.Contains(t, refusal.Message, "RamFilter removed the last host of 3 (a needs 2048 MB, has 1536 MB")
		} else {
			assert.Contains(t, refusal.Message, "VolumeAffinityFilter removed the last 2 hosts of 3")
		}
	})
}

func TestHintedVolumeThatIsLocalToNoHost(t *testing.T) {
	r := start(t, hosts(4000)+volumeCloud, setup{})
	for id, cause := range map[string]string{"on-ceph": "shared storage", "unplaced": "not placed"} {
		refusal := r.fail(hinted(ask(1), hoststate.HintVolume, id), scheduler.NoValidHost)
		assert.Contains(t, refusal.Public, cause)
		assert.NotContains(t, refusal.Public, "ctl@")
	}
}

func TestBadRequestsNameTheField(t *testing.T) {
	r := start(t, hosts(4000)+volumeCloud, setup{})
	theirs := func(q *scheduler.Request) { q.ProjectID = "theirs" }
	subtests(t, map[string]*scheduler.Request{
		"flavor.memory_mb":           ask(-1),
		"flavor.root_gb":             with(ask(1), func(q *scheduler.Request) { q.Flavor.RootGB = math.MaxInt64 }),
		"num_instances must":         with(ask(1), func(q *scheduler.Request) { q.Count = scheduler.MaxInstances + 1 }),
		"instance_ids has 1":         with(ask(1, "x"), func(q *scheduler.Request) { q.Count = 2 }),
		"instance_ids[0] must":       ask(1, "x/move"),
		"instance_ids[1] repeats":    ask(1, "x", "x"),
		"a move needs":               with(ask(1), func(q *scheduler.Request) { q.Move = true }),
		"volumes[0].size_gb":         newVolumes(ask(1), "", math.NaN()),
		"locality must":              newVolumes(ask(1), "near", 1),
		"hints.data_locality":        hinted(ask(1), hoststate.HintLocality, "near"),
		"same_host_volume_id must":   hinted(ask(1), hoststate.HintVolume, "../x"),
		"volume nope does not exist": hinted(ask(1), hoststate.HintVolume, "nope"),
		"volume on-a does not exist": with(hinted(ask(1), hoststate.HintVolume, "on-a"), theirs),
		"group nope does not exist":  hinted(ask(1), hoststate.HintGroup, "nope"),
		"group apart does not exist": with(hinted(ask(1), hoststate.HintGroup, "apart"), theirs),
		`type "gold" does not exist`: with(newVolumes(ask(1), "", 1), func(q *scheduler.Request) { q.Volumes[0].TypeName = "gold" }),
	}, func(t *testing.T, req *scheduler.Request) {
		name := strings.ReplaceAll(strings.SplitN(t.Name(), "/", 2)[1], "_", " ")
		assert.Contains(t, strings.ReplaceAll(r.fail(req, scheduler.BadRequest).Public, "_", " "), name)
	})
}

func TestNoConstraintIsDroppedInSilence(t *testing.T) {
	r := start(t, hosts(1000, 4000)+volumeCloud,
		setup{config: func(c *config.Config) { c.FilterScheduler.EnabledFilters = []string{"ComputeFilter"} }})
	assert.Contains(t, r.fail(hinted(ask(1), hoststate.HintVolume, "on-a"), scheduler.BadRequest).Public, "VolumeAffinityFilter")
	assert.Contains(t, r.fail(hinted(ask(1), hoststate.HintGroup, "apart"), scheduler.BadRequest).Public, "ServerGroupAntiAffinityFilter")
	r.fail(newVolumes(ask(1), hoststate.StrictLocal, 1), scheduler.NoValidHost)

	req := hinted(ask(1), "colour", "blue")
	req.Flavor.ExtraSpecs = map[string]string{"hw:numa_nodes": "2"}
	decision, err := r.Schedule(t.Context(), req)
	require.NoError(t, err)
	assert.Contains(t, decision.Warnings[0], "colour")
	assert.Equal(t, "hw:numa_nodes", decision.Delegated[0].Name)
}

func TestResourcesOfAFlavor(t *testing.T) {
	r := start(t, hosts(4000), setup{})
	req := ask(0, "vm")
	req.Flavor = hoststate.Flavor{VCPUs: 2, MemoryMB: 8, RootGB: 50, EphemeralGB: 5, SwapMB: 1025,
		ExtraSpecs: map[string]string{"resources:VCPU": "0"}}
	req.BootFromVolume = true
	r.place(req)
	claim, err := r.Claim(t.Context(), "vm")
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"MEMORY_MB": 8, "DISK_GB": 7}, claim.Resources)
}

type panicking struct{ filters.Check }

func TestAFailingPluginFailsOnlyItsRequest(t *testing.T) {
	r := start(t, hosts(4000), setup{chain: func(c *scheduler.Chain) {
		c.Filters = append(c.Filters,
			scheduler.ChainFilter{Name: "Moody", Prepare: func(_ context.Context, req *hoststate.Request) (filters.Check, error) {
				switch req.Flavor.MemoryMB {
				case 1:
					return nil, errors.New("host a is on fire")
				case 2:
					return panicking{}, nil
				}
				return nil, nil
			}})
	}})
	assert.Equal(t, "Moody failed", r.fail(ask(1), scheduler.Internal).Public)
	r.fail(ask(2), scheduler.Internal)
	r.fail(with(ask(2), func(q *scheduler.Request) { q.DryRun = true }), scheduler.Internal)
	assert.Equal(t, "a", r.place(ask(3)).Host)
}

type downCatalog struct{ hoststate.Catalog }

func (downCatalog) Volume(context.Context, string) (*hoststate.Volume, error) {
	return nil, errors.New("cinder is down")
}

func TestCinderDownStopsOnlyBootsThatNeedIt(t *testing.T) {
	r := start(t, hosts(4000)+volumeCloud, setup{options: func(o *scheduler.Options) { o.Catalog = downCatalog{o.Catalog} }})
	r.fail(hinted(ask(1), hoststate.HintVolume, "on-a"), scheduler.Unavailable)
	assert.Equal(t, "a", r.place(ask(1)).Host)
	move := with(hinted(ask(1, "vm"), hoststate.HintVolume, "on-a"), func(q *scheduler.Request) { q.Move = true })
	decision, err := r.Schedule(t.Context(), move)
	require.NoError(t, err)
	assert.False(t, *decision.Placements[0].Local)
	assert.Contains(t, decision.Warnings[0], "cinder is down")
}
