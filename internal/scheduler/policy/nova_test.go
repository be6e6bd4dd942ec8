package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

func names(delegations []scheduler.Delegation) (names []string) {
	for _, d := range delegations {
		names = append(names, d.Name)
	}
	return names
}

// decide makes a dry run on two hosts, of which "big" is the emptier.
func decide(t *testing.T, chain *scheduler.Chain, req scheduler.Request) *scheduler.Decision {
	t.Helper()
	host := func(name string, total int64) hoststate.Host {
		r := hoststate.Resource{Total: total}
		return hoststate.Host{Name: name, Enabled: true, Up: true, VCPUs: r, MemoryMB: r, DiskGB: r}
	}
	s := scheduler.New(scheduler.Options{Chain: chain})
	s.Replace(&hoststate.Cloud{
		Hosts: []hoststate.Host{host("big", 1000), host("small", 900)}, Unknown: []hoststate.Fact{hoststate.FactTopology},
	})
	req.DryRun, req.Flavor.VCPUs, req.Flavor.MemoryMB = true, 1, 1
	decision, err := s.Schedule(t.Context(), &req)
	require.NoError(t, err)
	return decision
}

func withSpec(key, value string) (req scheduler.Request) {
	req.Flavor.ExtraSpecs = map[string]string{key: value}
	return req
}

func TestNUMAAndPCIAreLeftToNova(t *testing.T) {
	chain, warnings := build(t, "enabled_filters = NUMATopologyFilter,PciPassthroughFilter\n"+
		"weight_classes = nova.scheduler.weights.pci.PCIWeigher,nova.scheduler.weights.cross_cell.CrossCellWeigher")
	assert.Empty(t, warnings)
	assert.Equal(t, []string{"NUMATopologyFilter", "PciPassthroughFilter", "PCIWeigher", "CrossCellWeigher"},
		names(chain.LeftToNova))
	assert.Empty(t, decide(t, chain, scheduler.Request{}).Delegated)
	assert.Contains(t, names(decide(t, chain, withSpec("hw:numa_nodes", "2")).Delegated), "NUMATopologyFilter")
	assert.Contains(t, names(decide(t, chain, withSpec("pci_passthrough:alias", "gpu:1")).Delegated), "PciPassthroughFilter")
	assert.Equal(t, []string{"os:secure_boot"}, names(decide(t, chain, withSpec("os:secure_boot", "required")).Delegated))
}

func TestDefaultsSayWhatNovaApplies(t *testing.T) {
	chain, _ := build(t, "")
	assert.Equal(t, []string{"ImagePropertiesFilter", "IoOpsWeigher", "BuildFailureWeigher", "PCIWeigher",
		"CrossCellWeigher"}, names(chain.LeftToNova))
}

func TestDelegatedNamesConcernEveryRequest(t *testing.T) {
	chain, _ := build(t, "enabled_filters = BlazarFilter,ComputeFilter\n"+
		"weight_classes = acme.weights.PowerWeigher,RAMWeigher\n"+
		"delegated_filters = BlazarFilter,PowerWeigher")
	assert.Equal(t, []string{"BlazarFilter", "PowerWeigher"}, names(chain.LeftToNova))
	assert.Equal(t, []string{"BlazarFilter", "PowerWeigher"}, names(decide(t, chain, scheduler.Request{}).Delegated))
	assert.Equal(t, map[string]float64{"RAMWeigher": 1}, multipliers(chain))
}

func TestRetiredNamesWarn(t *testing.T) {
	chain, warnings := build(t, "required_filters = DiskFilter\n"+
		"enabled_filters = RetryFilter,RamFilter,AggregateCoreFilter\nextra_filters = CoreFilter")
	assert.Equal(t, []string{"PlacementStatusFilter", "DiskFilter", "RamFilter", "CoreFilter"}, filterNames(chain))
	require.Len(t, warnings, 3)
	assert.Contains(t, warnings[0],
		"nova.conf:3: filter_scheduler.enabled_filters: RetryFilter is retired and has no effect")
	assert.Contains(t, warnings[1], "RamFilter is retired: Berth applies it")
	assert.Contains(t, warnings[2], "AggregateCoreFilter is retired and has no effect")
}

