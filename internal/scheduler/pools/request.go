// Package pools chooses the pool for one of Cinder's volumes. Like package decide, it does no I/O and changes nothing.
package pools

import "strings"

// Operation is what Cinder is about to do with a volume.
type Operation string

// The operations that take room. A clone, and a volume from a snapshot, are a Create.
const (
	Create  Operation = "create"
	Extend  Operation = "extend"
	Migrate Operation = "migrate"
	Retype  Operation = "retype"
)

// Request asks for a pool. Its JSON is what the plug-in in cinder-scheduler sends.
type Request struct {
	VolumeID  string    `json:"volume_id"`
	ProjectID string    `json:"project_id"`
	Operation Operation `json:"operation"`
	// SizeGB is the room that the operation takes: for Extend, the growth.
	SizeGB     float64           `json:"size_gb"`
	ExtraSpecs map[string]string `json:"extra_specs"`
	Zone       string            `json:"availability_zone"`

	// Offered lists the pools that have passed Cinder's filters, best first by its weighers.
	Offered []string `json:"pools"`
	// Backend, if set, is the only pool or backend on which the operation can end.
	Backend string `json:"backend"`
	// Tried lists the pools on which the volume has failed.
	Tried []string `json:"tried"`
	// AttachedFrom is the pool that a volume in use is to leave. It stays on that host if it can.
	AttachedFrom string `json:"attached_from"`

	// LocalTo is the server that the hint local_to_instance names. Admin lets it be another project's.
	LocalTo string `json:"local_to_instance"`
	Admin   bool   `json:"admin"`

	// These find the boot that a new volume is for. A tenant can set them all,
	// so they only choose among the boots of the volume's own project.
	GlobalRequestID string `json:"global_request_id"`
	SourceID        string `json:"source_id"`
	TypeID          string `json:"volume_type_id"`
	Name            string `json:"name"`
	RemoteAddress   string `json:"remote_address"`

	// Shadow holds nothing.
	Shadow bool `json:"shadow"`
}

// allows reports whether the operation can end on a pool.
func (r *Request) allows(pool string) bool {
	return r.Backend == "" || pool == r.Backend || strings.HasPrefix(pool, r.Backend+"#")
}

// Locality is what a volume's server asks of its pool. The zero value asks nothing.
// The volume's claim stores it, for when Cinder tries again.
type Locality struct {
	Server string `json:"server,omitempty"`
	// Guessed says that the volume may be another server's.
	Guessed bool `json:"guessed,omitempty"`
	// Host is where the volume should be, and must be if Strict.
	Host   string `json:"host,omitempty"`
	Strict bool   `json:"strict,omitempty"`
	// Pool is the one in which the server's claim held room.
	Pool string `json:"pool,omitempty"`
	// GroupDisks names the hosts that hold volumes of the server's anti-affinity group.
	GroupDisks []string `json:"group_disks,omitempty"`
}
