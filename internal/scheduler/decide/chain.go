package decide

import (
	"slices"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/allocation"
	"github.com/berth/berth/internal/match/topology"
	"github.com/berth/berth/weighers"
)

// The links of a chain that stand for two of Nova's pre-filters. They delegate, unless the request is final.
const (
	ImageMetadataPrefilter = "image_metadata_prefilter"
	RoutedNetworks         = "query_placement_for_routed_network_aggregates"
)

// Chain is a placement policy. It must not change once a Scheduler has it.
type Chain struct {
	// Filters run in this order, except that a filters.Leader goes first.
	Filters  []ChainFilter
	Weighers []ChainWeigher

	// NovasList says that Filters follows Nova's own list, which cannot name Berth's storage filters.
	// They were then not left out on purpose, and a volume hint brings them in.
	NovasList bool

	// SkipExplanations spares a simulation what only people read: Decision.Rejections, and the
	// Filters and Weights of a request that was placed.
	SkipExplanations bool

	// LeftToNova tells operators what the configuration asks for and Nova applies.
	LeftToNova []Delegation

	// Topology and Allocation are Nova's options for NUMA and PCI, and for what Placement is asked.
	Topology   topology.Options
	Allocation allocation.Options
	// ReadsCells says that the operator has given Berth all of Nova's facts, so every front door applies Allocation.
	ReadsCells bool

	// HostSubsetSize, ShuffleBest and MaxAttempts are Nova's options; 0 means 1.
	HostSubsetSize int
	ShuffleBest    bool
	MaxAttempts    int

	// Locality is the mode of volumes for which nothing else names one; empty
	// means best-effort.
	Locality           hoststate.Locality
	MaxThinFillPercent float64
	// FailureDomain is the kind whose loss the operator plans for, as for [hoststate.Host.FailureDomains].
	FailureDomain string
}

// ChainFilter is an enabled filter.
type ChainFilter struct {
	Name    string
	Hints   []string
	Prepare filters.Filter
}

// ChainWeigher is an enabled weigher.
type ChainWeigher struct {
	Definition weighers.Definition
	Prepare    weighers.Weigher
	// Multiplier is the configured value, before Definition.Penalty and any
	// aggregate's override.
	Multiplier float64
}

// HasFilter reports whether the filter is enabled.
func (c *Chain) HasFilter(name string) bool {
	return slices.ContainsFunc(c.Filters, func(f ChainFilter) bool { return f.Name == name })
}

// TakesVolumeHints reports whether a boot may have same_host_volume_id.
func (c *Chain) TakesVolumeHints() bool { return c.NovasList || c.HasFilter(filters.VolumeAffinity) }

func (c *Chain) hasWeigher(name string) bool {
	return slices.ContainsFunc(c.Weighers, func(w ChainWeigher) bool { return w.Definition.Name == name })
}

// readsHint reports whether the scheduler itself or an enabled plugin reads a hint.
func (c *Chain) readsHint(key string) bool {
	switch key {
	case hoststate.HintGroup, hoststate.HintVolume, hoststate.HintLocality, HintClaim:
		return true
	}
	return slices.ContainsFunc(c.Filters, func(f ChainFilter) bool { return slices.Contains(f.Hints, key) }) ||
		slices.ContainsFunc(c.Weighers, func(w ChainWeigher) bool { return slices.Contains(w.Definition.Hints, key) })
}
