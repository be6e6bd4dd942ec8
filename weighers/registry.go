package weighers

import "github.com/berth/berth/hoststate"

// Names that the scheduler refers to.
const (
	SoftAffinity     = "ServerGroupSoftAffinityWeigher"
	SoftAntiAffinity = "ServerGroupSoftAntiAffinityWeigher"
	ImageProperties  = "ImagePropertiesWeigher"
)

// Builtin returns Berth's own weighers.
func Builtin() []Definition {
	return []Definition{
		{
			Name: "RAMWeigher", Multiplier: "ram_weight_multiplier", FromZero: true,
			New: byColumn(hoststate.FreeMemoryMB, ""),
		},
		{Name: "CPUWeigher", Multiplier: "cpu_weight_multiplier", FromZero: true, New: byColumn(hoststate.FreeVCPUs, "")},
		{
			Name: "DiskWeigher", Multiplier: "disk_weight_multiplier", FromZero: true,
			New: byColumn(hoststate.FreeDiskMB, ""),
		},
		{
			Name: "IoOpsWeigher", Multiplier: "io_ops_weight_multiplier", FromZero: true,
			New: byColumn(hoststate.NumIOOps, hoststate.FactIOOps),
		},
		{
			Name: "BuildFailureWeigher", Multiplier: "build_failure_weight_multiplier", Penalty: true,
			New: byColumn(hoststate.FailedBuilds, hoststate.FactFailedBuilds),
		},
		{
			Name: "NumInstancesWeigher", Multiplier: "num_instances_weight_multiplier",
			New: byColumn(hoststate.NumInstances, ""),
		},
		{
			Name: "HypervisorVersionWeigher", Multiplier: "hypervisor_version_weight_multiplier",
			New: byColumn(hoststate.HypervisorVersion, hoststate.FactHypervisor),
		},
		{
			Name: "PCIWeigher", Multiplier: "pci_weight_multiplier",
			New: byColumn(hoststate.FewPCIDevices, hoststate.FactTopology),
		},
		{Name: "CrossCellWeigher", Multiplier: "cross_cell_move_weight_multiplier", New: newCrossCell},
		{Name: "MetricsWeigher", Multiplier: metricsMultiplier, New: newMetrics},
		{Name: ImageProperties, Multiplier: imagePropsMultiplier, New: newImageProperties},
		{Name: SoftAffinity, Multiplier: "soft_affinity_weight_multiplier", New: byMembers(hoststate.SoftAffinity, 1)},
		{
			Name: SoftAntiAffinity, Multiplier: "soft_anti_affinity_weight_multiplier",
			New: byMembers(hoststate.SoftAntiAffinity, -1),
		},
		{Name: "PoolSpaceWeigher", Multiplier: "pool_space_weight_multiplier", FromZero: true, New: newPoolSpace},
		{Name: "PackingWeigher", Multiplier: "packing_weight_multiplier", OptIn: true, New: newPacking},
	}
}
