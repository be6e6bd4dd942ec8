package inventory

import "github.com/berth/berth/hoststate"

// The types here are the file's layout, for reading and writing. A pointer
// tells a key that is absent from one that is zero.

type file struct {
	Hosts             []host           `json:"hosts"`
	Servers           []server         `json:"servers,omitempty"`
	Aggregates        []aggregate      `json:"aggregates,omitempty"`
	ServerGroups      []group          `json:"server_groups,omitempty"`
	Pools             []pool           `json:"pools,omitempty"`
	VolumeTypes       []volumeType     `json:"volume_types,omitempty"`
	DefaultVolumeType string           `json:"default_volume_type,omitzero"`
	Volumes           []volume         `json:"volumes,omitempty"`
	Flavors           []flavor         `json:"flavors,omitempty"`
	Images            []image          `json:"images,omitempty"`
	DataFollows       flag             `json:"data_follows,omitzero"`
	UnknownFacts      []hoststate.Fact `json:"unknown_facts,omitempty"`
}

type host struct {
	Name               string              `json:"name"`
	HypervisorHostname string              `json:"hypervisor_hostname,omitzero"`
	ProviderID         string              `json:"provider_id,omitzero"`
	Enabled            *flag               `json:"enabled,omitzero"`
	Up                 *flag               `json:"up,omitzero"`
	VCPUs              resource            `json:"vcpus"`
	MemoryMB           resource            `json:"memory_mb"`
	DiskGB             resource            `json:"disk_gb"`
	Resources          map[string]resource `json:"resources,omitempty"`
	Traits             []string            `json:"traits,omitempty"`
	Instances          []string            `json:"instances,omitempty"`
	MovingInstances    []string            `json:"moving_instances,omitempty"`
	HostIP             string              `json:"host_ip,omitzero"`
	HypervisorType     string              `json:"hypervisor_type,omitzero"`
	HypervisorVersion  count               `json:"hypervisor_version,omitzero"`
	CPUInfo            map[string]any      `json:"cpu_info,omitempty"`
	SupportedInstances [][3]string         `json:"supported_instances,omitempty"`
	NumIOOps           count               `json:"num_io_ops,omitzero"`
	FailedBuilds       count               `json:"failed_builds,omitzero"`
	Metrics            map[string]metric   `json:"metrics,omitempty"`
	ImageProperties    map[string]count    `json:"image_properties,omitempty"`
	Stats              map[string]string   `json:"stats,omitempty"`
	NUMACells          []numaCell          `json:"numa_cells,omitempty"`
	PCIPools           []pciPool           `json:"pci_pools,omitempty"`
}

type resource struct {
	Total           *count `json:"total"`
	Used            count  `json:"used,omitzero"`
	Reserved        count  `json:"reserved,omitzero"`
	AllocationRatio amount `json:"allocation_ratio,omitzero"`
	MaxUnit         count  `json:"max_unit,omitzero"`
}

type aggregate struct {
	Name     string            `json:"name"`
	Hosts    []string          `json:"hosts,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

type group struct {
	ID        string           `json:"id"`
	ProjectID string           `json:"project_id,omitzero"`
	Policy    hoststate.Policy `json:"policy"`
	Members   []string         `json:"members,omitempty"`
	Rules     groupRules       `json:"rules,omitzero"`
}

type groupRules struct {
	MaxServerPerHost *count `json:"max_server_per_host,omitzero"`
}

type pool struct {
	Name              string         `json:"name"`
	Total             capacity       `json:"total_capacity_gb"`
	Free              capacity       `json:"free_capacity_gb"`
	Provisioned       *amount        `json:"provisioned_capacity_gb,omitzero"`
	Allocated         amount         `json:"allocated_capacity_gb,omitzero"`
	ReservedPercent   amount         `json:"reserved_percentage,omitzero"`
	Thin              *flag          `json:"thin_provisioning_support,omitzero"`
	Thick             *flag          `json:"thick_provisioning_support,omitzero"`
	OverSubscription  *autoRatio     `json:"max_over_subscription_ratio,omitzero"`
	BackendName       string         `json:"volume_backend_name,omitzero"`
	Zone              string         `json:"availability_zone,omitzero"`
	Protocol          string         `json:"storage_protocol,omitzero"`
	LocationInfo      string         `json:"location_info,omitzero"`
	ExtraCapabilities map[string]any `json:"extra_capabilities,omitempty"`
	Closed            string         `json:"closed,omitzero"`
	Limits            *poolLimits    `json:"limits,omitzero"`
}

type poolLimits struct {
	PromiseGB   amount `json:"promise_gb"`
	KeepFreeGB  amount `json:"keep_free_gb"`
	MaxVolumeGB amount `json:"max_volume_gb,omitzero"`
}

type volumeType struct {
	ID         string            `json:"id,omitzero"`
	Name       string            `json:"name"`
	ExtraSpecs map[string]string `json:"extra_specs,omitempty"`
}

type volume struct {
	ID              string            `json:"id"`
	Host            string            `json:"host,omitzero"`
	SizeGB          amount            `json:"size_gb,omitzero"`
	DataGB          amount            `json:"data_gb,omitzero"`
	ProjectID       string            `json:"project_id,omitzero"`
	Type            string            `json:"volume_type,omitzero"`
	Zone            string            `json:"availability_zone,omitzero"`
	Cluster         string            `json:"cluster_name,omitzero"`
	Replicas        []string          `json:"replicas,omitempty"`
	Unfinished      []string          `json:"unfinished_replicas,omitempty"`
	Follows         flag              `json:"follows,omitzero"`
	Multiattach     flag              `json:"multiattach,omitzero"`
	AttachedTo      []string          `json:"attached_to,omitempty"`
	ImageProperties map[string]string `json:"image_properties,omitempty"`
}

type flavor struct {
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	VCPUs       count             `json:"vcpus"`
	MemoryMB    count             `json:"memory_mb"`
	RootGB      count             `json:"root_gb,omitzero"`
	EphemeralGB count             `json:"ephemeral_gb,omitzero"`
	SwapMB      count             `json:"swap_mb,omitzero"`
	ExtraSpecs  map[string]string `json:"extra_specs,omitempty"`
}

type image struct {
	ID         string            `json:"id"`
	Name       string            `json:"name,omitzero"`
	Properties map[string]string `json:"properties,omitempty"`
	DiskFormat string            `json:"disk_format,omitzero"`
}
