package rebalance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/support/texts"
)

// group is a server group, with those of its members that are on a host.
type group struct {
	*hoststate.Group
	members []string
	// binds says that the policy is hard, or that the plan is to repair soft ones too.
	binds bool
}

func (g *group) gathers() bool {
	return g.Policy == hoststate.Affinity || g.Policy == hoststate.SoftAffinity
}

func (g *group) soft() bool {
	return g.Policy == hoststate.SoftAffinity || g.Policy == hoststate.SoftAntiAffinity
}

// perHost is how many members of a group that does not gather may share a host.
func (g *group) perHost() int { return max(g.MaxServersPerHost, 1) }

func (s *search) findGroups() {
	of := s.Groups()
	for _, server := range s.Servers {
		if server.Group != nil {
			of[server.ID] = server.Group
		}
	}
	byID := map[string]*group{}
	s.groupOf = make(map[string]*group, len(of))
	for _, id := range slices.Sorted(maps.Keys(of)) {
		if len(s.cloud.HostsOf(nil, id)) == 0 {
			continue
		}
		g := byID[of[id].ID]
		if g == nil {
			g = &group{Group: of[id]}
			g.binds, byID[g.ID] = !g.soft() || s.req.Soft, g
		}
		g.members, s.groupOf[id] = append(g.members, id), g
	}
	s.groups = slices.SortedFunc(maps.Values(byID), func(a, b *group) int { return cmp.Compare(a.ID, b.ID) })
}

// groupNamed returns nil for a group that has no member on a host.
func (s *search) groupNamed(id string) *group {
	if at := slices.IndexFunc(s.groups, func(g *group) bool { return g.ID == id }); at >= 0 {
		return s.groups[at]
	}
	return nil
}

// membersByHost lists a group's members by the host that each is on now.
func (s *search) membersByHost(g *group) map[string][]string {
	byHost := map[string][]string{}
	for _, id := range g.members {
		var host string
		if server := s.byID[id]; server != nil {
			host = s.hostOf(server)
		} else {
			host = s.cloud.At(s.cloud.HostsOf(nil, id)[0]).Name
		}
		byHost[host] = append(byHost[host], id)
	}
	return byHost
}

// softPenalty tells how much a server's soft group minds it being on a host.
func (s *search) softPenalty(server *planning.Server) func(host string) int {
	g := s.groupOf[server.ID]
	if g == nil || !g.soft() {
		return func(string) int { return 0 }
	}
	byHost := s.membersByHost(g)
	return func(host string) int {
		others := len(byHost[host])
		if host == server.Host {
			others--
		}
		if g.gathers() {
			return -others
		}
		return others
	}
}

// crowdedFor has the hosts that a server must keep off for a soft group that binds, as no filter sees to that.
func (s *search) crowdedFor(server *planning.Server) map[string]bool {
	g := s.groupOf[server.ID]
	if g == nil || !g.binds || g.Policy != hoststate.SoftAntiAffinity {
		return nil
	}
	crowded := map[string]bool{}
	for host, members := range s.membersByHost(g) {
		crowded[host] = len(members) >= g.perHost()
	}
	return crowded
}

// brokenOn lists, in name order, the hosts on which a group's policy is broken.
func (s *search) brokenOn(g *group) (hosts []string) {
	byHost := s.membersByHost(g)
	for host, members := range byHost {
		if g.gathers() && len(byHost) > 1 || !g.gathers() && len(members) > g.perHost() {
			hosts = append(hosts, host)
		}
	}
	return texts.Set(hosts)
}

// brokenGroups lists those that bind, and are broken on a host that the plan may touch.
func (s *search) brokenGroups() []*group {
	return slices.DeleteFunc(slices.Clone(s.groups), func(g *group) bool {
		return !g.binds || !slices.ContainsFunc(s.brokenOn(g), func(host string) bool { return !s.outside[host] })
	})
}

// repairGroups brings affinity groups together, and separates anti-affinity groups.
type repairGroups struct{ *search }

func (m repairGroups) makeMoves() {
	// Repairing one group may free the room that another needs.
	for before := -1; before < len(m.moves) && !m.ended(); {
		before = len(m.moves)
		for _, g := range m.brokenGroups() {
			if m.ended() {
				return
			} else if g.gathers() {
				m.gather(g)
			} else {
				m.separate(g)
			}
		}
	}
}

// sized returns those of some ids that can be planned for, the cheapest to move first.
func (m repairGroups) sized(ids []string) (servers []*planning.Server) {
	for _, id := range ids {
		if server := m.byID[id]; server != nil {
			servers = append(servers, server)
		}
	}
	slices.SortStableFunc(servers, func(a, b *planning.Server) int { return cmp.Compare(cost(a), cost(b)) })
	return servers
}

func (m repairGroups) separate(g *group) {
	for _, indirect := range []bool{false, true} {
		for _, host := range m.brokenOn(g) {
			for _, server := range m.sized(m.membersByHost(g)[host]) {
				if len(m.membersByHost(g)[host]) > g.perHost() {
					m.moveAway([]*planning.Server{server}, indirect)
				}
			}
		}
	}
}

// gather tries each host that has a member, since the chain allows no other, and keeps the cheapest.
func (m repairGroups) gather(g *group) {
	var best *answer
	for _, host := range m.brokenOn(g) {
		there := m.membersByHost(g)[host]
		others := m.sized(slices.DeleteFunc(slices.Clone(g.members), func(id string) bool {
			return slices.Contains(there, id)
		}))
		if len(others)+len(there) < len(g.members) || best != nil && costOf(others) >= best.cost {
			continue
		}
		start := m.mark()
		done := !slices.ContainsFunc(others, func(server *planning.Server) bool { return !m.bring(server, host) })
		if found := newAnswer(host, m.rewind(start)); done && (best == nil || found.cost < best.cost) {
			best = &found
		}
	}
	if best != nil {
		m.replay(best.moves)
	}
}

// bring moves a server to a host, on which it first makes room if it must.
func (m repairGroups) bring(server *planning.Server, host string) bool {
	return !m.ended() && (m.move(server, host) ||
		m.clearFor(server, []*hoststate.Host{m.cloud.Host(host)}) != "" && m.move(server, host))
}

func (m repairGroups) shortfall() string {
	broken := m.brokenGroups()
	reasons := make([]string, len(broken))
	for i, g := range broken[:min(len(broken), maxReasons)] {
		hosts := m.brokenOn(g)
		state := "still has too many members on " + hosts[0]
		if g.gathers() {
			state = fmt.Sprintf("is still on %d hosts", len(hosts))
		}
		reasons[i] = fmt.Sprintf("the %s group %s %s%s", g.Policy, g.ID, state, m.whyMemberStays(g, hosts))
	}
	return firstReasons(reasons)
}

// whyMemberStays words why a member on one of some hosts cannot move, if one cannot.
func (m repairGroups) whyMemberStays(g *group, hosts []string) string {
	byHost := m.membersByHost(g)
	for _, host := range hosts {
		for _, id := range byHost[host] {
			if server := m.byID[id]; server == nil {
				return fmt.Sprintf(" (the size of %s is not known)", id)
			} else if why := m.whyFixed(server); why != "" {
				return fmt.Sprintf(" (%s cannot move: %s)", server.Ref, why)
			}
		}
	}
	return " (no host takes the members that would have to move)"
}
