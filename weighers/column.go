package weighers

import (
	"context"

	"github.com/berth/berth/hoststate"
)

// byColumn scores a host by one of its numbers, whatever the request. fact is
// empty for a number that every source has.
func byColumn(column hoststate.Column, fact hoststate.Fact) func(Options) (Weigher, error) {
	var scorer Scorer = columnScorer{column, fact}
	return func(Options) (Weigher, error) {
		return func(context.Context, *hoststate.Request) (Scorer, error) { return scorer, nil }, nil
	}
}

type columnScorer struct {
	column hoststate.Column
	fact   hoststate.Fact
}

func (c columnScorer) Score(h *hoststate.Host) float64 { return c.column.Of(h) }
func (c columnScorer) Column() hoststate.Column        { return c.column }
func (c columnScorer) Needs() hoststate.Fact           { return c.fact }
