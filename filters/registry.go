package filters

import (
	"context"

	"github.com/berth/berth/hoststate"
)

// Names that the scheduler refers to.
const (
	VolumeAffinity          = "VolumeAffinityFilter"
	Compute                 = "ComputeFilter"
	PlacementStatus         = "PlacementStatusFilter"
	VolumeZone              = "VolumeZoneFilter"
	Capacity                = "CapacityFilter"
	Headroom                = "HeadroomFilter"
	NUMATopology            = "NUMATopologyFilter"
	PCIPassthrough          = "PciPassthroughFilter"
	ServerGroupAffinity     = "ServerGroupAffinityFilter"
	ServerGroupAntiAffinity = "ServerGroupAntiAffinityFilter"
)

// Builtin returns Berth's own filters.
func Builtin() []Definition {
	return []Definition{
		{Name: VolumeAffinity, New: newVolumeAffinity},
		{Name: Capacity, New: newCapacity},
		{Name: Headroom, New: newHeadroom},
		{Name: VolumeZone, New: fixed(volumeZone)},

		// What Placement does for Nova.
		{Name: "RamFilter", New: fixed(ram)},
		{Name: "CoreFilter", New: fixed(core)},
		{Name: "DiskFilter", New: fixed(disk)},
		{Name: "AvailabilityZoneFilter", New: newAvailabilityZone},
		{Name: "TraitsFilter", New: fixed(traits)},
		{Name: PlacementStatus, New: fixed(placementStatus)},
		{Name: "PlacementTenantFilter", New: newPlacementTenant},
		{Name: "PlacementIsolationFilter", New: fixed(placementIsolation)},
		{Name: "PlacementImageTypeFilter", New: fixed(placementImageType)},

		// Nova's filters.
		{Name: "AggregateImagePropertiesIsolation", New: newImageIsolation},
		{Name: "AggregateInstanceExtraSpecsFilter", New: fixed(aggregateSpecs)},
		{Name: "AggregateIoOpsFilter", New: newIOOps("max_io_ops_per_host")},
		{Name: "AggregateMultiTenancyIsolation", New: fixed(tenantIsolation)},
		{Name: "AggregateNumInstancesFilter", New: newNumInstances("max_instances_per_host")},
		{Name: "AggregateTypeAffinityFilter", New: fixed(typeAffinity)},
		{Name: "AllHostsFilter", New: fixed(allHosts)},
		{Name: "ComputeCapabilitiesFilter", New: fixed(computeCapabilities)},
		{Name: Compute, New: fixed(compute)},
		{Name: "DifferentHostFilter", Hints: []string{hintDifferentHost}, New: fixed(differentHost)},
		{Name: "ImagePropertiesFilter", New: newImageProperties},
		{Name: "IoOpsFilter", New: newIOOps("")},
		{Name: "IsolatedHostsFilter", New: newIsolatedHosts},
		{Name: "JsonFilter", Hints: []string{hintQuery}, New: fixed(jsonQuery)},
		{Name: "MetricsFilter", New: newMetrics},
		{Name: NUMATopology, New: newNUMATopology},
		{Name: "NumInstancesFilter", New: newNumInstances("")},
		{Name: PCIPassthrough, New: fixed(pciPassthrough)},
		{Name: "SameHostFilter", Hints: []string{hintSameHost}, New: fixed(sameHost)},
		{Name: ServerGroupAffinity, New: fixed(groupAffinity)},
		{Name: ServerGroupAntiAffinity, New: fixed(groupAntiAffinity)},
		{Name: "SimpleCIDRAffinityFilter", Hints: []string{hintNearIP, hintCIDR}, New: fixed(cidrAffinity)},
	}
}

func allHosts(context.Context, *hoststate.Request) (Check, error) { return nil, nil }