func TestTheShimIsSkipped(t *testing.T) {
	const conf = "required_filters =\nenabled_filters = ComputeFilter,BerthFilter\n" +
		"weight_classes = RAMWeigher,berth_nova.weigher.BerthWeigher"
	chain, warnings := build(t, conf+"\nextra_filters = VolumeAffinityFilter")
	assert.Empty(t, warnings)
	assert.Empty(t, chain.LeftToNova)
	assert.Equal(t, []string{"ComputeFilter", "VolumeAffinityFilter"}, filterNames(chain))
	assert.Equal(t, map[string]float64{"RAMWeigher": 1}, multipliers(chain))

	chain, warnings = build(t, conf)
	assert.Empty(t, warnings)
	assert.True(t, chain.TakesVolumeHints(), "Nova's list cannot name VolumeAffinityFilter")
}

func TestPlacementOptions(t *testing.T) {
	chain, _ := build(t, `required_filters =
enabled_filters = ComputeFilter
[scheduler]
limit_tenants_to_placement_aggregate = true
enable_isolated_aggregate_filtering = true
query_placement_for_image_type_support = true
image_metadata_prefilter = true
query_placement_for_routed_network_aggregates = true`)
	const routed = "query_placement_for_routed_network_aggregates"
	assert.Equal(t, []string{
		"PlacementTenantFilter", "PlacementIsolationFilter", "PlacementImageTypeFilter", "ComputeFilter",
		"image_metadata_prefilter", routed,
	}, filterNames(chain))
	var req scheduler.Request
	req.BootFromVolume = true
	assert.Equal(t, []string{routed}, names(decide(t, chain, req).Delegated))
	req.Image.Properties = map[string]string{"hw_disk_bus": "scsi"}
	assert.Equal(t, []string{"image_metadata_prefilter", routed}, names(decide(t, chain, req).Delegated))
}

func TestAClassPathCountsEachTime(t *testing.T) {
	const path = "nova.scheduler.weights.ram.RAMWeigher"
	chain, _ := build(t, "weight_classes = "+path+","+path+",RAMWeigher")
	assert.Equal(t, map[string]float64{"RAMWeigher": 2}, decide(t, chain, scheduler.Request{}).Placements[0].Weights)
}

func TestClaimsCountForImageProperties(t *testing.T) {
	chain, _ := build(t, "weight_classes = RAMWeigher,ImagePropertiesWeigher\nimage_props_weight_multiplier = -5")
	req := scheduler.Request{Count: 2}
	req.Image.Properties = map[string]string{"os_distro": "debian"}
	placements := decide(t, chain, req).Placements
	assert.Equal(t, []string{"big", "small"}, []string{placements[0].Host, placements[1].Host})
}

func TestDisabledHostsAreLeftOutWhateverTheChain(t *testing.T) {
	for conf, want := range map[string][]string{
		"enabled_filters =":                                    {"PlacementStatusFilter"},
		"enabled_filters = ComputeFilter":                      {"ComputeFilter"},
		"enabled_filters = RamFilter,PlacementStatusFilter":    {"RamFilter", "PlacementStatusFilter"},
		"enabled_filters =\ndelegated_filters = ComputeFilter": {"PlacementStatusFilter", "ComputeFilter"},
	} {
		chain, _ := build(t, "required_filters =\n"+conf)
		assert.Equal(t, want, filterNames(chain), conf)
	}
}

func TestInPlaceOfNovaNoPluginIsDropped(t *testing.T) {
	const serve = "\n[nova_rpc]\nmode = serve"
	for settings, cause := range map[string]string{
		"enabled_filters = BlazarFilter":                                   `unknown filter "BlazarFilter"`,
		"enabled_filters = BlazarFilter\ndelegated_filters = BlazarFilter": "BlazarFilter is left to Nova",
		"weight_classes = acme.Power\ndelegated_filters = Power":           "Power is left to Nova",
		"enabled_filters = AggregateRamFilter":                             "AggregateRamFilter is retired",
	} {
		_, _, err := Build(load(t, settings+serve), nil, nil)
		assert.ErrorContains(t, err, cause)
	}
	chain, _ := build(t, "enabled_filters = NUMATopologyFilter\n[scheduler]\nimage_metadata_prefilter = true"+serve)
	assert.Empty(t, chain.LeftToNova)
}
