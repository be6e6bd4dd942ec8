// Package config reads Berth's settings from YAML files, nova.conf files,
// BERTH_* variables and flags.
//
// Viper holds the defaults, stacks files, variables and flags over them, and decodes the result into
// [Config]. This package parses the files, records each value's origin, and checks the values.
//
// To add a setting, add a field here and a row to docs/configuration.md. The tags:
//
//	key      the name of the setting or section
//	default  the default, as it would be written in a .conf file
//	help     one line for operators
//	min, max inclusive bounds of a number or duration
//	oneof    the allowed words, separated by commas
//	form     the shape of a string or of each list item; see forms in check.go
//	secret   "true" keeps the value out of all output
//	flag     the command-line flag that overrides the setting
//	legacy   the retired [DEFAULT] name that still works, with a warning
//	multi    "true" makes repeated lines of a .conf file add up
//	whole    "true" keeps the items of a list from being cut at commas
//	addresses "true" marks a map whose values are URLs
//	was      oslo's deprecated names, as name or SECTION.name, separated by spaces
//	lenient  "true", also on a section, lets a bad value in a .conf file pass while nova_rpc.mode is off
//	variable what follows BERTH_ in the variable, if not the key
//	nova     "true" marks a section shared with Nova, where a .conf file may hold other keys
//
// A field may be a string, bool, int, int64, float64, time.Duration, []string or map[string]string.
// A bool, a whole number or a duration needs a default. A map at the top level is a section whose
// keys are free.
package config

import "time"

// Config holds the effective settings. Get one from Load or Default.
type Config struct {
	// The three ratios are never zero: an unset one holds its initial ratio.
	RAMAllocationRatio         float64 `key:"ram_allocation_ratio" min:"0" help:"Memory overcommit of hosts that state none; 0 means the initial ratio"`
	CPUAllocationRatio         float64 `key:"cpu_allocation_ratio" min:"0" help:"CPU overcommit of hosts that state none; 0 means the initial ratio"`
	DiskAllocationRatio        float64 `key:"disk_allocation_ratio" min:"0" help:"Disk overcommit of hosts that state none; 0 means the initial ratio"`
	InitialRAMAllocationRatio  float64 `key:"initial_ram_allocation_ratio" default:"1.0" min:"0" help:"Used when ram_allocation_ratio is unset"`
	InitialCPUAllocationRatio  float64 `key:"initial_cpu_allocation_ratio" default:"4.0" min:"0" help:"Used when cpu_allocation_ratio is unset"`
	InitialDiskAllocationRatio float64 `key:"initial_disk_allocation_ratio" default:"1.0" min:"0" help:"Used when disk_allocation_ratio is unset"`
	DefaultAvailabilityZone    string  `key:"default_availability_zone" default:"nova" help:"Zone of hosts that no aggregate puts in one"`
	DefaultScheduleZone        string  `key:"default_schedule_zone" help:"Zone of a boot that names none; any zone unless set"`
	AllowResizeToSameHost      bool    `key:"allow_resize_to_same_host" default:"false" help:"Whether Nova may resize a server on the host where it runs"`

	TransportURL    string `key:"transport_url" lenient:"true" secret:"true" help:"Nova's RabbitMQ brokers"`
	ControlExchange string `key:"control_exchange" lenient:"true" default:"nova" help:"Exchange of Nova's calls"`
	// Hooks are given BERTH_HOST, and may run berth.
	Host               string        `key:"host" lenient:"true" variable:"nova_host" help:"Name in Nova's list of services; the machine's name unless set"`
	ReportInterval     time.Duration `key:"report_interval" lenient:"true" default:"10s" help:"Pause between reports that the service is up; 0 sends none"`
	ServiceDownTime    time.Duration `key:"service_down_time" lenient:"true" default:"60s" help:"A service that is silent for longer is down"`
	RPCResponseTimeout time.Duration `key:"rpc_response_timeout" lenient:"true" default:"60s" help:"How long Nova waits for a sign of life from a call"`

	Scheduler       Scheduler       `key:"scheduler" nova:"true"`
	FilterScheduler FilterScheduler `key:"filter_scheduler" nova:"true"`
	Metrics         Metrics         `key:"metrics" nova:"true"`
	Cinder          Cinder          `key:"cinder" nova:"true"`
	PCI             PCI             `key:"pci" nova:"true" lenient:"true"`
	Compute         Compute         `key:"compute" nova:"true" lenient:"true"`
	Workarounds     Workarounds     `key:"workarounds" nova:"true" lenient:"true"`
	Rabbit          Rabbit          `key:"oslo_messaging_rabbit" nova:"true" lenient:"true"`
	APIDatabase     Database        `key:"api_database" nova:"true" lenient:"true"`
	Database        Database        `key:"database" nova:"true" lenient:"true"`
	NovaRPC         NovaRPC         `key:"nova_rpc"`
	VolumeAffinity  VolumeAffinity  `key:"volume_affinity"`
	Locality        Locality        `key:"locality"`
	Server          Server          `key:"server"`
	Access          Access          `key:"access"`
	Source          Source          `key:"source"`
	Store           Store           `key:"store"`
	Claims          Claims          `key:"claims"`
	Decisions       Decisions       `key:"decisions"`
	BootAPI         BootAPI         `key:"boot_api"`
	Attach          Attach          `key:"attach"`
	Rollout         Rollout         `key:"rollout"`
	Planning        Planning        `key:"planning"`
	Extender        Extender        `key:"extender"`
	Webhook         Webhook         `key:"webhook"`
	Log             Log             `key:"log"`

	ExpressionFilters  map[string]string `key:"expression_filters" help:"Filters written in CEL, by name"`
	ExpressionWeighers map[string]string `key:"expression_weighers" help:"Weighers written in CEL, by name"`
	PluginOptions      map[string]string `key:"plugin_options" secret:"true" help:"Free settings for out-of-tree plugins"`

	origins map[string]origin
}

