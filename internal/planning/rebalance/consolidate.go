package rebalance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/support/texts"
)

// consolidate empties whole hosts. It takes no server off a host that it cannot empty.
type consolidate struct {
	*search
	// candidates are the hosts that it would like to empty.
	candidates []*hoststate.Host
}

func (c *consolidate) makeMoves() {
	named := len(c.req.Hosts) > 0
	for _, name := range texts.Set(c.req.Hosts) {
		c.candidates, c.closed[name] = append(c.candidates, c.cloud.Host(name)), true
	}
	for _, h := range slices.Concat(c.zones...) {
		if !named && inUse(h) {
			c.candidates = append(c.candidates, h)
		} else if !named { // Filling it would gain nothing.
			c.closed[h.Name] = true
		}
	}
	costs := map[*hoststate.Host]float64{}
	for _, h := range c.candidates {
		costs[h] = costOf(c.ServersOn(h.Name))
	}
	slices.SortStableFunc(c.candidates, func(a, b *hoststate.Host) int { return cmp.Compare(costs[a], costs[b]) })
	if named {
		c.empty(c.candidates)
		return
	}
	smallestFirst := slices.SortedStableFunc(slices.Values(c.candidates), func(a, b *hoststate.Host) int {
		return cmp.Compare(a.MemoryMB.Capacity(), b.MemoryMB.Capacity())
	})
	// A host that is given a server is not emptied any more, so no one order and choice of targets is always best.
	best := c.attempt(c.candidates, false, emptying{})
	if best.hosts > 0 {
		best = c.attempt(c.candidates, true, best)
	}
	if !slices.Equal(smallestFirst, c.candidates) {
		best = c.attempt(smallestFirst, true, best)
	}
	// What was found in time counts, even if the time is up now.
	c.ctx = context.WithoutCancel(c.ctx)
	c.replay(best.moves)
}

// emptying is moves that empty some hosts.
type emptying struct {
	answer
	hosts int
}

// attempt empties hosts in an order, takes that back, and returns the better of it and another attempt.
// With toLast, servers go to the hosts that are last in that order, and else to the fullest.
func (c *consolidate) attempt(order []*hoststate.Host, toLast bool, other emptying) emptying {
	start, closed := c.mark(), maps.Clone(c.closed)
	if toLast {
		c.emptyingOrder = make(map[string]int, len(order))
		for i, h := range order {
			c.emptyingOrder[h.Name] = i
		}
	}
	hosts := c.empty(order)
	found := emptying{newAnswer("", c.rewind(start)), hosts}
	c.closed, c.emptyingOrder = closed, nil
	if found.hosts > other.hosts || found.hosts == other.hosts && found.cost < other.cost-rounding {
		return found
	}
	return other
}

// empty returns how many of the hosts it has emptied.
func (c *consolidate) empty(order []*hoststate.Host) (emptied int) {
	for _, h := range order {
		servers := c.serversOn(h.Name)
		if c.ended() || c.obstacle(h) != "" {
			continue
		} else if len(c.moves)+len(servers) > *c.req.MaxMoves {
			c.hitMaxMoves = true
			continue
		}
		reopen := c.closing(h.Name)
		if c.moveAway(servers, false) || len(c.req.Hosts) > 0 && c.moveAway(servers, true) {
			emptied++
		} else {
			reopen()
		}
	}
	return emptied
}

// obstacle says what stays on a host whatever room there is, or is empty.
func (c *consolidate) obstacle(h *hoststate.Host) string {
	if c.hasUnknownUse(h) {
		return "it has servers whose size is not known"
	}
	for _, server := range c.serversOn(h.Name) {
		if why := c.whyStays(server); why != "" {
			return fmt.Sprintf("%s cannot move: %s", server.Ref, why)
		}
	}
	return ""
}

func (c *consolidate) shortfall() string {
	left := slices.DeleteFunc(slices.Clone(c.candidates), func(h *hoststate.Host) bool { return !inUse(h) })
	if len(left) == 0 || len(c.req.Hosts) == 0 && (len(left) < len(c.candidates) || len(left) == 1) {
		return ""
	}
	reasons := make([]string, len(left))
	for i, h := range left[:min(len(left), maxReasons)] {
		reasons[i] = h.Name + " is not emptied, as " + c.whyInUse(h)
	}
	return firstReasons(reasons)
}

func (c *consolidate) whyInUse(h *hoststate.Host) string {
	if why := c.obstacle(h); why != "" {
		return why
	}
	servers := c.serversOn(h.Name)
	if at := slices.IndexFunc(servers, func(server *planning.Server) bool { return !c.hasTarget(server) }); at >= 0 {
		return "no other host takes " + servers[at].Ref.String()
	}
	return "no way was found to move all its servers"
}
