package scheduler_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/weighers"
)

// plainCheck hides every shortcut that a check offers.
type plainCheck struct{ filters.Check }

func (c plainCheck) Bind(s *hoststate.Snapshot) error {
	if binder, can := c.Check.(filters.Binder); can {
		return binder.Bind(s)
	}
	return nil
}

type plainScorer struct{ weighers.Scorer }

func (c plainScorer) Bind(s *hoststate.Snapshot) error {
	if binder, can := c.Scorer.(filters.Binder); can {
		return binder.Bind(s)
	}
	return nil
}

func (c plainScorer) Needs() hoststate.Fact {
	if needy, can := c.Scorer.(weighers.FactScorer); can {
		return needy.Needs()
	}
	return ""
}

// hostByHost makes a chain ask every plugin about every host.
func hostByHost(chain *scheduler.Chain) {
	for i, f := range chain.Filters {
		chain.Filters[i].Prepare = func(ctx context.Context, req *hoststate.Request) (filters.Check, error) {
			check, err := f.Prepare(ctx, req)
			if check == nil {
				return nil, err
			}
			return plainCheck{check}, err
		}
	}
	for i, w := range chain.Weighers {
		chain.Weighers[i].Prepare = func(ctx context.Context, req *hoststate.Request) (weighers.Scorer, error) {
			scorer, err := w.Prepare(ctx, req)
			if scorer == nil {
				return nil, err
			}
			return plainScorer{scorer}, err
		}
	}
}

func drawCloud(t *rapid.T) string {
	size := rapid.SampledFrom([]int{1, 5, 64, 140, 300}).Draw(t, "hosts")
	kinds := rapid.SampledFrom([]int{1, 3, 240}).Draw(t, "kinds") // Few kinds make many ties.
	text, pools, members := "hosts:\n", "pools:\n", [2]string{}
	rack, kind := rapid.SampledFrom([]int{1, 40}).Draw(t, "hosts alike in a row"), 0
	for i := range size {
		if i%rack == 0 {
			kind = rapid.IntRange(0, kinds-1).Draw(t, "kind")
		}
		text += fmt.Sprintf("  - {name: h%03d, enabled: %t, vcpus: {total: %d}, "+
			"memory_mb: {total: 8000, used: %d, allocation_ratio: 1.5}, disk_gb: {total: %d}, failed_builds: %d}\n",
			i, kind%16 != 1, 4+kind%3*8, kind%5*2500+kind, 100+kind%11*20, kind%7/6)
		pools += pool(fmt.Sprintf("h%03d@lvm#p", i), 10+kind%4*30)
		members[kind%2] += fmt.Sprintf("h%03d, ", i)
	}
	// Multipliers of 1 are the configured ones, and so no override.
	overrides := rapid.SampledFrom([][2]float64{{1, 1}, {0.5, -2}, {1, 4}}).Draw(t, "overrides")
	return text + pools + fmt.Sprintf(`aggregates:
  - {name: even, hosts: [%s], metadata: {availability_zone: east, cpu_weight_multiplier: "%g"}}
  - {name: odd, hosts: [%s], metadata: {ram_weight_multiplier: "%g"}}
server_groups: [{id: g0, policy: affinity}, {id: g1, policy: anti-affinity},
  {id: g2, policy: soft-affinity}, {id: g3, policy: soft-anti-affinity}]
volumes: [{id: vol, host: "h%03d@lvm#p", size_gb: 20}]
`, members[0], overrides[0], members[1], overrides[1], size/2)
}

func drawRequest(t *rapid.T, id string) *scheduler.Request {
	req := ask(rapid.SampledFrom([]int64{1, 2000, 7000}).Draw(t, "memory"), id)
	req.Flavor.VCPUs = rapid.Int64Range(0, 14).Draw(t, "vcpus")
	switch rapid.IntRange(0, 6).Draw(t, "extra") {
	case 0:
		req.AvailabilityZone = "east"
	case 1:
		hinted(req, hoststate.HintVolume, "vol")
	case 2:
		req.Volumes = []hoststate.VolumeRequest{{ID: "vol"}}
	case 3:
		newVolumes(req, rapid.SampledFrom([]hoststate.Locality{hoststate.StrictLocal, hoststate.BestEffort}).Draw(t, "mode"), 35)
	case 4, 5:
		hinted(req, hoststate.HintGroup, fmt.Sprint("g", rapid.IntRange(0, 3).Draw(t, "group")))
	}
	return req
}

// The plain side also explains, so it ranks every host instead of the best few.
func TestShortcutsNeverChangeAPlacement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inv, err := inventory.Parse("cloud.yaml", []byte(drawCloud(t)))
		require.NoError(t, err)
		multiplier := rapid.SampledFrom([]float64{1, -1, 0, 3}).Draw(t, "disk multiplier")
		attempts := rapid.SampledFrom([]int{1, 3, 70}).Draw(t, "attempts")
		packing := rapid.Bool().Draw(t, "packing")
		configure := func(earlyExit bool) func(*config.Config) {
			return func(c *config.Config) {
				c.VolumeAffinity.EarlyExit, c.FilterScheduler.DiskWeightMultiplier = earlyExit, multiplier
				c.Scheduler.MaxAttempts = attempts
				if packing {
					c.FilterScheduler.WeightClasses = append(c.FilterScheduler.WeightClasses, "PackingWeigher")
				}
			}
		}
		fast := startOn(t, inv, setup{config: configure(true)})
		slow := startOn(t, inv, setup{chain: hostByHost, config: configure(false)})
		for i := range 12 {
			req := drawRequest(t, fmt.Sprint("vm", i))
			got, gotErr := fast.Schedule(context.Background(), req)
			want, wantErr := slow.Schedule(context.Background(), with(req, func(q *scheduler.Request) { q.Explain = true }))
			require.Equal(t, scheduler.CodeOf(wantErr), scheduler.CodeOf(gotErr))
			if wantErr != nil {
				require.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(wantErr))
				continue
			}
			require.Equal(t, want.Placements, got.Placements)
			for rank, host := range append([]string{got.Placements[0].Host}, got.Placements[0].Alternates...) {
				require.Equal(t, want.Hosts[rank].Name, host)
			}
		}
	})
}

func TestTiesGoToTheFirstNamesThoughTheyWereAddedLast(t *testing.T) {
	text := "hosts:\n"
	for i := range 128 {
		text += fmt.Sprintf("  - {name: h%03d, vcpus: {total: 8}, memory_mb: {total: 8000}, disk_gb: {total: 100}}\n", i)
	}
	inv, err := inventory.Parse("cloud.yaml", []byte(text))
	require.NoError(t, err)
	s := startOn(t, inv, setup{})
	for i := range 10 {
		late := inv.Cloud.Hosts[0]
		late.Name = fmt.Sprint("a", i)
		s.Update(hoststate.Change{Hosts: []hoststate.HostUpdate{{Host: late}}})
	}
	decision, err := s.Schedule(context.Background(), ask(1, "vm"))
	require.NoError(t, err)
	require.Equal(t, "a0", decision.Placements[0].Host)
	require.Equal(t, []string{"a1", "a2"}, decision.Placements[0].Alternates)
}