// Scheduler is Nova's [scheduler] section.
type Scheduler struct {
	MaxAttempts                  int `key:"max_attempts" default:"3" min:"1" help:"Hosts offered for an instance: the chosen one and its alternates"`
	DiscoverHostsInCellsInterval int `key:"discover_hosts_in_cells_interval" lenient:"true" default:"-1" min:"-1" help:"Seconds between searches for new hosts; -1 is never, 0 is 60"`

	LimitTenantsToPlacementAggregate         bool `key:"limit_tenants_to_placement_aggregate" default:"false" help:"Confine a project to the aggregates that name it"`
	PlacementAggregateRequiredForTenants     bool `key:"placement_aggregate_required_for_tenants" default:"false" help:"With that, refuse a project that no aggregate names"`
	EnableIsolatedAggregateFiltering         bool `key:"enable_isolated_aggregate_filtering" default:"false" help:"Keep aggregates that demand traits for requests that require them"`
	QueryPlacementForImageTypeSupport        bool `key:"query_placement_for_image_type_support" default:"false" help:"Keep to hosts that boot the image's disk format"`
	ImageMetadataPrefilter                   bool `key:"image_metadata_prefilter" default:"false" help:"Keep to hosts that have the image's device models"`
	QueryPlacementForRoutedNetworkAggregates bool `key:"query_placement_for_routed_network_aggregates" default:"false" help:"Keep to hosts on the network's segments"`
}

