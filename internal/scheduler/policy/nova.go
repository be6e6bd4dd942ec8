package policy

import (
	"context"
	"regexp"
	"slices"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/match/imageprops"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/weighers"
)

// The names under which Nova runs Berth's shim, which Berth itself skips.
var (
	shimFilter  = []string{"BerthFilter", "berth_nova.filter.BerthFilter"}
	shimWeigher = []string{"BerthWeigher", "berth_nova.weigher.BerthWeigher"}
)

const (
	useHostRatios = "capacity is checked with each host's own allocation ratio, not an aggregate's"
	useClasses    = "ask for a whole host by a custom resource class instead"
)

// retired lists the filters that neither current Nova nor Berth has, with advice.
var retired = map[string]string{
	"RetryFilter":         "alternate hosts have replaced it",
	"AggregateCoreFilter": useHostRatios,
	"AggregateDiskFilter": useHostRatios,
	"AggregateRamFilter":  useHostRatios,
	"ExactCoreFilter":     useClasses,
	"ExactDiskFilter":     useClasses,
	"ExactRamFilter":      useClasses,
}

// retiredFromNova lists the filters that Berth has and that stop current Nova from starting.
var retiredFromNova = []string{"RamFilter", "CoreFilter", "DiskFilter", "AvailabilityZoneFilter"}

var novaConfLine = regexp.MustCompile(`\.(conf|ini)[^/]*:\d+$`)

const (
	whenNovaChooses = " whenever it chooses the host"
	onLiveCloud     = "on a live OpenStack, Nova applies it"
)

// novaApplies tells operators how Nova takes over a plugin that needs what its API does not give.
var novaApplies = map[string]string{
	"NUMATopologyFilter":     onLiveCloud + ", to every request that asks for a NUMA topology",
	"PciPassthroughFilter":   onLiveCloud + ", to every request that asks for PCI devices",
	"PCIWeigher":             onLiveCloud + whenNovaChooses + ", as it does for requests for PCI devices",
	"CrossCellWeigher":       "Nova applies it, to moves between cells",
	"ImagePropertiesFilter":  onLiveCloud + ", to images that name an architecture, hypervisor type or VM mode",
	"IoOpsFilter":            onLiveCloud + ", to every request",
	"AggregateIoOpsFilter":   onLiveCloud + ", to every request",
	"MetricsFilter":          onLiveCloud + ", to every request once metrics.weight_setting is set",
	"IoOpsWeigher":           onLiveCloud + whenNovaChooses,
	"BuildFailureWeigher":    onLiveCloud + whenNovaChooses,
	"MetricsWeigher":         onLiveCloud + whenNovaChooses,
	weighers.ImageProperties: onLiveCloud + whenNovaChooses,
}

func (b *builder) leaveToNova(name, why string) {
	if !slices.ContainsFunc(b.leftToNova, func(d scheduler.Delegation) bool { return d.Name == name }) {
		b.leftToNova = append(b.leftToNova, scheduler.Delegation{Name: name, Why: why})
	}
}

// standsIn says that there is no nova-scheduler to leave anything to.
func (b *builder) standsIn() bool { return b.cfg.NovaRPC.Mode == config.RPCServe }

// adviceForUnknown says what to do about a plugin that Berth lacks.
func (b *builder) adviceForUnknown() string {
	if b.standsIn() {
		return "With nova_rpc.mode serve nobody else could apply it: remove it, or write it as an expression or a plugin"
	}
	return "List one that only Nova has in " + keyDelegated
}

// mention notes an enabled plugin if Nova may have to apply it.
func (b *builder) mention(name string) {
	if why, needsNova := novaApplies[name]; needsNova && !b.cfg.ReadsCells() {
		b.leaveToNova(name, why)
	}
}

// delegation is a link in the chain that hands Nova the requests that concern it.
func (b *builder) delegation(name, why string, concerns func(*hoststate.Request) bool) scheduler.ChainFilter {
	if !b.standsIn() {
		b.leaveToNova(name, why)
	}
	delegated := &filters.Delegated{Why: why}
	prepare := func(_ context.Context, req *hoststate.Request) (filters.Check, error) {
		if concerns(req) {
			return nil, delegated
		}
		return nil, nil
	}
	return scheduler.ChainFilter{Name: name, Prepare: prepare}
}

func everyRequest(*hoststate.Request) bool { return true }

// placementEntries lists the filters that Nova's other options turn on.
func (b *builder) placementEntries() (list []entry) {
	add := func(on bool, option, name string) {
		if on {
			list = append(list, entry{"scheduler." + option, name})
		}
	}
	options := &b.cfg.Scheduler
	add(options.LimitTenantsToPlacementAggregate, "limit_tenants_to_placement_aggregate", "PlacementTenantFilter")
	add(options.EnableIsolatedAggregateFiltering, "enable_isolated_aggregate_filtering", "PlacementIsolationFilter")
	add(options.QueryPlacementForImageTypeSupport, "query_placement_for_image_type_support", "PlacementImageTypeFilter")
	if !b.cfg.Cinder.CrossAZAttach {
		list = append(list, entry{"cinder.cross_az_attach", filters.VolumeZone})
	}
	return list
}

// placementDelegations covers the rest of those options.
func (b *builder) placementDelegations() (chain []scheduler.ChainFilter) {
	if b.cfg.Scheduler.ImageMetadataPrefilter {
		chain = append(chain, b.delegation(scheduler.ImageMetadataPrefilter,
			"Nova applies it, to images that name a device model", namesDeviceModel))
	}
	if b.cfg.Scheduler.QueryPlacementForRoutedNetworkAggregates {
		chain = append(chain,
			b.delegation(scheduler.RoutedNetworks, "Nova applies it, to every request", everyRequest))
	}
	return chain
}

var deviceModels = []string{
	"hw_architecture", "hw_cdrom_bus", "hw_disk_bus", "hw_emulation_architecture", "hw_video_model", "hw_vif_model",
	"hw_viommu_model",
}

func namesDeviceModel(req *hoststate.Request) bool {
	return slices.ContainsFunc(deviceModels, func(name string) bool {
		return imageprops.Get(req.Image.Properties, name) != ""
	})
}
