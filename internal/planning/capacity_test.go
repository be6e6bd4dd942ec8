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
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/scheduler"
)

const uneven = `
hosts:
  - {name: a1, vcpus: {total: 8}, memory_mb: {total: 9216}, disk_gb: {total: 100}}
  - {name: a2, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}}
  - {name: b1, vcpus: {total: 2, allocation_ratio: 1}, memory_mb: {total: 65536}, disk_gb: {total: 100}}
  - {name: off, enabled: false, vcpus: {total: 8}, memory_mb: {total: 1024}, disk_gb: {total: 100}}
aggregates:
  - {name: a, hosts: [a1, a2], metadata: {availability_zone: a}}
  - {name: b, hosts: [b1, off], metadata: {availability_zone: b}}
pools:
  - {name: "a1@lvm#1", total_capacity_gb: 25, free_capacity_gb: 25}
  - {name: "a1@lvm#2", total_capacity_gb: 15, free_capacity_gb: 15}
flavors:
  - {name: large, vcpus: 4, memory_mb: 8192, root_gb: 10}
  - {name: small, vcpus: 1, memory_mb: 2048, root_gb: 10}
  - {name: broken, vcpus: 1, memory_mb: 16384, extra_specs: {"trait:CUSTOM_A": perhaps}}
`

func TestCapacitySaysWhatRunsOut(t *testing.T) {
	p := load(t, uneven)
	c := must(p.Capacity(t.Context(), sized(1, 2048)))
	assert.Equal(t, &planning.Capacity{
		Fits: 8, Exact: true, Zones: map[string]int{"a": 6, "b": 2}, LimitedBy: "RamFilter",
		Limits: []planning.Limit{
			{Filter: "RamFilter", RunsOut: "memory", Hosts: 2, Fits: 6,
				Example: "a1 needs 2048 MB, has 1024 MB usable (8192 used of a limit of 9216 at ratio 1)"},
			{Filter: "CoreFilter", RunsOut: "vCPUs", Hosts: 1, Fits: 2,
				Example: "b1 needs 1 vCPUs, has 0 vCPUs usable (2 used of a limit of 2 at ratio 1)"},
			{Filter: "ComputeFilter", Hosts: 1, Example: "off is disabled"},
		},
		LeftOver: planning.Amounts{VCPUs: 28 + 30, MemoryMB: 1024 + 61440, DiskGB: 300},
	}, c)

	req := sized(1, 2048)
	req.Volumes = []hoststate.VolumeRequest{{SizeGB: 10}}
	c = must(p.Capacity(t.Context(), req))
	assert.Equal(t, [2]int{8, 3}, [2]int{c.Fits, *c.FitsLocal}, "a best-effort volume refuses no host, and none spans two pools")

	req.Move = true
	_, err := p.Capacity(t.Context(), req)
	assert.Equal(t, scheduler.BadRequest, scheduler.CodeOf(err))
}

func TestAResourceClassThatIsUsedUpHasRunOut(t *testing.T) {
	p := load(t, hosts(4096, 4096)+`  - {name: gpu, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 9},
     resources: {VGPU: {total: 2, used: 2}}}`)
	req := sized(1, 1024)
	req.Flavor.ExtraSpecs = map[string]string{"resources:VGPU": "1"}
	assert.Equal(t, []planning.Limit{
		{Filter: "TraitsFilter", RunsOut: "VGPU", Hosts: 1, Example: "gpu needs 1 VGPU, has 0 usable"},
		{Filter: "TraitsFilter", Hosts: 2, Example: "h0 needs 1 VGPU, has 0 usable"},
	}, must(p.Capacity(t.Context(), req)).Limits)
}

func TestCapacityThatIsNotExactSaysWhy(t *testing.T) {
	p := load(t, uneven)
	c := must(p.Capacity(t.Context(), sized(0, 0)))
	assert.Equal(t, 3*scheduler.MaxPerHost, c.Fits)
	assert.False(t, c.Exact)
	assert.Contains(t, c.Warnings[0], "at least this many fit")

	pinned := sized(1, 2048)
	pinned.Flavor.ExtraSpecs = map[string]string{"hw:cpu_policy": "dedicated"}
	c = must(p.Capacity(t.Context(), pinned))
	assert.False(t, c.Exact)
	assert.NotEmpty(t, c.Delegated)

	shortlisted := sized(1, 2048)
	shortlisted.Shortlist = true
	c = must(p.Capacity(t.Context(), shortlisted))
	assert.False(t, c.Exact)
	assert.Contains(t, c.Warnings[0], "shortlist")

	large := load(t, hosts(slices.Repeat([]int{65536}, 200)...), withFilters(filters.Headroom))
	c = must(large.Capacity(t.Context(), sized(1, 1024)))
	assert.Equal(t, 199*64, c.Fits)
	assert.Contains(t, c.Warnings[0], "estimate")
}