// FilterScheduler is Nova's [filter_scheduler] section, with Berth's additions.
// Filter and weigher names are kept as written; Config.Origin tells where.
type FilterScheduler struct {
	EnabledFilters   []string `key:"enabled_filters" form:"name" legacy:"scheduler_default_filters" default:"ComputeFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter,ServerGroupAntiAffinityFilter,ServerGroupAffinityFilter,VolumeAffinityFilter,CapacityFilter" help:"The filter chain, in order"`
	RequiredFilters  []string `key:"required_filters" form:"name" default:"RamFilter,CoreFilter,DiskFilter,AvailabilityZoneFilter,TraitsFilter" help:"Run first unless the chain lists them"`
	ExtraFilters     []string `key:"extra_filters" form:"name" help:"Appended to the chain"`
	DelegatedFilters []string `key:"delegated_filters" form:"name" help:"Names that Nova applies and Berth only accepts"`
	AvailableFilters []string `key:"available_filters" form:"name" multi:"true" default:"nova.scheduler.filters.all_filters" help:"Filter classes that Nova may load; enables nothing"`
	WeightClasses    []string `key:"weight_classes" form:"name" legacy:"scheduler_weight_classes" default:"nova.scheduler.weights.all_weighers" help:"The weighers, by dotted path or short name"`

	HostSubsetSize              int  `key:"host_subset_size" legacy:"scheduler_host_subset_size" default:"1" min:"1" help:"Choose among this many of the best hosts"`
	ShuffleBestSameWeighedHosts bool `key:"shuffle_best_same_weighed_hosts" default:"false" help:"Spread over hosts that tie for the best weight"`

	RAMWeightMultiplier               float64 `key:"ram_weight_multiplier" default:"1.0" help:"Free memory; negative packs"`
	CPUWeightMultiplier               float64 `key:"cpu_weight_multiplier" default:"1.0" help:"Free vCPUs; negative packs"`
	DiskWeightMultiplier              float64 `key:"disk_weight_multiplier" default:"1.0" help:"Free disk; negative packs"`
	IOOpsWeightMultiplier             float64 `key:"io_ops_weight_multiplier" default:"-1.0" help:"Builds and moves in progress"`
	PCIWeightMultiplier               float64 `key:"pci_weight_multiplier" default:"1.0" min:"0" help:"Keeping hosts with PCI devices for servers that need them"`
	SoftAffinityWeightMultiplier      float64 `key:"soft_affinity_weight_multiplier" default:"1.0" min:"0" help:"Members of a soft-affinity group"`
	SoftAntiAffinityWeightMultiplier  float64 `key:"soft_anti_affinity_weight_multiplier" default:"1.0" min:"0" help:"Members of a soft-anti-affinity group"`
	BuildFailureWeightMultiplier      float64 `key:"build_failure_weight_multiplier" default:"1000000.0" help:"Penalty for recent failed builds"`
	CrossCellMoveWeightMultiplier     float64 `key:"cross_cell_move_weight_multiplier" default:"1000000.0" help:"Staying in the cell on a move"`
	HypervisorVersionWeightMultiplier float64 `key:"hypervisor_version_weight_multiplier" default:"1.0" help:"Newer hypervisors"`
	NumInstancesWeightMultiplier      float64 `key:"num_instances_weight_multiplier" default:"0.0" help:"Instances on the host; positive packs"`
	ImagePropsWeightMultiplier        float64 `key:"image_props_weight_multiplier" default:"0.0" help:"Instances with the same image properties; positive packs"`
	PoolSpaceWeightMultiplier         float64 `key:"pool_space_weight_multiplier" default:"1.0" help:"Room in local pools; negative packs"`
	PackingWeightMultiplier           float64 `key:"packing_weight_multiplier" default:"1.0" help:"Usable room that is left, if PackingWeigher is listed"`

	MaxIOOpsPerHost                            int      `key:"max_io_ops_per_host" default:"8" min:"0" help:"Limit of IoOpsFilter"`
	MaxInstancesPerHost                        int      `key:"max_instances_per_host" default:"50" min:"1" help:"Limit of NumInstancesFilter"`
	IsolatedImages                             []string `key:"isolated_images" form:"word" help:"Images that run only on isolated hosts"`
	IsolatedHosts                              []string `key:"isolated_hosts" form:"word" help:"Hosts set aside for isolated images"`
	RestrictIsolatedHostsToIsolatedImages      bool     `key:"restrict_isolated_hosts_to_isolated_images" default:"true" help:"Keep other images off isolated hosts"`
	ImagePropertiesDefaultArchitecture         string   `key:"image_properties_default_architecture" help:"Architecture of images that state none"`
	AggregateImagePropertiesIsolationNamespace string   `key:"aggregate_image_properties_isolation_namespace" help:"Only aggregate metadata with this prefix isolates images"`
	AggregateImagePropertiesIsolationSeparator string   `key:"aggregate_image_properties_isolation_separator" default:"." help:"What follows that prefix"`
	ImagePropsWeightSetting                    []string `key:"image_props_weight_setting" form:"ratio" help:"property=weight pairs for ImagePropertiesWeigher"`

	// WeightMultipliers holds every multiplier by option name: the fields above,
	// metrics.weight_multiplier as "metrics_weight_multiplier", and PluginMultipliers.
	WeightMultipliers map[string]float64
	// PluginMultipliers holds the <x>_weight_multiplier keys that have no field,
	// so that a caller can report one that no weigher reads.
	PluginMultipliers map[string]float64
}

