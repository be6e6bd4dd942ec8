package rebalance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
)

// rounding is a difference in load that counts as none.
const rounding = 1e-9

// spread takes one server at a time off the host that is furthest above the emptiest of its zone.
type spread struct{ *search }

func (s spread) tolerance() float64 { return *s.req.TolerancePercent/100 + rounding }

// excess is a host that is fuller than the emptiest of its zone by more than the tolerance.
type excess struct {
	host, emptiest *hoststate.Host
	gap            float64
}

func (s spread) excesses() (all []excess) {
	for _, zone := range s.zones {
		emptiest := zone.emptiest()
		least := load(emptiest, nil, 0)
		for _, h := range zone {
			if gap := load(h, nil, 0) - least; gap > s.tolerance() {
				all = append(all, excess{h, emptiest, gap})
			}
		}
	}
	return all
}

func byGap(a, b excess) int { return cmp.Compare(a.gap, b.gap) }

func (s spread) makeMoves() {
	// A host that can give no server is looked at again only when all others have had their turn.
	exhausted, movesThen := map[*hoststate.Host]bool{}, 0
	for !s.ended() && !s.hitMaxMoves {
		over := slices.DeleteFunc(s.excesses(), func(e excess) bool { return exhausted[e.host] })
		if len(over) == 0 && len(s.moves) == movesThen {
			return
		} else if len(over) == 0 {
			exhausted, movesThen = map[*hoststate.Host]bool{}, len(s.moves)
		}
		slices.SortStableFunc(over, func(a, b excess) int { return byGap(b, a) })
		for _, e := range over {
			if exhausted[e.host] = !s.relieve(e.host); !exhausted[e.host] || s.hitMaxMoves {
				break
			}
		}
	}
}

// narrows reports whether a move would leave both hosts less full than the first is now.
func narrows(server *planning.Server, from, to *hoststate.Host) bool {
	return max(load(to, server, 1), load(from, server, -1)) < load(from, nil, 0)-rounding
}

// relieve makes the move off a host that evens out the most for its cost, and reports whether there is one.
func (s spread) relieve(from *hoststate.Host) bool {
	var best move
	var bestValue float64
	full := load(from, nil, 0)
	for _, server := range s.serversOn(from.Name) {
		penalty, relieved := s.softPenalty(server), load(from, server, -1)
		for to := range s.targets(server) {
			empty := load(to, nil, 0)
			if full-empty <= s.tolerance() || !narrows(server, from, to) || penalty(to.Name) > penalty(from.Name) {
				continue
			}
			// Squares make a move worth more the further apart its hosts are.
			// Weighing them by size makes equal shares the best.
			filled := load(to, server, 1)
			gain := float64(from.MemoryMB.Capacity())*(full*full-relieved*relieved) -
				float64(to.MemoryMB.Capacity())*(filled*filled-empty*empty)
			if value := gain / cost(server); best.server == nil || value > bestValue {
				best, bestValue = move{server: server, to: to.Name}, value
			}
		}
	}
	return best.server != nil && s.move(best.server, best.to)
}

// shortfall lets a host pass whose servers are each too large to narrow its gap.
func (s spread) shortfall() string {
	over := slices.DeleteFunc(s.excesses(), func(e excess) bool {
		return !s.hasUnknownUse(e.host) &&
			!slices.ContainsFunc(s.serversOn(e.host.Name), func(server *planning.Server) bool {
				return narrows(server, e.host, e.emptiest)
			})
	})
	if len(over) == 0 {
		return ""
	}
	worst := slices.MaxFunc(over, byGap)
	return fmt.Sprintf("the load stays more than %g points above the emptiest of the zone on %d of the hosts, "+
		"such as %s at %g%%, with %s at %g%%",
		*s.req.TolerancePercent, len(over), worst.host.Name, percent(load(worst.host, nil, 0)),
		worst.emptiest.Name, percent(load(worst.emptiest, nil, 0)))
}
