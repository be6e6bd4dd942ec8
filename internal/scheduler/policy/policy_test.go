package policy

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/weighers"
)

// load reads a nova.conf whose text starts inside [filter_scheduler], on line 2.
func load(t *testing.T, text string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "nova.conf")
	require.NoError(t, os.WriteFile(path, []byte("[filter_scheduler]\n"+text+"\n"), 0o600))
	cfg, _, err := config.Load([]string{path}, nil)
	require.NoError(t, err)
	return cfg
}

func build(t *testing.T, text string) (*scheduler.Chain, []string) {
	t.Helper()
	chain, warnings, err := Build(load(t, text), nil, nil)
	require.NoError(t, err)
	return chain, warnings
}

func filterNames(chain *scheduler.Chain) (names []string) {
	for _, f := range chain.Filters {
		names = append(names, f.Name)
	}
	return names
}

func multipliers(chain *scheduler.Chain) map[string]float64 {
	all := map[string]float64{}
	for _, w := range chain.Weighers {
		all[w.Definition.Name] += w.Multiplier
	}
	return all
}

func idleFilter(filters.Options) (filters.Filter, error) {
	return func(context.Context, *hoststate.Request) (filters.Check, error) { return nil, nil }, nil
}

func idleWeigher(weighers.Options) (weighers.Weigher, error) {
	return func(context.Context, *hoststate.Request) (weighers.Scorer, error) { return nil, nil }, nil
}

func TestDefaultChain(t *testing.T) {
	chain, warnings := build(t, "")
	assert.Empty(t, warnings)
	assert.Equal(t, []string{
		"RamFilter", "CoreFilter", "DiskFilter", "AvailabilityZoneFilter", "TraitsFilter",
		"ComputeFilter", "ComputeCapabilitiesFilter", "ImagePropertiesFilter",
		"ServerGroupAntiAffinityFilter", "ServerGroupAffinityFilter", "VolumeAffinityFilter", "CapacityFilter",
	}, filterNames(chain))
	assert.Len(t, chain.Weighers, len(weighers.Builtin())-1, "all but PackingWeigher")
	assert.Equal(t, 3, chain.MaxAttempts)
	assert.Equal(t, hoststate.BestEffort, chain.Locality)
}

func TestFilterOrder(t *testing.T) {
	for name, c := range map[string]struct {
		conf string
		want []string
	}{
		"required first": {"required_filters = DiskFilter\nenabled_filters = ComputeFilter", []string{"DiskFilter", "ComputeFilter"}},
		"listed in place": {"required_filters = RamFilter,DiskFilter\nenabled_filters = ComputeFilter,RamFilter",
			[]string{"DiskFilter", "ComputeFilter", "RamFilter"}},
		"extra last": {"required_filters = RamFilter\nextra_filters = RamFilter\nenabled_filters = ComputeFilter",
			[]string{"ComputeFilter", "RamFilter"}},
		"each name once": {"required_filters =\nenabled_filters = ComputeFilter,ComputeFilter\nextra_filters = ComputeFilter",
			[]string{"ComputeFilter"}},
	} {
		t.Run(name, func(t *testing.T) {
			chain, _ := build(t, c.conf)
			assert.Equal(t, c.want, filterNames(chain))
		})
	}
}

func TestUnknownNames(t *testing.T) {
	for conf, want := range map[string]string{
		"enabled_filters = ramfilter":        `nova.conf:2: filter_scheduler.enabled_filters: unknown filter "ramfilter"; known filters: .*RamFilter`,
		"\nextra_filters = Typo":             `nova.conf:3: filter_scheduler.extra_filters: unknown filter "Typo"`,
		"required_filters = Typo":            `nova.conf:2: filter_scheduler.required_filters: unknown filter "Typo"`,
		"weight_classes = acme.RAMWeigher":   `nova.conf:2: filter_scheduler.weight_classes: unknown weigher "acme.RAMWeigher"; known weighers: .*CPUWeigher`,
		"enabled_filters=A\nextra_filters=B": `(?s)unknown filter "A".*unknown filter "B"`,
	} {
		_, _, err := Build(load(t, conf), nil, nil)
		require.Error(t, err, conf)
		assert.Regexp(t, want, err.Error())
	}
}

func TestWeighersAndMultipliers(t *testing.T) {
	chain, warnings := build(t, `weight_classes = nova.scheduler.weights.ram.RAMWeigher,CPUWeigher,DiskWeigher
ram_weight_multiplier = -2
cpu_weight_multiplier = 0
rma_weight_multiplier = 3`)
	assert.Equal(t, map[string]float64{"RAMWeigher": -2, "CPUWeigher": 0, "DiskWeigher": 1}, multipliers(chain))
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "nova.conf:5: filter_scheduler.rma_weight_multiplier: no enabled weigher")
}

func TestExtraPlugins(t *testing.T) {
	var seen filters.Options
	rack := filters.Definition{Name: "RackFilter", Hints: []string{"rack"}, New: func(o filters.Options) (filters.Filter, error) {
		seen = o
		return idleFilter(o)
	}}
	chain, warnings, err := Build(load(t, "extra_filters = RackFilter\nheat_weight_multiplier = 4\n[plugin_options]\nrack = r1"),
		[]filters.Definition{rack, {Name: "UnlistedFilter", New: idleFilter}},
		[]weighers.Definition{
			{Name: "HeatWeigher", Multiplier: "heat_weight_multiplier", New: idleWeigher},
			{Name: "PlainWeigher", New: idleWeigher},
			{Name: "ShyWeigher", OptIn: true, New: idleWeigher},
		})
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, []string{"rack"}, chain.Filters[len(chain.Filters)-1].Hints)
	assert.NotContains(t, filterNames(chain), "UnlistedFilter")
	assert.Equal(t, "r1", seen.Plugin["rack"])
	assert.Subset(t, multipliers(chain), map[string]float64{"HeatWeigher": 4, "PlainWeigher": 1})
	assert.NotContains(t, multipliers(chain), "ShyWeigher")
}

func TestBadPlugins(t *testing.T) {
	failing := func(filters.Options) (filters.Filter, error) { return nil, errors.New("no rack map") }
	for want, definition := range map[string]filters.Definition{
		"two plugins are named RamFilter":        {Name: "RamFilter", New: idleFilter},
		"needs both a Name and a New":            {Name: "RackFilter"},
		"extra_filters: RackFilter: no rack map": {Name: "RackFilter", New: failing},
	} {
		_, _, err := Build(load(t, "extra_filters = RackFilter"), []filters.Definition{definition}, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestSettings(t *testing.T) {
	cfg := load(t, "[DEFAULT]\nram_allocation_ratio = 1.5\n[volume_affinity]\nhost_map = store1:node1\nshared_backends = san")
	assert.Equal(t, hoststate.Settings{
		CPURatio: 4, RAMRatio: 1.5, DiskRatio: 1, DefaultZone: "nova",
		HostMap: map[string]string{"store1": "node1"}, SharedBackends: []string{"san"},
	}, Settings(cfg))
}

func TestTheManualListsEveryName(t *testing.T) {
	page, err := os.ReadFile("../../../docs/filters.md")
	require.NoError(t, err)
	all := slices.Collect(maps.Keys(retired))
	for _, definition := range filters.Builtin() {
		all = append(all, definition.Name)
	}
	for _, definition := range weighers.Builtin() {
		all = append(all, definition.Name)
	}
	for _, name := range all {
		assert.True(t, strings.Contains(string(page), "`"+name+"`"), "docs/filters.md lacks %s", name)
	}
}
