package hoststate

// Flavor is the size of an instance.
type Flavor struct {
	ID          string
	Name        string
	VCPUs       int64
	MemoryMB    int64
	RootGB      int64
	EphemeralGB int64
	SwapMB      int64
	ExtraSpecs  map[string]string
}

// Image is what an instance boots from.
type Image struct {
	ID         string
	Name       string
	Properties map[string]string
	// DiskFormat is Glance's disk_format, such as qcow2, or empty if not known.
	DiskFormat string
}

// Hints are scheduler hints. As in Nova, every value is a list.
type Hints map[string][]string

// The hints that Berth itself reads, whichever plugins are enabled.
const (
	HintGroup    = "group"
	HintVolume   = "same_host_volume_id"
	HintLocality = "data_locality"
)

// First returns a hint's first value, or "".
func (h Hints) First(key string) string {
	if values := h[key]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// VolumeRequest is a volume that an instance will use: one that exists, named
// by ID, or a new one of SizeGB.
type VolumeRequest struct {
	ID       string
	SizeGB   float64
	TypeName string
	// NewID is the id that a new volume will have, if the caller knows it.
	NewID string
	// ImageID or SnapshotID is what a new volume is made from, if the caller says.
	ImageID, SnapshotID string
	// Origin is the volume of that snapshot. Only its pools can take the new one.
	Origin *Volume
	// Locality overrides the request's mode for this volume. Plugins always
	// find it set.
	Locality Locality

	// Existing and Type are looked up before any plugin runs, unless the front
	// door supplied them. Existing is nil for a new volume, and Type may be nil.
	Existing *Volume
	Type     *VolumeType
	// Hinted says that same_host_volume_id names the volume, and OnlyHinted
	// that nothing else does, so the instance may never attach it.
	Hinted, OnlyHinted bool

	// DataGB is how much a new volume is filled with, as a clone is.
	DataGB float64
	// Trait, if set, is what a host that does not hold the volume needs in order to attach it.
	Trait string
	// AttachedOn is the host on which the volume is still attached, if no other can attach it meanwhile.
	AttachedOn string
	// Remote says that the volume stays where it is, so it needs no room on another host.
	Remote bool
	// Advisory says that the volume's place or its need for room is a guess, which rules out no host.
	Advisory bool
}

// Request describes what is to be placed. Plugins must treat it as read-only.
type Request struct {
	Flavor           Flavor
	Image            Image
	ProjectID        string
	AvailabilityZone string
	Hints            Hints
	Volumes          []VolumeRequest
	Locality         Locality
	// BootFromVolume says that the flavor's root disk is not needed.
	BootFromVolume bool
	// Move says that the instance exists and is looking for another host.
	Move bool
	// AnyStatus says that the caller has judged by its own rules whether hosts are enabled and up.
	AnyStatus bool
	// Topology is what Nova has worked out that the instance needs. If it is nil, the
	// scheduler works it out from the flavor and the image, and leaves it nil if they ask for none.
	Topology *TopologyRequest
	// Cell is the UUID of the cell that a move starts in, or empty. OtherCells lets it leave that cell.
	Cell       string
	OtherCells bool

	// The scheduler fills in the rest.

	// Resources is the amount of each class that one instance takes.
	Resources map[string]int64
	// SameZone says that a host can attach only volumes of its own zone.
	SameZone bool
	// Group is the group that the hint names, or nil.
	Group *Group
	// InstanceID and GroupHosts change from one instance of a request to the
	// next, so a plugin reads them when it judges hosts, not when it is prepared.
	// GroupHosts counts the group's other members, claims included, by Host.Index.
	InstanceID string
	GroupHosts map[int]int
}
