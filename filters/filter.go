// Package filters holds the interface of a host filter and Berth's own filters.
//
// A filter is prepared once for a request, and may do I/O then. What it returns
// judges hosts without I/O, while the host state is locked.
package filters

import (
	"context"
	"fmt"

	"github.com/berth/berth/hoststate"
)

// Definition makes a filter available under a name.
type Definition struct {
	Name string
	// Hints lists the scheduler hints that the filter reads.
	Hints []string
	// New is called at start-up and on reload if the configuration enables the filter.
	New func(Options) (Filter, error)
}

// Filter prepares a Check for a request, or returns nil if it does not apply.
// It is called concurrently. An error fails the request, unless it is a
// [*Delegated].
type Filter func(ctx context.Context, req *hoststate.Request) (Check, error)

// Check judges hosts for one request.
type Check interface {
	Passes(h *hoststate.Host) bool
	// Reason words, with the numbers, why a host does not pass. It is called
	// only when someone asks, and only operators see it.
	Reason(h *hoststate.Host) string
}

// A Check may implement any of the following as well.
type (
	// Binder is called before each pass over the hosts, with the state that the
	// pass will see. Errors are treated as a Filter's are.
	Binder interface {
		Bind(s *hoststate.Snapshot) error
	}

	// Narrower does for a whole set what Passes does for a host, faster.
	Narrower interface {
		Narrow(s *hoststate.Snapshot, set *hoststate.Set)
	}

	// Leader asks to run ahead of the chain, because it leaves few hosts.
	Leader interface {
		Leads() bool
	}

	// Measurer says how far a host that does not pass is from passing. An
	// amount of 0 means that more of the unit would not help.
	Measurer interface {
		Lacks(h *hoststate.Host) (amount float64, unit string)
	}

	// Failer is asked after each pass whether Passes met an error, which then
	// fails the request.
	Failer interface {
		Err() error
	}
)

// Delegated says that the filter applies, but needs facts that only Nova has.
// The request goes on without it, and the decision tells the caller that Nova
// must have the last word.
type Delegated struct {
	Why string
}

func (d *Delegated) Error() string { return d.Why }

// Refusal says that no host can pass, whatever its state.
type Refusal struct {
	// Cause is shown to the tenant, so it names no host or pool.
	Cause string
	// Detail is added for operators.
	Detail string
}

func (r *Refusal) Error() string {
	if r.Detail == "" {
		return r.Cause
	}
	return r.Cause + " (" + r.Detail + ")"
}

// BadRequest says that the request itself is at fault.
type BadRequest struct {
	Message string
}

func (b *BadRequest) Error() string { return b.Message }

func badRequestf(format string, args ...any) error {
	return &BadRequest{Message: fmt.Sprintf(format, args...)}
}

// Options are the settings that filters read, with Nova's meanings.
type Options struct {
	MaxIOOpsPerHost         int
	MaxInstancesPerHost     int
	IsolatedImages          []string
	IsolatedHosts           []string
	RestrictIsolatedHosts   bool
	DefaultArchitecture     string
	ImageIsolationNamespace string
	ImageIsolationSeparator string
	MetricsWeightSetting    []string
	TenantAggregateRequired bool
	VolumeAffinityEarlyExit bool
	MaxThinFillPercent      float64
	// EnforceDefaultZone gives AvailabilityZoneFilter the meaning that it had while Nova had it.
	EnforceDefaultZone bool
	// PackNUMACells fills a host's fullest NUMA cell first.
	PackNUMACells bool
	// FailureDomain is the kind, as for [hoststate.Host.FailureDomains], for whose loss HeadroomFilter keeps room.
	FailureDomain string
	// Plugin holds the plugin_options section, for filters from other modules.
	Plugin map[string]string
}
