package packing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
)

// searchLimit bounds the attempts to pack one host, because packing is
// exponential at worst. A host on which it runs out counts as having no room.
const searchLimit = 20_000

// Fits reports whether all the volumes fit together on the host's pools.
func Fits(h *hoststate.Host, needs []*Need) bool {
	if len(needs) == 0 || fitInTurn(h, needs) {
		return true
	}
	if len(needs) == 1 {
		return false
	}
	for _, need := range needs {
		if !slices.ContainsFunc(need.PoolsOf(h), need.takenBy) {
			return false
		}
	}
	return Assign(h, needs) != nil
}

// fitInTurn fills one pool after another. It settles most hosts without allocating.
func fitInTurn(h *hoststate.Host, needs []*Need) bool {
	var trial hoststate.Pool
	for _, pool := range needs[0].PoolsOf(h) {
		for at := pool; needs[0].FitsIn(at) && needs[0].Suits(pool); needs = needs[1:] {
			if len(needs) == 1 {
				return true
			}
			if at == pool {
				trial, at = *pool, &trial
			}
			needs[0].charge(at)
		}
	}
	return false
}

// Assign returns a pool of the host for each need, or nil if they do not fit
// together. It prefers the pool with the most measured room.
func Assign(h *hoststate.Host, needs []*Need) []*hoststate.Pool {
	p := search{needs: needs, chosen: make([]*hoststate.Pool, len(needs)), attempts: searchLimit}
	if len(needs) > 0 {
		p.real = needs[0].PoolsOf(h)
	}
	p.trial = make([]hoststate.Pool, len(p.real))
	for i, pool := range p.real {
		p.trial[i] = *pool
	}
	p.order = make([]int, len(needs))
	for i := range p.order {
		p.order[i] = i
	}
	slices.SortStableFunc(p.order, func(a, b int) int { return cmp.Compare(needs[b].SizeGB, needs[a].SizeGB) })
	if !p.place(0) {
		return nil
	}
	return p.chosen
}

// search is a backtracking search over copies of the pools, largest volume first.
type search struct {
	needs    []*Need
	order    []int
	real     []*hoststate.Pool
	trial    []hoststate.Pool
	chosen   []*hoststate.Pool
	attempts int
	// deadEnds holds the loads from which the remaining volumes did not fit.
	// Volumes of equal size reach the same load in many ways.
	deadEnds map[string]bool
}

func (p *search) place(step int) bool {
	if step == len(p.order) {
		return true
	}
	if p.deadEnds != nil && p.deadEnds[p.load(step)] {
		return false
	}
	need := p.needs[p.order[step]]
	for _, i := range p.roomiestFirst(need, make([]int, 0, 8)) {
		if p.attempts--; p.attempts < 0 {
			return false
		}
		pool := &p.trial[i]
		held, data := pool.HeldGB, pool.HeldDataGB
		need.charge(pool)
		p.chosen[p.order[step]] = p.real[i]
		if p.place(step + 1) {
			return true
		}
		pool.HeldGB, pool.HeldDataGB = held, data
	}
	if step > 1 {
		if p.deadEnds == nil {
			p.deadEnds = map[string]bool{}
		}
		p.deadEnds[p.load(step)] = true
	}
	return false
}

func (p *search) load(step int) string {
	key := strconv.AppendInt(nil, int64(step), 10)
	for i := range p.trial {
		key = strconv.AppendFloat(append(key, ' '), p.trial[i].HeldGB, 'b', -1, 64)
		key = strconv.AppendFloat(append(key, ' '), p.trial[i].HeldDataGB, 'b', -1, 64)
	}
	return string(key)
}

func (p *search) roomiestFirst(need *Need, pools []int) []int {
	for i := range p.trial {
		if need.takenBy(&p.trial[i]) {
			pools = append(pools, i)
		}
	}
	rank := func(i int) float64 {
		if room := need.Room(&p.trial[i]); room.Kind == hoststate.CapacityKnown {
			return room.GB
		}
		return math.Inf(-1)
	}
	slices.SortStableFunc(pools, func(a, b int) int { return cmp.Compare(rank(b), rank(a)) })
	return pools
}

// WhyNot words why the volumes do not fit on the host.
func WhyNot(h *hoststate.Host, needs []*Need) string {
	if len(h.Pools) == 0 {
		return "has no local storage pool"
	}
	sizes := make([]string, len(needs))
	for i, need := range needs {
		sizes[i] = hoststate.GB(need.SizeGB).String()
		switch {
		case !slices.ContainsFunc(h.Pools, need.besideOrigin):
			return "does not have the pool of snapshot " + need.snapshotID
		case !slices.ContainsFunc(need.PoolsOf(h), need.Suits):
			return "has no pool of the volume's type and zone"
		case !Fits(h, needs[i:i+1]):
			room := need.LargestRoom(h)
			room.GB = max(room.GB, 0)
			return fmt.Sprintf("needs %s in one pool, the largest room is %s", sizes[i], room)
		}
	}
	rooms := make([]string, len(h.Pools))
	for i, pool := range h.Pools {
		rooms[i] = needs[0].Room(pool).String()
	}
	return fmt.Sprintf("volumes of %s do not fit together in pools with room for %s",
		strings.Join(sizes, " + "), strings.Join(rooms, ", "))
}
