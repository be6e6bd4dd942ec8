package filters

// Names that the scheduler refers to.
const (
	VolumeAffinity          = "VolumeAffinityFilter"
	Capacity                = "CapacityFilter"
	ServerGroupAffinity     = "ServerGroupAffinityFilter"
	ServerGroupAntiAffinity = "ServerGroupAntiAffinityFilter"
)

// Builtin returns Berth's own filters.
func Builtin() []Definition {
	return []Definition{
		{Name: "RamFilter", New: fixed(ram)},
		{Name: "CoreFilter", New: fixed(core)},
		{Name: "DiskFilter", New: fixed(disk)},
		{Name: "ComputeFilter", New: fixed(compute)},
		{Name: "AvailabilityZoneFilter", New: fixed(availabilityZone)},
		{Name: "TraitsFilter", New: fixed(traits)},
		{Name: "ComputeCapabilitiesFilter", New: fixed(computeCapabilities)},
		{Name: "ImagePropertiesFilter", New: newImageProperties},
		{Name: ServerGroupAffinity, New: fixed(groupAffinity)},
		{Name: ServerGroupAntiAffinity, New: fixed(groupAntiAffinity)},
		{Name: VolumeAffinity, New: newVolumeAffinity},
		{Name: Capacity, New: newCapacity},
	}
}
