package novaobject

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
)

// Spec is a RequestSpec, in Berth's terms.
type Spec struct {
	// Request has the flavor, image, project, zone, hints, BootFromVolume, Cell, OtherCells and Topology,
	// which is never nil. Its group hint is Group's id, and it lacks _nova_check_type.
	hoststate.Request
	InstanceID   string
	UserID       string
	NumInstances int
	// Rebuild says that the instance stays on its host, which is only checked against the new image.
	Rebuild bool
	// ServerGroup is nil without one. GroupHosts are the compute services on which Nova saw its other members.
	ServerGroup *hoststate.Group
	GroupHosts  []string

	IgnoreHosts, ForceHosts, ForceNodes []string
	// Destination is the requested_destination. Its cell is Request.Cell.
	Destination Destination

	// Groups is requested_resources. RootRequired, RootForbidden and SameSubtree are request_level_params.
	Groups                      []hoststate.RequestGroup
	RootRequired, RootForbidden []string
	SameSubtree                 [][]string
	Networks                    []Network

	// networkMetadata goes back to Nova as it came, in each selection's limits.
	networkMetadata jsontext.Value
}

// Destination narrows where an instance may go. Any of it may be empty.
type Destination struct {
	Host, Node string
	// MemberOf lists sets of aggregates. The host is in one of each set.
	MemberOf            [][]string
	ForbiddenAggregates []string
}

// Network is one of requested_networks.
type Network struct{ NetworkID, PortID, Address string }

// Selection is a host for an instance, as the conductor takes it.
type Selection struct {
	Service    string `json:"service"`
	Node       string `json:"node"`
	ProviderID string `json:"provider_id"`
	Cell       string `json:"cell"`
	Zone       string `json:"zone,omitempty"`
	// Limits is nil unless NUMATopologyFilter has judged the host.
	Limits *NUMALimits `json:"limits,omitempty"`
	// Allocation is nil where nothing is claimed, as for a rebuild.
	Allocation *hoststate.Allocation `json:"allocation,omitempty"`
}

// NUMALimits are the ratios with which the compute node fits the instance's NUMA topology.
// The rest of Nova's NUMATopologyLimits is the request's own network_metadata.
type NUMALimits struct {
	CPURatio float64 `json:"cpu_ratio"`
	RAMRatio float64 `json:"ram_ratio"`
}
