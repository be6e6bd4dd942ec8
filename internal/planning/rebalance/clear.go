package rebalance

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
)

// Limits on one search for room.
const (
	// maxSets is how many sets of one host's servers are added up, and maxTrials how many of those are tried.
	maxSets, maxTrials = 20_000, 64
	// hostsAfterFirst is how many more hosts are looked at for a cheaper answer, once there is one.
	hostsAfterFirst = 200
	// indirectHosts is how many hosts are tried with or for indirect moves, which are costly to search.
	indirectHosts = 32
	// unlikelyHosts is how many hosts are looked at whose servers seem too small to make the room.
	unlikelyHosts = 32
)

// need is something that a host is to have room for. Only fits, which asks the chain, decides whether it has.
// resources and group just say which servers are worth moving.
type need struct {
	resources map[string]int64
	group     *group
	fits      func(host string) bool
}

// clearing is the search for the cheapest set of servers whose leaving gives one host room.
type clearing struct {
	*search
	need
	host    string
	servers []*planning.Server
	// lacking is how much of each of classes must be freed.
	classes []string
	lacking []int64
	// least is a lower bound on the cost. It is infinite if the servers cannot free all that seems to lack.
	least float64

	indirect     bool
	sets, trials int
	movable      map[*planning.Server]bool
	best         *answer
}

// answer is moves that meet a need on a host.
type answer struct {
	host  string
	moves []move
	cost  float64
}

func newAnswer(host string, moves []move) answer {
	a := answer{host: host, moves: moves}
	for _, m := range moves {
		a.cost += cost(m.server)
	}
	return a
}

// clear makes the cheapest moves that it finds to meet a need on one of some hosts, and returns that host, or "".
// It gives up after so many hosts that would do if their servers could leave.
func (s *search) clear(hosts []*hoststate.Host, tries int, indirect bool, n need) string {
	var options []*clearing
	for _, h := range hosts {
		if s.ended() {
			return ""
		} else if c := s.newClearing(h, n); len(c.servers) > 0 {
			options = append(options, c)
		}
	}
	slices.SortStableFunc(options, func(a, b *clearing) int { return cmp.Compare(a.least, b.least) })
	best, left := &answer{cost: math.Inf(1)}, len(options)
	for _, c := range options {
		if left == 0 || tries == 0 || s.ended() || best.host != "" && c.least >= best.cost {
			break
		}
		c.indirect, c.best = indirect, best
		if c.run() && best.host == "" {
			tries--
		}
		if left--; best.host != "" {
			left = min(left, hostsAfterFirst)
		} else if math.IsInf(c.least, 1) {
			left = min(left, unlikelyHosts)
		}
	}
	s.replay(best.moves)
	return best.host
}

func (s *search) newClearing(h *hoststate.Host, n need) *clearing {
	c := &clearing{search: s, need: n, host: h.Name}
	c.servers = slices.DeleteFunc(s.serversOn(h.Name), func(server *planning.Server) bool {
		return s.whyStays(server) != ""
	})
	if len(c.servers) == 0 {
		return c
	}
	moves := int64(1)
	for _, class := range slices.Sorted(maps.Keys(n.resources)) {
		r := h.Resource(class)
		lacking, all, most := n.resources[class]-(r.Capacity()-r.Used), int64(0), int64(0)
		for _, server := range c.servers {
			all, most = all+server.Resources[class], max(most, server.Resources[class])
		}
		if lacking > all { // The chain may not judge this class.
			c.least = math.Inf(1)
		} else if lacking > 0 {
			c.classes, c.lacking = append(c.classes, class), append(c.lacking, lacking)
			moves = max(moves, (lacking+most-1)/most)
		}
	}
	cheapest := slices.MinFunc(c.servers, func(a, b *planning.Server) int { return cmp.Compare(cost(a), cost(b)) })
	c.least += float64(moves) * cost(cheapest)
	return c
}

// run improves on c.best if it can. It reports whether the host would do without any of its movable servers.
func (c *clearing) run() bool {
	if !c.fitsWithout(c.servers) {
		return false
	}
	defer c.closing(c.host)()
	peer := func(server *planning.Server) int {
		if c.group != nil && c.groupOf[server.ID] == c.group {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(c.servers, func(a, b *planning.Server) int {
		return cmp.Or(peer(a)-peer(b), largestFirst(a, b))
	})
	c.movable = map[*planning.Server]bool{}
	c.extend(nil, 0, c.servers)
	return true
}

func (c *clearing) fitsWithout(servers []*planning.Server) bool {
	defer c.Undo(c.Savepoint())
	for _, server := range servers {
		c.Vacate(c.host, server.ID, server.Resources)
	}
	return c.fits(c.host)
}

// extend tries each way of adding some of the rest to the chosen servers, as long as that could be cheaper than the best.
func (c *clearing) extend(chosen []*planning.Server, spent float64, rest []*planning.Server) {
	var last *planning.Server
	for i, server := range rest {
		if c.sets++; c.sets > maxSets || c.trials >= maxTrials || c.ended() ||
			spent+c.movesNeeded(chosen, rest[i:]) >= c.best.cost {
			return
		}
		if spent+cost(server) >= c.best.cost || last != nil && c.alike(last, server) || !c.canLeave(server) {
			continue
		}
		with := append(slices.Clip(chosen), server)
		if last = server; c.movesNeeded(with, nil) > 0 || !c.try(with) {
			c.extend(with, spent+cost(server), rest[i+1:])
		}
	}
}

// movesNeeded is a lower bound on how many of the rest must join the chosen to free all that lacks.
func (c *clearing) movesNeeded(chosen, rest []*planning.Server) (moves float64) {
	for i, class := range c.classes {
		lacking, all, most := c.lacking[i], int64(0), int64(0)
		for _, server := range chosen {
			lacking -= server.Resources[class]
		}
		for _, server := range rest {
			all, most = all+server.Resources[class], max(most, server.Resources[class])
		}
		if lacking > all {
			return math.Inf(1)
		} else if lacking > 0 {
			moves = max(moves, math.Ceil(float64(lacking)/float64(most)))
		}
	}
	return moves
}

// alike says that trying one server is as good as trying the other.
func (c *clearing) alike(a, b *planning.Server) bool {
	plain := func(s *planning.Server) bool { return len(s.Request.Hints)+len(s.Volumes)+len(c.namedBy[s.ID]) == 0 }
	return plain(a) && plain(b) && maps.Equal(a.Resources, b.Resources) && a.Request.ProjectID == b.Request.ProjectID &&
		a.Request.Image.ID == b.Request.Image.ID && maps.Equal(a.Request.Flavor.ExtraSpecs, b.Request.Flavor.ExtraSpecs) &&
		len(c.req.hints()) == 0
}

func (c *clearing) canLeave(server *planning.Server) bool {
	can, known := c.movable[server]
	if !known {
		can = c.indirect || c.hasTarget(server)
		c.movable[server] = can
	}
	return can
}

// try keeps the moves of some servers if they are the best so far. It reports whether their leaving is enough.
func (c *clearing) try(servers []*planning.Server) (enough bool) {
	if c.trials++; !c.fitsWithout(servers) {
		return false
	}
	for i := len(servers) - 1; i >= 0 && len(servers) > 1; i-- {
		if fewer := slices.Delete(slices.Clone(servers), i, i+1); c.fitsWithout(fewer) {
			servers = fewer
		}
	}
	start := c.mark()
	done := c.moveAway(servers, c.indirect) && c.fits(c.host)
	if found := newAnswer(c.host, c.rewind(start)); done && found.cost < c.best.cost {
		*c.best = found
	}
	return true
}