// Metrics is Nova's [metrics] section. It is about MetricsWeigher, not Prometheus.
type Metrics struct {
	WeightMultiplier    float64  `key:"weight_multiplier" default:"1.0" help:"Multiplier of MetricsWeigher"`
	WeightSetting       []string `key:"weight_setting" form:"ratio" help:"metric=ratio pairs"`
	Required            bool     `key:"required" default:"true" help:"A missing metric is an error"`
	WeightOfUnavailable float64  `key:"weight_of_unavailable" default:"-10000.0" help:"Weight of a host that lacks a metric, when metrics are not required"`
}

// Cinder is Nova's [cinder] section.
type Cinder struct {
	CrossAZAttach bool `key:"cross_az_attach" default:"true" help:"Off keeps a server in the zone of its volumes"`
}

// VolumeAffinity says how volumes are traced to hosts.
type VolumeAffinity struct {
	CacheSize      int               `key:"cache_size" default:"10000" min:"1" max:"10000000" help:"Volumes kept in the lookup cache"`
	CacheTTL       time.Duration     `key:"cache_ttl" default:"30s" min:"1ms" help:"How long a volume's location is trusted"`
	EarlyExit      bool              `key:"early_exit" default:"true" help:"Stop looking once the volume's hosts are found"`
	HostMap        map[string]string `key:"host_map" help:"Cinder service name to compute host"`
	SharedBackends []string          `key:"shared_backends" form:"word" help:"Backends that are local to no host"`
}

// Locality says how hard Berth tries to keep a workload next to its volumes.
type Locality struct {
	Mode               string  `key:"mode" default:"best-effort" oneof:"strict-local,best-effort,disabled" help:"For requests that name no mode"`
	MaxThinFillPercent float64 `key:"max_thin_fill_percent" default:"0" min:"0" max:"100" help:"A thin pool that is physically fuller takes no new volume; 0 is off"`

	OnAttach    string  `key:"on_attach" default:"report" oneof:"report,move" help:"What happens to a volume that is attached away from its server"`
	MoveBudget  int     `key:"move_budget" default:"2" min:"1" max:"1000" help:"Volumes that follow their servers at once"`
	MaxMovingGB float64 `key:"max_moving_gb" default:"500" min:"1" help:"Their size in all; a larger volume stays where it is"`

	SchedulerNames []string `key:"scheduler_names" form:"name" default:"berth-scheduler" help:"The kube-schedulers that call Berth; a repair evicts only their pods"`
}

// OnAttachMove is the value of locality.on_attach with which volumes follow their servers.
const OnAttachMove = "move"

// Server is the HTTP listener.
type Server struct {
	Listen                string        `key:"listen" flag:"listen" form:"address" default:"127.0.0.1:8780" help:"Address to serve on"`
	AdvertiseURL          string        `key:"advertise_url" form:"url" help:"Where other replicas reach this one; made from the listen address unless set"`
	AdvertiseHost         string        `key:"advertise_host" form:"word" help:"Name or IP address to put in that URL, in place of the listen address's"`
	Token                 string        `key:"token" secret:"true" help:"Token that callers must present when there is no Keystone"`
	TLSCertFile           string        `key:"tls_cert_file" help:"PEM certificate chain; turns TLS on"`
	TLSKeyFile            string        `key:"tls_key_file" help:"PEM private key"`
	MaxConcurrentRequests int           `key:"max_concurrent_requests" default:"1024" min:"1" max:"1000000" help:"Requests in progress, for each front door, before new ones get 429"`
	RequestTimeout        time.Duration `key:"request_timeout" default:"60s" min:"1ms" help:"Longest time for one request"`
	ShutdownTimeout       time.Duration `key:"shutdown_timeout" default:"30s" help:"Time for requests to finish at shutdown"`
	TokenCacheTTL         time.Duration `key:"token_cache_ttl" default:"60s" help:"How long a validated Keystone token is trusted"`
}

