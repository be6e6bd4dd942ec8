package decide

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// StageCells keeps the hosts of the cells that the instance may be in.
const StageCells = "Cells"

// keepCells holds a move to its cell, even a disabled one, and anything else to the enabled cells.
// Only a final answer can name one node of a service that has several.
func (p *pass) keepCells() {
	home := p.req.Cell
	if p.req.OtherCells {
		home = ""
	} else if from := p.snapshot.ReportedOn(p.req.InstanceID); p.req.Move && p.ask.Final == nil && len(from) > 0 {
		home = p.snapshot.At(from[0]).Cell
	}
	final := p.ask.Final != nil
	why := func(h *hoststate.Host) string {
		switch {
		case home != "" && h.Cell != home:
			return "is in another cell"
		case home == "" && h.CellDisabled:
			return "is in a disabled cell"
		case h.Service != "" && !final:
			return "is one node of several, which only Nova's own scheduling call can name"
		}
		return ""
	}
	p.stage(StageCells, func(set *hoststate.Set) {
		p.snapshot.Keep(set, func(h *hoststate.Host) bool { return why(h) == "" })
	}, why)
}

// judgesCells is false where Nova has offered the hosts, and for a rebuild, which stays where it is.
func (p *pass) judgesCells() bool {
	return p.snapshot.HasCells() && !p.behindShim() && (p.ask.Final == nil || p.ask.Final.Allocation != nil)
}

// withinCell gives the first host alternates from its own cell, as a cell retries a build by itself.
func (p *pass) withinCell(hosts []ranked) []ranked {
	cell := p.snapshot.At(hosts[0].index).Cell
	foreign := func(host ranked) bool { return p.snapshot.At(host.index).Cell != cell }
	if !slices.ContainsFunc(hosts, foreign) {
		return hosts
	}
	if len(p.indexes) < p.remaining() {
		p.indexes, p.weights = p.left.AppendTo(p.indexes[:0]), p.weights[:0]
		p.addUp()
	}
	others := slices.DeleteFunc(p.best(len(p.indexes)), func(host ranked) bool {
		return foreign(host) || host.index == hosts[0].index
	})
	return append(hosts[:1], others[:min(len(others), len(hosts)-1)]...)
}
