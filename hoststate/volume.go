package hoststate

// Volume is a volume that exists.
type Volume struct {
	ID string
	// ProjectID is empty for a volume that any project may use.
	ProjectID string
	SizeGB    float64
	// DataGB is how much has been written, where the backend tells.
	DataGB float64
	// Type is the name or id of the volume's type, if it has one.
	Type string
	// Host is Cinder's os-vol-host-attr:host; empty until the volume is placed.
	Host string
	// HostHidden says that the credentials in use may not see Host.
	HostHidden bool
	// Zone is the volume's availability zone; empty leaves it to the pool's.
	Zone string
	// Cluster is Cinder's cluster_name, under which an active-active backend
	// lists its pools.
	Cluster string
	// Replicas names further pools that hold a healthy copy, in Host's form.
	Replicas []string
	// Unfinished names pools that count a copy which is still being made.
	Unfinished []string
	// Follows says that the storage copies the volume to its user's host.
	Follows bool
	// Multiattach says that several servers may attach the volume at once.
	Multiattach bool
	// AttachedTo lists the instances that use the volume.
	AttachedTo []string
	// ImageProperties are those of the image that a bootable volume came from.
	ImageProperties map[string]string
}

// VolumeType selects the pools that may hold a volume, as in Cinder.
type VolumeType struct {
	ID         string
	Name       string
	ExtraSpecs map[string]string
}

// Locality says how hard a workload is tied to its volumes. The zero value
// leaves the choice to the flavor, the volume type or the configuration.
type Locality string

// The locality modes.
const (
	// StrictLocal allows only hosts that hold the data, or have room for a new volume.
	StrictLocal Locality = "strict-local"
	// BestEffort prefers hosts that hold the data, then hosts with room for it.
	BestEffort Locality = "best-effort"
	// LocalityDisabled ignores storage.
	LocalityDisabled Locality = "disabled"
)

// Valid reports whether l is one of the three modes.
func (l Locality) Valid() bool {
	return l == StrictLocal || l == BestEffort || l == LocalityDisabled
}
