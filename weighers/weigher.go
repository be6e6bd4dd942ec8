// Package weighers holds the interface of a host weigher and Berth's own weighers.
//
// A weigher only gives each host a raw score. The scheduler scales the scores
// of the hosts that passed to 0..1, multiplies and sums them, as Nova does.
package weighers

import (
	"context"

	"github.com/berth/berth/hoststate"
)

// Definition makes a weigher available under a name.
type Definition struct {
	Name string
	// Hints lists the scheduler hints that the weigher reads.
	Hints []string
	// Multiplier names the option, and the aggregate metadata key that
	// overrides it, such as "ram_weight_multiplier". Unset, it is 1.
	Multiplier string
	// Penalty reverses the multiplier, so that a high score counts against a host.
	Penalty bool
	// FromZero scales from 0 instead of from the lowest score, and counts a
	// negative score as 0.
	FromZero bool
	// OptIn keeps the weigher out of all_weighers.
	OptIn bool
	// New is called at start-up and on reload if the configuration enables the weigher.
	New func(Options) (Weigher, error)
}

// Weigher prepares a Scorer for a request, or returns nil if it does not
// apply. It is called concurrently and may do I/O. An error fails the request.
type Weigher func(ctx context.Context, req *hoststate.Request) (Scorer, error)

// Scorer scores hosts for one request, without I/O. NaN ranks a host last,
// whatever the multiplier's sign. Like a filter's check, a Scorer may also
// have the methods Bind(*hoststate.Snapshot) error and Err() error.
type Scorer interface {
	Score(h *hoststate.Host) float64
}

// ScoreFunc makes a function a Scorer.
type ScoreFunc func(h *hoststate.Host) float64

// Score calls f.
func (f ScoreFunc) Score(h *hoststate.Host) float64 { return f(h) }

// A Scorer may implement any of the following as well.
type (
	// ColumnScorer says that the scores are a column of the snapshot.
	ColumnScorer interface {
		Column() hoststate.Column
	}

	// SparseScorer lists the scores that are not 0, by Host.Index.
	SparseScorer interface {
		Scores() map[int]float64
	}

	// LoadScorer says whether hosts of equal load, as Snapshot.Loads has it, get equal
	// scores for this request. If so, only one of them is asked about.
	LoadScorer interface {
		ByLoad() bool
	}
	// FactScorer names a fact without which its scores would be made up. Where
	// the source lacks the fact, the weigher is left out.
	FactScorer interface {
		Needs() hoststate.Fact
	}
)

// Options are the settings that weighers read, with Nova's meanings.
type Options struct {
	MetricsWeightSetting       []string
	MetricsRequired            bool
	MetricsWeightOfUnavailable float64
	ImagePropsWeightSetting    []string
	MaxThinFillPercent         float64
	// Multipliers holds the configured multipliers by option name.
	Multipliers map[string]float64
	// Plugin holds the plugin_options section, for weighers from other modules.
	Plugin map[string]string
}