// Access says who may call /v1 where there is Keystone. An entry is ROLE, or ROLE@SCOPE with
// the scope system or a project's id.
type Access struct {
	Schedule []string `key:"schedule" form:"role" default:"admin,service" help:"Roles that may place servers and attach volumes"`
	Read     []string `key:"read" form:"role" default:"admin,service" help:"Roles that may look at hosts, claims, decisions and rollouts"`
	Admin    []string `key:"admin" form:"role" default:"admin,service" help:"Roles that may start and steer rollouts, export the store and delete claims"`
}

// Source says where host state comes from. At most one of the first three is set.
type Source struct {
	Inventory         string        `key:"inventory" flag:"inventory" help:"Inventory file, YAML or JSON"`
	OSCloud           string        `key:"os_cloud" flag:"os-cloud" help:"Name of a cloud in clouds.yaml"`
	Kubeconfig        string        `key:"kubeconfig" flag:"kubeconfig" help:"Kubeconfig file of a cluster, or in-cluster"`
	LonghornNamespace string        `key:"longhorn_namespace" default:"longhorn-system" help:"Where Longhorn keeps its objects"`
	OwnPod            string        `key:"own_pod" form:"pod" help:"The pod that this Berth runs in, as namespace/name"`
	TopologyLabels    []string      `key:"topology_labels" default:"topology.kubernetes.io/rack,topology.kubernetes.io/zone" help:"Node labels that say which nodes are near each other, nearest first"`
	RefreshInterval   time.Duration `key:"refresh_interval" default:"5s" min:"1ms" help:"Pause between refreshes of host state"`
	MaxAge            time.Duration `key:"max_age" default:"2m" min:"1ms" help:"Older host state makes Berth answer 503"`
	LocalityInterval  time.Duration `key:"locality_interval" default:"1m" min:"1ms" help:"Pause between readings of all servers and volumes, for the locality report"`
	Timeout           time.Duration `key:"timeout" default:"30s" min:"1ms" help:"Longest time for one call to the cloud"`
}

// Store says where durable state lives: in etcd if it has endpoints, else in DataDir.
type Store struct {
	DataDir       string   `key:"data_dir" flag:"data-dir" help:"Directory for durable state; berth under the XDG state directory unless set"`
	EtcdEndpoints []string `key:"etcd_endpoints" flag:"etcd" form:"word" help:"etcd URLs, to share state between replicas"`

	EtcdPrefix   string        `key:"etcd_prefix" default:"/berth" form:"word" help:"Start of every key; deployments that share a cluster need one each"`
	EtcdCAFile   string        `key:"etcd_ca_file" help:"PEM certificates that etcd's must chain to; the system's unless set"`
	EtcdCertFile string        `key:"etcd_cert_file" help:"PEM client certificate for etcd"`
	EtcdKeyFile  string        `key:"etcd_key_file" help:"PEM private key of that certificate"`
	EtcdUsername string        `key:"etcd_username" help:"User in etcd"`
	EtcdPassword string        `key:"etcd_password" secret:"true" help:"That user's password"`
	EtcdLeaseTTL time.Duration `key:"etcd_lease_ttl" default:"10s" min:"2s" max:"1h" help:"How long background work waits for a replica that has gone silent"`
}

// Claims governs the resources held for placements.
type Claims struct {
	TTL time.Duration `key:"ttl" default:"5m" min:"1ms" help:"On a live cloud, how long a claim waits for its instance to appear"`
}

// Decisions bounds the record of recent decisions. Dry runs get as much again.
type Decisions struct {
	Keep          int           `key:"keep" default:"100000" min:"0" max:"1000000" help:"Recent decisions kept, and as many dry runs; 0 keeps none"`
	MaxMB         int           `key:"max_mb" default:"32" min:"1" max:"2047" help:"Size of those decisions, in memory and in the store, and as much for the dry runs"`
	MaxAge        time.Duration `key:"max_age" default:"720h" min:"1s" help:"Older decisions are deleted"`
	EtcdMBPerHour int           `key:"etcd_mb_per_hour" default:"32" min:"1" max:"2047" help:"Most that all replicas write to etcd in an hour for decisions, and as much for dry runs"`
}

