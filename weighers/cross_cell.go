package weighers

import (
	"context"

	"github.com/berth/berth/hoststate"
)

// newCrossCell favours the cell that a move starts in, if the move may leave it.
func newCrossCell(Options) (Weigher, error) {
	return func(_ context.Context, req *hoststate.Request) (Scorer, error) {
		if req.Cell == "" || !req.OtherCells {
			return nil, nil
		}
		return homeCell(req.Cell), nil
	}, nil
}

type homeCell string

func (homeCell) Needs() hoststate.Fact { return hoststate.FactCells }

func (c homeCell) Score(h *hoststate.Host) float64 {
	if h.Cell == string(c) {
		return 1
	}
	return -1
}
