// Package allocation works out what nova-scheduler would ask of Placement for a request, and
// answers it from the provider trees in a snapshot.
package allocation

import (
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
)

// Options are Nova's own.
type Options struct {
	// IsolatedAggregates is enable_isolated_aggregate_filtering, ImageTypeSupport is
	// query_placement_for_image_type_support, and ImageMetadata is image_metadata_prefilter.
	IsolatedAggregates, ImageTypeSupport, ImageMetadata bool
	// PCPUFallback is the opposite of disable_fallback_pcpu_query.
	PCPUFallback bool
}

// Spec is the part of Nova's RequestSpec that bears on Placement.
type Spec struct {
	Request                     *hoststate.Request
	Groups                      []hoststate.RequestGroup
	RootRequired, RootForbidden []string
	SameSubtree                 [][]string
	// MemberOf lists sets of aggregates. The host is in one of each set.
	MemberOf            [][]string
	ForbiddenAggregates []string
}

// Request is what one instance asks of Placement. It serves one call, on one goroutine at a time.
type Request struct {
	// queries has one query, and then the one for VCPU in place of PCPU, if there is one.
	queries                     []*query
	rootRequired, rootForbidden []string
	rootIfReported              []reportedTrait
	// isolated holds the traits that open an isolated aggregate. It is nil if none is isolated.
	isolated map[string]bool
	// novaAggregates holds those of the request's aggregates whose hosts the snapshot knows.
	novaAggregates map[string]bool

	offers     map[string][]hoststate.Allocation
	offeredAll bool
	// sharedWith holds the inexact hosts that have sharing providers, by root.
	sharedWith map[string]bool
	scratch    search
}

// New translates a request. An error means that no host can take it: Nova or Placement would refuse it.
func New(spec Spec, options Options) (*Request, error) {
	q, err := newQuery(spec, true)
	if err != nil {
		return nil, err
	}
	r := &Request{queries: []*query{q}}
	if options.PCPUFallback && cpuPolicy(spec.Request) == "dedicated" {
		fallback, err := newQuery(spec, false)
		if err != nil {
			return nil, err
		}
		r.queries = append(r.queries, fallback)
	}
	if options.IsolatedAggregates {
		r.isolated = q.bySuffix.requiredTraits(spec.Request)
	}
	r.rootRequired = sortedSet(slices.Concat(spec.RootRequired, rootTraits(spec.Request, options)))
	r.rootForbidden = sortedSet(append(slices.Clone(spec.RootForbidden), hoststate.TraitDisabled))
	r.rootIfReported = tpmTraits(spec.Request)
	if err := checkTraits(r.rootRequired, r.rootForbidden); err != nil {
		return nil, err
	}
	return r, nil
}

// Resources returns the sum over the request's groups, by class. A candidate from the
// fallback query has VCPU where this has PCPU.
func (r *Request) Resources() map[string]int64 { return maps.Clone(r.queries[0].total) }

// Largest returns the most that one group takes of each class.
func (r *Request) Largest() map[string]int64 {
	largest := map[string]int64{}
	for _, g := range r.queries[0].groups {
		for class, amount := range g.Resources {
			largest[class] = max(largest[class], amount)
		}
	}
	return largest
}

// Bind learns which of the request's aggregates are Nova's. Without it, a host that is
// outside one of them is not [Request.Exact].
func (r *Request) Bind(s *hoststate.Snapshot) error {
	if !r.queries[0].hasAggregates {
		return nil
	}
	r.novaAggregates = map[string]bool{}
	for _, aggregate := range s.Aggregates() {
		r.novaAggregates[aggregate.ID] = true
	}
	return nil
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
