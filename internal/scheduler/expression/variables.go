package expression

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/berth/berth/hoststate"
)

type (
	host    = hoststate.Host
	request = hoststate.Request
)

// variable is a name that expressions may use. Either ofHost or ofRequest is set.
type variable struct {
	kind      *cel.Type
	ofHost    func(*host) any
	ofRequest func(*request) any
	// facet is set if the value is the same for all hosts that share the facet.
	facet *hoststate.Facet
	fact  hoststate.Fact
}

func ofHost[T any](read func(*host) T) variable {
	return variable{kind: typeOf[T](), ofHost: func(h *host) any { return read(h) }}
}

func ofRequest[T any](read func(*request) T) variable {
	return variable{kind: typeOf[T](), ofRequest: func(r *request) any { return read(r) }}
}

func (v variable) in(facet hoststate.Facet) variable {
	v.facet = &facet
	return v
}

func (v variable) needing(fact hoststate.Fact) variable {
	v.fact = fact
	return v
}

func typeOf[T any]() *cel.Type {
	switch zero := any(*new(T)).(type) {
	case ref.Val:
		return zero.Type().(*types.Type)
	case []string:
		return cel.ListType(cel.StringType)
	case map[string]string:
		return cel.MapType(cel.StringType, cel.StringType)
	case map[string]float64:
		return cel.MapType(cel.StringType, cel.DoubleType)
	case map[string][]string:
		return cel.MapType(cel.StringType, cel.ListType(cel.StringType))
	}
	return cel.MapType(cel.StringType, cel.DynType)
}

type (
	text    = types.String
	integer = types.Int
	boolean = types.Bool
)

const hintsVariable = "request.hints"

var variables = map[string]variable{
	"host.name":       ofHost(func(h *host) text { return text(h.Name) }),
	"host.ip":         ofHost(func(h *host) text { return text(h.HostIP) }).needing(hoststate.FactHostIP),
	"host.enabled":    ofHost(func(h *host) boolean { return boolean(h.Enabled) }).in(hoststate.FacetStatus),
	"host.up":         ofHost(func(h *host) boolean { return boolean(h.Up) }).in(hoststate.FacetStatus),
	"host.traits":     ofHost(func(h *host) []string { return h.Traits }).in(hoststate.FacetTraits),
	"host.zone":       ofHost(func(h *host) text { return text(h.Zones[0]) }).in(hoststate.FacetAggregates),
	"host.aggregates": ofHost(aggregateNames).in(hoststate.FacetAggregates),
	"host.metadata":   ofHost(func(h *host) map[string][]string { return h.Metadata }).in(hoststate.FacetAggregates),

	"host.total_vcpus":     ofHost(func(h *host) integer { return integer(h.VCPUs.Total) }),
	"host.total_memory_mb": ofHost(func(h *host) integer { return integer(h.MemoryMB.Total) }),
	"host.total_disk_gb":   ofHost(func(h *host) integer { return integer(h.DiskGB.Total) }),
	"host.free_vcpus":      ofHost(func(h *host) integer { return integer(h.VCPUs.Free()) }),
	"host.free_memory_mb":  ofHost(func(h *host) integer { return integer(h.MemoryMB.Free()) }),
	"host.free_disk_gb":    ofHost(func(h *host) integer { return integer(h.DiskGB.Free()) }),
	"host.num_instances":   ofHost(func(h *host) integer { return integer(len(h.Instances)) }),
	"host.num_io_ops":      ofHost(func(h *host) integer { return integer(h.NumIOOps) }).needing(hoststate.FactIOOps),
	"host.failed_builds": ofHost(func(h *host) integer { return integer(h.FailedBuilds) }).
		needing(hoststate.FactFailedBuilds),
	"host.metrics": ofHost(func(h *host) map[string]float64 { return h.Metrics }).needing(hoststate.FactMetrics),

	"host.hypervisor_type": ofHost(func(h *host) text { return text(h.HypervisorType) }).
		in(hoststate.FacetHypervisor).needing(hoststate.FactHypervisor),
	"host.hypervisor_version": ofHost(func(h *host) integer { return integer(h.HypervisorVersion) }).
		in(hoststate.FacetHypervisor).needing(hoststate.FactHypervisor),
	"host.cpu_info": ofHost(func(h *host) map[string]any { return h.CPUInfo }).
		in(hoststate.FacetHypervisor).needing(hoststate.FactCPUInfo),

	"request.flavor":           ofRequest(func(r *request) text { return text(r.Flavor.Name) }),
	"request.vcpus":            ofRequest(func(r *request) integer { return integer(r.Flavor.VCPUs) }),
	"request.memory_mb":        ofRequest(func(r *request) integer { return integer(r.Flavor.MemoryMB) }),
	"request.disk_gb":          ofRequest(func(r *request) integer { return integer(r.Resources[hoststate.ClassDiskGB]) }),
	"request.extra_specs":      ofRequest(func(r *request) map[string]string { return r.Flavor.ExtraSpecs }),
	"request.image_id":         ofRequest(func(r *request) text { return text(r.Image.ID) }),
	"request.image_properties": ofRequest(func(r *request) map[string]string { return r.Image.Properties }),
	"request.project_id":       ofRequest(func(r *request) text { return text(r.ProjectID) }),
	"request.zone":             ofRequest(func(r *request) text { return text(r.AvailabilityZone) }),
	hintsVariable:              ofRequest(func(r *request) map[string][]string { return r.Hints }),
	"request.num_volumes":      ofRequest(func(r *request) integer { return integer(len(r.Volumes)) }),
	"request.boot_from_volume": ofRequest(func(r *request) boolean { return boolean(r.BootFromVolume) }),
	"request.move":             ofRequest(func(r *request) boolean { return boolean(r.Move) }),
}

func aggregateNames(h *host) []string {
	names := make([]string, len(h.Aggregates))
	for i, aggregate := range h.Aggregates {
		names[i] = aggregate.Name
	}
	return names
}