func TestCapacityCountsASharedDiskOnce(t *testing.T) {
	p := load(t, hosts(65536, 65536))
	cloud := must(p.Scheduler.Export())
	for i := range cloud.Hosts {
		disk := map[string]hoststate.Inventory{hoststate.ClassDiskGB: {Resource: cloud.Hosts[i].DiskGB}}
		cloud.Hosts[i].Providers = []hoststate.Provider{{ID: cloud.Hosts[i].Name}, {ID: "ceph", Shared: true, Inventories: disk}}
	}
	p.Scheduler.Replace(cloud)
	req := sized(1, 2048)
	req.Flavor.RootGB = 25
	assert.Equal(t, 40, must(p.Capacity(t.Context(), req)).Fits)
}

func TestCapacityAsksAnExpressionAboutEachInstance(t *testing.T) {
	p := load(t, hosts(65536, 65536), func(cfg *config.Config) {
		cfg.ExpressionFilters = map[string]string{"NotThree": "host.num_instances != 3"}
	})
	c := must(p.Capacity(t.Context(), sized(1, 1024)))
	assert.Equal(t, 6, c.Fits)
	assert.Equal(t, "NotThree", c.LimitedBy)
}

// Four million steps are more than a count may take while claims wait, so it goes on with a copy.
func TestALongCountCountsEachHostOnce(t *testing.T) {
	req := sized(0, 0)
	req.Hints = hoststate.Hints{"query": {`["<", "$num_instances", 80000]`}}
	c := must(load(t, hosts(slices.Repeat([]int{1024}, 50)...), withFilters("JsonFilter")).Capacity(t.Context(), req))
	assert.Equal(t, []int{50 * 80_000, 50}, []int{c.Fits, c.Limits[0].Hosts})
}

func TestTableHasEveryFlavorAndTheStrandedRoom(t *testing.T) {
	table := must(load(t, uneven).Table(t.Context()))
	fits := map[string]int{}
	for _, f := range table.Flavors {
		fits[f.Name] = f.Fits
	}
	assert.Equal(t, map[string]int{"small": 8, "large": 1, "broken": 0}, fits)
	assert.Contains(t, table.Flavors[2].Warnings[0], "trait:CUSTOM_A must be")
	assert.Equal(t, planning.Amounts{VCPUs: 66, MemoryMB: 78848, DiskGB: 300}, table.Free)
	assert.Equal(t, &planning.Amounts{VCPUs: 28 + 30, MemoryMB: 1024 + 61440, DiskGB: 60 + 80 + 80}, table.Stranded)
	assert.Equal(t, "a1", table.StrandedHosts[0].Host)
	assert.Equal(t, planning.PoolRoom{RoomGB: 40, LargestVolumeGB: 25}, table.Pools)
}

func TestEveryQuestionStopsWhenItsCallerLeaves(t *testing.T) {
	p := load(t, uneven)
	boot(t, p, "web", "a1", sized(1, 1024))
	gone, leave := context.WithCancel(t.Context())
	leave()
	_, err := p.Capacity(gone, sized(1, 1024))
	require.ErrorIs(t, err, context.Canceled)
	_, err = p.Table(gone)
	require.ErrorIs(t, err, context.Canceled)
	_, err = p.Headroom(gone, planning.Loss{Any: "host"})
	require.ErrorIs(t, err, context.Canceled)
}

// Nova's filter wants sibling threads if the image requires them, even where the flavor's policy overrides that.
func TestCapacityHeedsWhatTheNUMAFilterAsksBesideAFit(t *testing.T) {
	const host = `
  - {name: %s, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 10},
     numa_cells: [{memory_mb: 8192, dedicated_cpus: 0-3, siblings: [%s]}]}`
	cloud := "hosts:" + fmt.Sprintf(host, "single", "") + fmt.Sprintf(host, "threaded", `"0-1", "2-3"`)
	p, req := load(t, cloud, withFilters(filters.NUMATopology)), sized(2, 1024)
	req.Flavor.ExtraSpecs = map[string]string{"hw:cpu_policy": "dedicated", "hw:cpu_thread_policy": "prefer"}
	assert.Equal(t, 4, must(p.Capacity(t.Context(), req)).Fits)
	req.Image.Properties = map[string]string{"hw_cpu_thread_policy": "require"}
	assert.Equal(t, 2, must(p.Capacity(t.Context(), req)).Fits)
}
