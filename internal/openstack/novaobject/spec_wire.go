package novaobject

import "github.com/go-json-experiment/json/jsontext"

// These are the fields that bear on scheduling. One that Nova has not set is absent, and reads as null does.

type wireSpec struct {
	InstanceID   string              `json:"instance_uuid"`
	ProjectID    string              `json:"project_id"`
	UserID       string              `json:"user_id"`
	Zone         string              `json:"availability_zone"`
	NumInstances int                 `json:"num_instances"`
	IsBFV        bool                `json:"is_bfv"`
	Hints        map[string][]string `json:"scheduler_hints"`
	IgnoreHosts  []string            `json:"ignore_hosts"`
	ForceHosts   []string            `json:"force_hosts"`
	ForceNodes   []string            `json:"force_nodes"`

	Flavor      *Object[wireFlavor]         `json:"flavor"`
	Image       *Object[wireImage]          `json:"image"`
	ServerGroup *Object[wireServerGroup]    `json:"instance_group"`
	Destination *Object[wireDestination]    `json:"requested_destination"`
	Groups      []*Object[wireRequestGroup] `json:"requested_resources"`
	Params      *Object[wireParams]         `json:"request_level_params"`
	Networks    *Object[wireNetworks]       `json:"requested_networks"`

	NUMATopology    jsontext.Value `json:"numa_topology"`
	PCIRequests     jsontext.Value `json:"pci_requests"`
	NetworkMetadata jsontext.Value `json:"network_metadata"`
}

type wireFlavor struct {
	ID          string            `json:"flavorid"`
	Name        string            `json:"name"`
	VCPUs       int64             `json:"vcpus"`
	MemoryMB    int64             `json:"memory_mb"`
	RootGB      int64             `json:"root_gb"`
	EphemeralGB int64             `json:"ephemeral_gb"`
	SwapMB      int64             `json:"swap"`
	ExtraSpecs  map[string]string `json:"extra_specs"`
}

type wireImage struct {
	ID         string                             `json:"id"`
	Name       string                             `json:"name"`
	DiskFormat string                             `json:"disk_format"`
	Properties *Object[map[string]jsontext.Value] `json:"properties"`
}

type wireServerGroup struct {
	ID      string            `json:"uuid"`
	Policy  string            `json:"policy"`
	Rules   map[string]string `json:"_rules"`
	Members []string          `json:"members"`
	Hosts   []string          `json:"hosts"`
	// Policies is all that a spec has if it was stored before Rocky.
	Policies []string `json:"policies"`
}

type wireDestination struct {
	Host string `json:"host"`
	Node string `json:"node"`
	Cell *Object[struct {
		ID string `json:"uuid"`
	}] `json:"cell"`
	OtherCells bool `json:"allow_cross_cell_move"`
	// Each of Aggregates is a list with commas.
	Aggregates          []string `json:"aggregates"`
	ForbiddenAggregates []string `json:"forbidden_aggregates"`
}

type wireRequestGroup struct {
	RequesterID         string           `json:"requester_id"`
	Resources           map[string]int64 `json:"resources"`
	RequiredTraits      []string         `json:"required_traits"`
	ForbiddenTraits     []string         `json:"forbidden_traits"`
	Aggregates          [][]string       `json:"aggregates"`
	ForbiddenAggregates []string         `json:"forbidden_aggregates"`
	InTree              string           `json:"in_tree"`
	SameProvider        *bool            `json:"use_same_provider"`
}

type wireParams struct {
	RootRequired  []string   `json:"root_required"`
	RootForbidden []string   `json:"root_forbidden"`
	SameSubtree   [][]string `json:"same_subtree"`
}

type wireNetworks struct {
	Objects []*Object[struct {
		NetworkID string `json:"network_id"`
		PortID    string `json:"port_id"`
		Address   string `json:"address"`
	}] `json:"objects"`
}
