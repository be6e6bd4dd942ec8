package scheduler

import "time"

// Names of the stages that appear beside the filters in a Decision.
const (
	// StageCandidates removes the hosts that the request itself rules out.
	StageCandidates = "RequestedHosts"
	// StageLocality keeps the best tier of the hosts that passed every filter.
	StageLocality = "DataLocality"
)

// Decision is an answer and how it was reached. Filters and Hosts describe the
// first instance, or on a refusal the one that found no host.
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
	// Weights is each weigher's share of Weight. A replay has none.
	Weights map[string]float64 `json:"weights,omitempty"`
}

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

// Outcome is what Options.Observe learns of one call to Schedule. The observer
// must change nothing in it.
type Outcome struct {
	RequestID string
	At        time.Time
	Took      time.Duration
	Request   *Request
	// Decision is nil if the request failed before any host was judged.
	Decision *Decision
	// Err is nil if the request was placed.
	Err *Error
}
