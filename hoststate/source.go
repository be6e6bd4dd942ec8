package hoststate

import (
	"context"
	"errors"
	"time"
)

// Fact names something about hosts that not every source can learn.
type Fact string

// The facts that a [Cloud] may lack.
const (
	FactHostIP             Fact = "host_ip"
	FactHypervisor         Fact = "hypervisor_type and hypervisor_version"
	FactCPUInfo            Fact = "cpu_info"
	FactSupportedInstances Fact = "supported_instances"
	FactIOOps              Fact = "num_io_ops"
	FactFailedBuilds       Fact = "failed_builds"
	FactMetrics            Fact = "metrics"
	FactImageProperties    Fact = "image_properties"
	FactTopology           Fact = "NUMA topology and PCI devices"
	FactCells              Fact = "cells"
	// FactStats is the rest of what a compute node tells only Nova.
	FactStats Fact = "stats"
)

// Cloud is everything that a source knows at one moment. A source must not
// change a Cloud, or anything that it points to, after publishing it.
type Cloud struct {
	Hosts      []Host
	Aggregates []Aggregate
	Groups     []Group
	Pools      []Pool

	// Live says that the cloud reports by itself what is placed on it, so that
	// claims settle or expire. Otherwise a claim lasts until it is deleted.
	Live bool
	// DataFollows says that the storage copies a volume to its user's host.
	DataFollows bool
	// ObservedAt is when the source began to read, by this process's clock.
	ObservedAt time.Time
	// Unknown lists the facts that the source cannot learn for any host.
	Unknown []Fact
	// Gone lists pending instances that will never appear: failed or deleted.
	Gone []string
}

// Change is a small step from one state of a cloud to the next. Applying it
// costs the same in a cloud of any size.
type Change struct {
	// Hosts are added, or replace the hosts of their names along with their
	// pools. They keep their aggregates.
	Hosts   []HostUpdate
	Removed []string
	// Gone is as in [Cloud].
	Gone []string
	// ObservedAt, if set, says that the whole state was current at that time.
	ObservedAt time.Time
}

// HostUpdate is the new state of a host and of all the pools local to it.
type HostUpdate struct {
	Host  Host
	Pools []Pool
	// KeepPools leaves the host the pools that it has, for a source that cannot tell which are local.
	KeepPools bool
}

// Pending is a claim whose instance the cloud has not shown yet.
type Pending struct {
	InstanceID string
	Hosts      []string
	// Accepted says that the cloud has acknowledged this id, so that not
	// finding it there means that the instance is gone.
	Accepted bool
	Since    time.Time
}

// Sink receives what a source learns. It is safe for concurrent use.
type Sink interface {
	Replace(cloud *Cloud)
	Update(change Change)
	// Pending tells a source which instances to look out for.
	Pending() []Pending
}

// Source supplies host state.
type Source interface {
	// Run publishes to sink, starting with a Replace. It returns nil when ctx
	// ends or there will be nothing more to publish. It rides out an outage of
	// the cloud; an error means that trying again cannot help.
	Run(ctx context.Context, sink Sink) error
}

// ErrNotFound is wrapped by a [Catalog] when a thing does not exist. Any other
// error means that the catalog could not tell.
var ErrNotFound = errors.New("not found")

// Catalog looks up what a request names. Callers do not change the results.
type Catalog interface {
	Volume(ctx context.Context, id string) (*Volume, error)
	// VolumeType takes a name or an id. For "" it returns the default type, or
	// nil if there is none.
	VolumeType(ctx context.Context, name string) (*VolumeType, error)
	// Group is asked only for a group that the last Cloud did not list.
	Group(ctx context.Context, id string) (*Group, error)
	Flavor(ctx context.Context, id string) (*Flavor, error)
	Image(ctx context.Context, id string) (*Image, error)
}
