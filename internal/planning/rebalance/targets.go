package rebalance

import (
	"cmp"
	"iter"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
)

const (
	// targetsTried is how many hosts are tried for one server, when those after it find none.
	targetsTried = 3
	// maxWastedHosts bounds the hosts that failed searches for indirect moves look at, so a full cloud is answered soon.
	maxWastedHosts = 20_000
)

// whyStays says why a server is not moved out of the way, or is empty.
func (s *search) whyStays(server *planning.Server) string {
	if g := s.groupOf[server.ID]; g != nil && g.binds && g.gathers() && len(g.members) > 1 {
		return "it is in the affinity group " + g.ID + ", whose members cannot leave one by one"
	}
	return s.whyFixed(server)
}

// targets yields the open hosts that a server could move to now. The caller must make no move meanwhile.
func (s *search) targets(server *planning.Server) iter.Seq[*hoststate.Host] {
	return func(yield func(*hoststate.Host) bool) {
		if s.ended() || s.whyStays(server) != "" {
			return
		}
		job := s.job(server)
		if job == nil {
			return
		}
		var passing hoststate.Set
		if err := s.Passing(s.ctx, job, &passing); err != nil {
			s.fail(err)
			return
		}
		crowded := s.crowdedFor(server)
		for index := range passing.All() {
			if h := s.cloud.At(index); !s.closed[h.Name] && !crowded[h.Name] && s.mayGo(server, h.Name) && !yield(h) {
				return
			}
		}
	}
}

func (s *search) hasTarget(server *planning.Server) bool {
	for range s.targets(server) {
		return true
	}
	return false
}

// bestTargets returns the best few: nearest to the server's data, then best for its soft group. Then comes the
// fullest, which keeps large gaps whole, except when groups are repaired: there it is the weighers'
// choice, or the emptiest.
func (s *search) bestTargets(server *planning.Server) (names []string) {
	type target struct {
		name string
		rank [3]float64
	}
	var best []target
	penalty, weighed := s.softPenalty(server), s.weighersChoice(server)
	for h := range s.targets(server) {
		t := target{h.Name, [3]float64{server.AwayGB(s.cloud, h.Name), float64(penalty(h.Name)), -load(h, server, 1)}}
		if s.req.Goal == Groups && h.Name != weighed {
			t.rank[2] = load(h, server, 1)
		} else if s.emptyingOrder != nil {
			t.rank[2] = -float64(s.emptyingOrder[h.Name])
		}
		at := slices.IndexFunc(best, func(other target) bool { return slices.Compare(t.rank[:], other.rank[:]) < 0 })
		if at >= 0 {
			best = slices.Insert(best, at, t)[:min(len(best)+1, targetsTried)]
		} else if len(best) < targetsTried {
			best = append(best, t)
		}
	}
	for _, t := range best {
		names = append(names, t.name)
	}
	return names
}

func (s *search) weighersChoice(server *planning.Server) string {
	if s.req.Goal != Groups || s.job(server) == nil {
		return ""
	}
	choice, _ := s.Best(s.ctx, s.job(server)) // targets meets the same failure.
	if choice == nil {
		return ""
	}
	return choice.Host
}

func largestFirst(a, b *planning.Server) int {
	return cmp.Or(
		cmp.Compare(b.Resources[hoststate.ClassMemoryMB], a.Resources[hoststate.ClassMemoryMB]),
		cmp.Compare(b.Resources[hoststate.ClassVCPU], a.Resources[hoststate.ClassVCPU]),
		cmp.Compare(a.CopyGB(), b.CopyGB()))
}

// moveAway moves all of some servers to other hosts, or none. If indirect, it may first make room for one
// that has no target, by moving yet others.
func (s *search) moveAway(servers []*planning.Server, indirect bool) bool {
	tries := 2*len(servers) + 16
	var next func(rest []*planning.Server) bool
	next = func(rest []*planning.Server) bool {
		if len(rest) == 0 {
			return true
		}
		server, start := rest[0], s.mark()
		targets := s.bestTargets(server)
		if targets == nil && indirect && s.wastedHosts <= maxWastedHosts && s.whyStays(server) == "" {
			tries -= targetsTried
			if to := s.clearFor(server, s.openTo(server)); to != "" {
				targets = []string{to}
			}
		}
		for _, to := range targets {
			if tries--; tries >= 0 && s.move(server, to) && next(rest[1:]) {
				return true
			}
			s.rewind(start)
		}
		return false
	}
	return next(slices.SortedStableFunc(slices.Values(servers), largestFirst))
}

// openTo lists the hosts on which it is worth making room for a server.
func (s *search) openTo(server *planning.Server) (hosts []*hoststate.Host) {
	from, crowded := s.cloud.Host(server.Host), s.crowdedFor(server)
	for _, zone := range s.zones {
		if !slices.Equal(zone[0].Zones, from.Zones) {
			continue
		}
		for _, h := range zone {
			if !s.closed[h.Name] && !crowded[h.Name] && s.mayGo(server, h.Name) {
				hosts = append(hosts, h)
			}
		}
	}
	return hosts
}

// clearFor makes room for a server on one of some hosts, and returns that, or "".
func (s *search) clearFor(server *planning.Server, hosts []*hoststate.Host) string {
	defer s.closing(server.Host)()
	fits := func(host string) bool {
		_, choice := s.choice(server, host)
		return choice != nil
	}
	host := s.clear(hosts, indirectHosts, false,
		need{resources: server.Resources, group: s.groupOf[server.ID], fits: fits})
	if host == "" {
		s.wastedHosts += len(hosts)
	}
	return host
}

// closing closes a host, until the result is called.
func (s *search) closing(host string) (restore func()) {
	was := s.closed[host]
	s.closed[host] = true
	return func() { s.closed[host] = was }
}
