package decide

import (
	"time"

	"github.com/berth/berth/hoststate"
)

// Names of the stages that appear beside the filters in a Decision.
const (
	// StageCandidates removes the hosts that the request itself rules out.
	StageCandidates = "RequestedHosts"
	// StageLocality keeps the best tier of the hosts that passed every filter.
	StageLocality = "DataLocality"
)

// Decision is the plan for a request, and how it was reached. Filters and Hosts describe
// the first instance, or on a refusal the one that found no host.
type Decision struct {
	Placements []Placement `json:"placements"`
	// Filters is in the order in which they ran.
	Filters  []FilterCount `json:"filters"`
	Hosts    []Verdict     `json:"hosts,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	// Delegated lists what bears on the request and only Nova can judge. If
	// there is any, Nova must be left a choice of hosts.
	Delegated []Delegation `json:"delegated,omitempty"`
	// Strict says that a volume is hinted at boot or is strict-local, so that
	// the choice of host must not be left to Nova.
	Strict bool `json:"strict,omitempty"`
	// Replayed says that every placement had been made before.
	Replayed bool `json:"replayed,omitempty"`
	// Pin says that the caller may name the chosen host to Nova, which then tries no other.
	Pin bool `json:"-"`
	// Allowed lists the hosts that Nova may pick behind the shim.
	Allowed []string `json:"-"`
	// Offer is set for the Chooser ByOwnScore.
	Offer *Offer `json:"-"`
	// Rejections has some rejected hosts with their reasons, for the record of a refusal or
	// of a decision for Nova. It is empty if Hosts has reasons.
	Rejections []Verdict `json:"-"`
}

// Placement is the host of one instance.
type Placement struct {
	InstanceID string  `json:"instance_id"`
	Host       string  `json:"host"`
	Weight     float64 `json:"weight"`
	// Local is nil for a request without volumes.
	Local      *bool    `json:"local,omitempty"`
	Alternates []string `json:"alternates"`
	// Held lists, for a Shortlist, the hosts that the claim holds, best first.
	Held   []string `json:"held,omitempty"`
	Limits Limits   `json:"limits,omitzero"`
	// Pools says where the volumes that need room on the host get it.
	Pools []PoolChoice `json:"pools,omitempty"`
	// Allocation is what to claim in Placement, for a final request. It is nil if Placement must be asked.
	Allocation *hoststate.Allocation `json:"-"`
	// Weights is each weigher's share of Weight. A replay has none.
	Weights map[string]float64 `json:"weights,omitempty"`
}

// Preferred lists the chosen host and then its alternates.
func (p *Placement) Preferred() []string { return append([]string{p.Host}, p.Alternates...) }

// Limits are a host's capacities after reserve and allocation ratio.
type Limits struct {
	MemoryMB int64 `json:"memory_mb"`
	VCPUs    int64 `json:"vcpu"`
	DiskGB   int64 `json:"disk_gb"`
}

// PoolChoice is the pool for one volume.
type PoolChoice struct {
	// Volume is a position in the request's volumes.
	Volume int     `json:"volume"`
	Pool   string  `json:"pool"`
	SizeGB float64 `json:"size_gb"`
	// VolumeID is empty for a new volume whose id is not known yet.
	VolumeID string `json:"volume_id,omitempty"`
	// Follows marks room for a volume that exists elsewhere.
	Follows bool `json:"follows,omitempty"`
}

// PoolHold is room held in a pool of the claim's host.
type PoolHold struct {
	PoolChoice
	DataGB float64 `json:"data_gb,omitempty"`
	// CreatedAt is when the volume came to be on the pool, by the cloud's clock.
	CreatedAt time.Time `json:"created_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// FilterCount is how many hosts went into a filter, and how many came out.
type FilterCount struct {
	Name string `json:"name"`
	In   int    `json:"in"`
	Out  int    `json:"out"`
}

// Verdict is what became of one host. Those that passed come first, best
// first; the rest are in name order.
type Verdict struct {
	Name       string             `json:"name"`
	Passed     bool               `json:"passed"`
	Weight     *float64           `json:"weight,omitempty"`
	Weights    map[string]float64 `json:"weights,omitempty"`
	RejectedBy string             `json:"rejected_by,omitempty"`
	Reason     string             `json:"reason,omitempty"`
	// Rank counts from 1, among the hosts that passed. Only a Focus sets it.
	Rank int `json:"rank,omitempty"`
}

// Delegation names a filter or need that is left to Nova.
type Delegation struct {
	Name string `json:"name"`
	Why  string `json:"why"`
}
