package weighers

import "github.com/berth/berth/hoststate"

// Names that the scheduler refers to.
const (
	SoftAffinity     = "ServerGroupSoftAffinityWeigher"
	SoftAntiAffinity = "ServerGroupSoftAntiAffinityWeigher"
)

// Builtin returns Berth's own weighers.
func Builtin() []Definition {
	return []Definition{
		{Name: "RAMWeigher", Multiplier: "ram_weight_multiplier", FromZero: true, New: byColumn(hoststate.FreeMemoryMB, "")},
		{Name: "CPUWeigher", Multiplier: "cpu_weight_multiplier", FromZero: true, New: byColumn(hoststate.FreeVCPUs, "")},
		{Name: "DiskWeigher", Multiplier: "disk_weight_multiplier", FromZero: true, New: byColumn(hoststate.FreeDiskMB, "")},
		{Name: SoftAffinity, Multiplier: "soft_affinity_weight_multiplier", New: byMembers(hoststate.SoftAffinity, 1)},
		{Name: SoftAntiAffinity, Multiplier: "soft_anti_affinity_weight_multiplier", New: byMembers(hoststate.SoftAntiAffinity, -1)},
		{Name: "PoolSpaceWeigher", Multiplier: "pool_space_weight_multiplier", FromZero: true, New: newPoolSpace},
	}
}
