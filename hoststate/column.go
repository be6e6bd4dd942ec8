package hoststate

// Column is a number that a [Snapshot] keeps side by side for all hosts, so
// that a plugin can judge them without visiting each Host.
type Column int

// The columns.
const (
	RoomVCPUs Column = iota
	RoomMemoryMB
	RoomDiskGB
	// FreeVCPUs has the allocation ratio applied, as in Nova's CPUWeigher.
	FreeVCPUs
	FreeMemoryMB
	FreeDiskMB
	NumInstances
	NumIOOps
	FailedBuilds
	HypervisorVersion
	columnCount
)

// Of returns the column's value for one host.
func (c Column) Of(h *Host) float64 {
	switch c {
	case RoomVCPUs:
		return float64(h.VCPUs.Room())
	case RoomMemoryMB:
		return float64(h.MemoryMB.Room())
	case RoomDiskGB:
		return float64(h.DiskGB.Room())
	case FreeVCPUs:
		return float64(float64(h.VCPUs.Total)*h.VCPUs.AllocationRatio) - float64(h.VCPUs.Used+h.VCPUs.Reserved)
	case FreeMemoryMB:
		return float64(h.MemoryMB.Free())
	case FreeDiskMB:
		return float64(h.DiskGB.Free()) * 1024
	case NumInstances:
		return float64(len(h.Instances))
	case NumIOOps:
		return float64(h.NumIOOps)
	case FailedBuilds:
		return float64(h.FailedBuilds)
	case HypervisorVersion:
		return float64(h.HypervisorVersion)
	}
	panic("hoststate: no such column")
}
