package config

import "time"

// The values of nova_rpc.mode.
const (
	RPCOff    = "off"
	RPCShadow = "shadow"
	RPCServe  = "serve"
)

// ReadsCells reports whether a live OpenStack's host state comes from Nova's databases too.
func (c *Config) ReadsCells() bool { return c.NovaRPC.Mode != RPCOff || c.NovaRPC.APIDatabase != "" }

// NovaRPC says whether Berth answers the calls that Nova makes to nova-scheduler.
type NovaRPC struct {
	Mode          string            `key:"mode" default:"off" oneof:"off,shadow,serve" help:"serve answers in place of nova-scheduler; shadow only compares with it"`
	APIDatabase   string            `key:"api_database" secret:"true" help:"Read-only address of Nova's API database; api_database.connection unless set"`
	CellDatabases map[string]string `key:"cell_databases" secret:"true" addresses:"true" help:"Cell name or UUID to a read-only address of its database"`
	Concurrency   int               `key:"concurrency" default:"64" min:"1" max:"10000" help:"Calls in progress at a time"`
}

// Rabbit is oslo.messaging's [oslo_messaging_rabbit] section.
type Rabbit struct {
	SSL               bool   `key:"ssl" was:"rabbit_use_ssl" default:"false" help:"Connect over TLS"`
	CAFile            string `key:"ssl_ca_file" was:"kombu_ssl_ca_certs" help:"PEM authorities; without them the broker is not verified"`
	CertFile          string `key:"ssl_cert_file" was:"kombu_ssl_certfile" help:"PEM client certificate"`
	KeyFile           string `key:"ssl_key_file" was:"kombu_ssl_keyfile" help:"PEM private key of that certificate"`
	VerifyHostname    bool   `key:"ssl_enforce_hostname_verification" default:"true" help:"The broker's certificate must bear its name"`
	TLSMinimumVersion string `key:"tls_minimum_version" oneof:"1.2,1.3" help:"Lowest TLS version; 1.2 unless set"`
	TLSMaximumVersion string `key:"tls_maximum_version" oneof:"1.2,1.3" help:"Highest TLS version"`
	LoginMethod       string `key:"rabbit_login_method" was:"DEFAULT.rabbit_login_method" default:"amqplain" oneof:"plain,amqplain,external" help:"How to log in"`

	HeartbeatTimeout time.Duration `key:"heartbeat_timeout_threshold" default:"60s" help:"Silence after which a connection counts as dead; 0 leaves it to the broker"`
	ReconnectDelay   time.Duration `key:"kombu_reconnect_delay" was:"DEFAULT.kombu_reconnect_delay" default:"1s" help:"Pause after a connection is lost"`
	FailoverStrategy string        `key:"kombu_failover_strategy" default:"round-robin" oneof:"round-robin,shuffle" help:"Order in which brokers are tried"`
	RetryInterval    time.Duration `key:"rabbit_retry_interval" default:"1s" help:"Pause after every broker has failed"`
	RetryBackoff     time.Duration `key:"rabbit_retry_backoff" was:"DEFAULT.rabbit_retry_backoff" default:"2s" help:"Added to that pause each time"`
	RetryIntervalMax time.Duration `key:"rabbit_interval_max" default:"30s" help:"Longest such pause"`
	ReplyTimeout     time.Duration `key:"kombu_missing_consumer_retry_timeout" was:"kombu_reconnect_timeout" default:"60s" help:"How long a reply waits for its caller's queue to return"`

	DurableQueues         bool          `key:"amqp_durable_queues" was:"DEFAULT.amqp_durable_queues" default:"false" help:"Queues and the exchange outlive a restart of the broker"`
	AutoDelete            bool          `key:"amqp_auto_delete" was:"DEFAULT.amqp_auto_delete" default:"false" help:"Queues and the exchange go with their last user"`
	HAQueues              bool          `key:"rabbit_ha_queues" was:"DEFAULT.rabbit_ha_queues" default:"false" help:"Declare queues with x-ha-policy"`
	QuorumQueue           bool          `key:"rabbit_quorum_queue" default:"false" help:"The topic's queues are quorum queues"`
	TransientQuorumQueue  bool          `key:"rabbit_transient_quorum_queue" default:"false" help:"So are fanout queues"`
	QuorumDeliveryLimit   int           `key:"rabbit_quorum_delivery_limit" default:"0" help:"x-delivery-limit of quorum queues, unless 0"`
	QuorumMaxMemoryLength int64         `key:"rabbit_quorum_max_memory_length" was:"rabbit_quroum_max_memory_length" default:"0" help:"Their x-max-in-memory-length, unless 0"`
	QuorumMaxMemoryBytes  int64         `key:"rabbit_quorum_max_memory_bytes" was:"rabbit_quroum_max_memory_bytes" default:"0" help:"Their x-max-in-memory-bytes, unless 0"`
	TransientQueuesTTL    time.Duration `key:"rabbit_transient_queues_ttl" default:"1800s" help:"Life of an unused fanout queue, or of a stream's messages; 0 is for ever"`
	StreamFanout          bool          `key:"rabbit_stream_fanout" default:"false" help:"The fanout is one stream"`
	PrefetchCount         int           `key:"rabbit_qos_prefetch_count" default:"0" help:"Fanout messages taken ahead; 0 means 256"`
	CancelOnFailover      bool          `key:"enable_cancel_on_failover" default:"false" help:"Consume with x-cancel-on-ha-failover"`
	UseQueueManager       bool          `key:"use_queue_manager" default:"false" help:"The fanout queue keeps its name over restarts"`
	Hostname              string        `key:"hostname" help:"Part of that name; the machine's name unless set"`
}

// Database is Nova's [database] or [api_database] section.
type Database struct {
	Connection string `key:"connection" secret:"true" help:"Address of the database"`
}

// PCI is Nova's [pci] section.
type PCI struct {
	Alias []string `key:"alias" was:"DEFAULT.pci_alias" multi:"true" whole:"true" help:"Devices that flavors ask for by name, a JSON text each"`
}

// Compute is Nova's [compute] section.
type Compute struct {
	PackingHostNUMACellsAllocationStrategy bool `key:"packing_host_numa_cells_allocation_strategy" default:"false" help:"Fill one NUMA node before the next"`
}

// Workarounds is Nova's [workarounds] section.
type Workarounds struct {
	DisableFallbackPCPUQuery bool `key:"disable_fallback_pcpu_query" default:"false" help:"Keep pinned servers off hosts that report only VCPU"`
}