// BootAPI governs the Nova-compatible API.
type BootAPI struct {
	NovaURL       string        `key:"nova_url" form:"url" help:"Nova's real endpoint, when the catalog points at Berth"`
	PublicURL     string        `key:"public_url" form:"url" help:"Berth's address in links, when a proxy in front of it changes the host or path"`
	NoValidHost   string        `key:"no_valid_host" default:"refuse" oneof:"refuse,nova" help:"Answer 409 at once, or as Nova does: 202, then a server in ERROR"`
	VolumeTimeout time.Duration `key:"volume_timeout" default:"45s" min:"0s" help:"How long a boot waits for the new volumes that Berth creates; 0 leaves them all to Nova"`
}

// Rollout governs host rollouts and locality repair.
type Rollout struct {
	Hook           string        `key:"hook" secret:"true" help:"Program or webhook URL that sets up or patches one host"`
	JoinHook       string        `key:"join_hook" secret:"true" help:"Program or webhook URL that joins one host to a live storage cluster"`
	HookTimeout    time.Duration `key:"hook_timeout" default:"1h" min:"1ms" help:"Longest time for one call of a hook"`
	ResolveTimeout time.Duration `key:"resolve_timeout" default:"30m" min:"1ms" help:"How long after its hook a host may take to be reported up"`
	MoveTimeout    time.Duration `key:"move_timeout" default:"4h" min:"1ms" help:"Longest time to drain a host, to bring its servers back, or to repair one server"`
	StallTimeout   time.Duration `key:"stall_timeout" default:"10m" min:"1ms" help:"On Kubernetes, how long to wait for a pod or a copy that makes no progress"`
	PollInterval   time.Duration `key:"poll_interval" default:"2s" min:"1ms" help:"Pause between looks at the cloud while a rollout runs"`
}

// Planning governs capacity and failure headroom.
type Planning struct {
	FailureDomain string        `key:"failure_domain" default:"host" form:"word" help:"What HeadroomFilter, the gauges and a rollout's plan expect to lose: host, zone, or a key of aggregates' metadata"`
	GaugeInterval time.Duration `key:"gauge_interval" default:"5m" min:"0s" help:"How long the gauges of capacity and headroom are reused on a live cloud; 0 turns them off anywhere"`
}

// Attach governs the queues of volume attaches and detaches.
type Attach struct {
	Merge        bool          `key:"merge" default:"true" help:"Merge the operations that wait for a target; off runs them one by one"`
	QueueDepth   int           `key:"queue_depth" default:"128" min:"1" max:"10000" help:"Operations that may wait for one target before new ones get 429"`
	QueueServers bool          `key:"queue_servers" default:"true" help:"Queue the attaches and detaches of /v2.1; off passes them straight to Nova"`
	Hook         string        `key:"hook" secret:"true" help:"Program or webhook URL that connects volumes on nodes that Nova does not manage"`
	HookTimeout  time.Duration `key:"hook_timeout" default:"2m" min:"1ms" help:"Longest time for one call of the hook"`
	Concurrency  int           `key:"concurrency" default:"8" min:"1" max:"1000" help:"Calls to Cinder at a time for one node"`
	Retention    time.Duration `key:"retention" default:"24h" min:"1s" help:"How long a finished operation can be polled"`
	MaxRecords   int           `key:"max_records" default:"10000" min:"1" max:"1000000" help:"Finished operations kept; the oldest go first"`
}

// Extender governs the routes for kube-scheduler.
type Extender struct {
	ClientCAFile string   `key:"client_ca_file" help:"PEM authorities; callers of /extender then need a client certificate, not a token"`
	ClientNames  []string `key:"client_names" help:"Common names of the certificates that are admitted; any unless set"`
}

// Webhook governs the admission webhook for Kubernetes.
type Webhook struct {
	SchedulerName string `key:"scheduler_name" form:"name" help:"Scheduler to give pods whose volumes Berth follows; turns the webhook on"`
}

// Log governs the service's log.
type Log struct {
	Level  string `key:"level" default:"info" oneof:"debug,info,warn,error" help:"Least severe level that is logged"`
	Format string `key:"format" default:"text" oneof:"text,json" help:"Format of log lines"`
}
