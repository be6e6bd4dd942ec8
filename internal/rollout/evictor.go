package rollout

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
)

// Evictor is Kubernetes: it asks a pod to leave, and kube-scheduler places the successor.
type Evictor interface {
	// Evict returns a [Refusal] if it would never be allowed, and another error while a disruption budget forbids it.
	Evict(ctx context.Context, server Server) error
	// CheckEviction answers as Evict would, and evicts nothing.
	CheckEviction(ctx context.Context, server Server) error
	// Misfit says what would keep a pod's successor off a node, apart from a cordon and from its volumes.
	Misfit(ctx context.Context, pod, node string) (Misfit, error)
	// Storage returns Longhorn's settings as they are now.
	Storage() StorageSettings
	// Siblings lists a pod and the others of its namespace that have its service account. It leaves out
	// those that are terminating, and is empty if there is no such pod.
	Siblings(ctx context.Context, pod string) ([]Pod, error)
}

// Misfit is empty if a pod fits a node.
type Misfit struct {
	Why string
	// Certain says that kube-scheduler would refuse the node. Otherwise it may, or had better.
	Certain bool
}

// PodFacts is what only a pod has of a [Server].
type PodFacts struct {
	// Controller is the uid of what replaces it.
	Controller string
	// Returns says why its successor may be put on the same node despite a cordon.
	Returns string
	// InstanceManager says that it runs Longhorn's engines and replicas on its node.
	InstanceManager bool
	Ready           bool
	// SingleNodeVolumes names its volumes that only one node can attach.
	SingleNodeVolumes []string
	// Unrepairable says why a repair must not evict it.
	Unrepairable string
}

// StorageSettings are those of Longhorn's that bear on a drain.
type StorageSettings struct {
	Policy DrainPolicy
	// NoRebuilds says that Longhorn copies no replica, and SharedNodes that it may put two of a volume on one node.
	NoRebuilds, SharedNodes bool
}

// DrainPolicy is Longhorn's node-drain-policy. It says when Longhorn removes the disruption
// budgets of a cordoned node's instance managers. Any other value acts as BlockIfLast.
type DrainPolicy string

// The policies.
const (
	AlwaysAllow    DrainPolicy = "always-allow"
	AllowIfStopped DrainPolicy = "allow-if-replica-is-stopped"
	BlockIfLast    DrainPolicy = "block-if-contains-last-replica"
	EvictIfLast    DrainPolicy = "block-for-eviction-if-contains-last-replica"
	EvictAll       DrainPolicy = "block-for-eviction"
)

// Replicated is what only one of Longhorn's has of a [Volume].
type Replicated struct {
	// Locality is Longhorn's own setting, which alone decides whether the data follows a pod.
	Locality hoststate.Locality
	Type     *hoststate.VolumeType
	// Wanted is how many replicas it should have.
	Wanted   int
	Replicas []Replica
	// AttachedOn is the node that its engine runs on, if any.
	AttachedOn string
	Users      []User
	// Transient says that it is deleted once no pod uses it.
	Transient bool
}

// Replica is one that has been given a node. If it is neither Healthy nor Failed, it is empty or being built.
type Replica struct {
	Host, Pool      string
	Healthy, Failed bool
	// Unusable says that Longhorn is not ready on its node, or is removing it.
	Unusable bool
}

// User is a pod that uses a volume.
type User struct {
	Pod
	UID string
	// Fixed says that it belongs to its node, and Strict that it may run only beside the volume.
	Fixed, Strict bool
}

// on returns the replicas that are on a machine, and the rest.
func (r *Replicated) on(machine []string) (here, elsewhere []Replica) {
	for _, replica := range r.Replicas {
		if slices.Contains(machine, replica.Host) {
			here = append(here, replica)
		} else {
			elsewhere = append(elsewhere, replica)
		}
	}
	return here, elsewhere
}

func (r Replica) healthy() bool { return r.Healthy }
func (r Replica) used() bool    { return r.Healthy || r.Failed }

// building names a node off a machine to which Longhorn is copying the volume, or is empty.
func (r *Replicated) building(machine []string) string {
	_, elsewhere := r.on(machine)
	at := slices.IndexFunc(elsewhere, func(r Replica) bool { return !r.used() && !r.Unusable })
	if at >= 0 && r.AttachedOn != "" {
		return elsewhere[at].Host
	}
	return ""
}

// evictions is what an item must remember of its work on Kubernetes.
type evictions struct {
	// Rounds is by controller.
	Rounds map[string]round `json:"rounds,omitempty"`
	// Awaited has the volumes that Longhorn is to copy off the machine, by id.
	Awaited map[string]awaitedCopy `json:"awaited,omitempty"`
	Repair  *repairEviction        `json:"repair,omitempty"`
}

// stalled reports whether something has been waited for too long. Its clock starts with the first call.
func (w *worker) stalled(what string) bool {
	if w.waitingSince[what].IsZero() {
		w.waitingSince[what] = time.Now()
	}
	return time.Since(w.waitingSince[what]) >= w.StallTimeout
}
