package rebalance_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning/rebalance"
)

func oneIn(t *rapid.T, n int, label string) bool {
	return rapid.IntRange(1, 1000).Draw(t, label)%n == n-1
}

// drawCloud fills hosts at random, and so breaks some groups and hints.
func drawCloud(t *rapid.T, mostHosts, mostServers int) *cloud {
	c := &cloud{groups: map[string]hoststate.Policy{
		"apart": hoststate.AntiAffinity, "together": hoststate.Affinity, "soft": hoststate.SoftAntiAffinity,
	}}
	var names []string
	for i := range rapid.IntRange(3, mostHosts).Draw(t, "hosts") {
		h := host{name: fmt.Sprint("h", i), gb: rapid.SampledFrom([]int{12, 16}).Draw(t, "gb"), zone: "east"}
		if h.disabled, h.fast = oneIn(t, 11, "disabled"), oneIn(t, 2, "fast"); oneIn(t, 7, "west") {
			h.zone = "west"
		}
		c.hosts, names = append(c.hosts, h), append(names, h.name)
	}
	for i := range rapid.IntRange(mostServers/2, mostServers).Draw(t, "servers") {
		h := c.hosts[(i+rapid.IntRange(0, 2).Draw(t, "host"))%len(c.hosts)]
		s := server{
			id: fmt.Sprint("s", i), host: h.name, gb: rapid.IntRange(1, 6).Draw(t, "gb"), diskGB: 40 * rapid.IntRange(0, 3).Draw(t, "disk"),
			group:     rapid.SampledFrom([]string{"", "", "", "apart", "together", "soft"}).Draw(t, "group"),
			needsFast: h.fast && oneIn(t, 5, "needs fast"), unsized: oneIn(t, 23, "unsized"),
		}
		if oneIn(t, 5, "has data") {
			s.data = rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 2, rapid.ID).Draw(t, "data")
		}
		if i > 0 && !s.unsized && oneIn(t, 9, "avoids") {
			s.avoids = fmt.Sprint("s", i-1)
		}
		if c.usedGB(h.name)+s.gb <= h.gb {
			c.servers = append(c.servers, s)
		}
	}
	return c
}

// forbids is the test's own statement of the rules for one move.
func (c *cloud) forbids(s *server, name string) string {
	to, there := c.host(name), c.on(name)
	peer := func(other server) bool { return other.group == s.group && other.id != s.id }
	switch {
	case s.unsized || s.host == name || to.disabled || to.zone != c.host(s.host).zone || s.needsFast && !to.fast:
		return "the host is not for it"
	case c.usedGB(name)+s.gb > to.gb:
		return "no room"
	case s.group == "apart" && slices.ContainsFunc(there, peer):
		return "anti-affinity"
	case s.group == "together" && slices.ContainsFunc(c.servers, peer) && !slices.ContainsFunc(there, peer):
		return "affinity"
	case slices.Contains(s.data, s.host) && !slices.Contains(s.data, name):
		return "it leaves its data"
	case slices.ContainsFunc(there, func(other server) bool { return other.id == s.avoids || other.avoids == s.id }):
		return "different_host"
	}
	return ""
}

func (c *cloud) load(h host) float64 { return float64(c.usedGB(h.name)) / float64(h.gb) }

func (c *cloud) inUse() (n int) {
	for _, h := range c.hosts {
		n += min(len(c.on(h.name)), 1)
	}
	return n
}

func (c *cloud) isEven() bool {
	for _, h := range c.hosts {
		if h.disabled {
			continue
		}
		least := h
		for _, other := range slices.Backward(c.hosts) {
			if !other.disabled && other.zone == h.zone && c.load(other) <= c.load(least) {
				least = other
			}
		}
		if c.load(h)-c.load(least) > 0.1+1e-9 && slices.ContainsFunc(c.on(h.name), func(s server) bool {
			return s.unsized || c.load(least)+float64(s.gb)/float64(least.gb) < c.load(h)-1e-9
		}) {
			return false
		}
	}
	return true
}

func (c *cloud) groupsHold(soft bool) bool {
	for _, a := range c.servers {
		for _, b := range c.servers {
			parts := a.group == "apart" || soft && a.group == "soft"
			if a.id != b.id && a.group == b.group && (parts && a.host == b.host || a.group == "together" && a.host != b.host) {
				return false
			}
		}
	}
	return true
}

func drawRequest(t *rapid.T, c *cloud, g rebalance.Goal) rebalance.Request {
	req := goal(g)
	switch {
	case g == rebalance.MakeRoom:
		count := rapid.IntRange(1, 3).Draw(t, "count")
		req = roomFor(count, 17-count-rapid.IntRange(0, 3*count).Draw(t, "gb"),
			rapid.SampledFrom([]string{"", "", "apart", "together"}).Draw(t, "group"))
	case g == rebalance.Consolidate && oneIn(t, 2, "named"):
		req.Hosts = []string{c.hosts[0].name, rapid.SampledFrom(c.hosts).Draw(t, "host").name}
	case g == rebalance.Groups:
		req.Soft = oneIn(t, 3, "soft")
	}
	if oneIn(t, 5, "few moves") {
		req.MaxMoves = new(rapid.IntRange(1, 2).Draw(t, "moves"))
	}
	return req
}

func TestEveryStepIsAllowedAndReachedIsTrue(t *testing.T) {
	for _, g := range rebalance.Goals {
		t.Run(string(g), func(t *testing.T) {
			moved := 0
			rapid.Check(t, func(t *rapid.T) {
				c := drawCloud(t, 6, 14)
				req, inUse := drawRequest(t, c, g), c.inUse()
				plan, seen := c.plan(t, req), map[string]bool{}
				require.True(t, req.MaxMoves == nil || len(plan.Moves) <= *req.MaxMoves)
				for _, m := range plan.Moves {
					s := c.server(m.InstanceID)
					require.True(t, s.host == m.From && !seen[s.id], "%+v", m)
					require.Empty(t, c.forbids(s, m.To), "%+v", m)
					s.host, seen[s.id] = m.To, true
				}
				moved += min(len(plan.Moves), 1)
				require.Equal(t, c.meets(t, req, inUse), plan.Reached, "%v: %s", movesOf(plan), plan.Reason)
				require.Equal(t, c.inUse(), plan.After.HostsInUse)
			})
			t.Logf("%d plans had moves", moved)
			require.Positive(t, moved)
		})
	}
}

// meets judges a goal on the cloud after the moves. For room it asks a new scheduler to claim it.
func (c *cloud) meets(t *rapid.T, req rebalance.Request, inUseBefore int) bool {
	switch {
	case req.Goal == rebalance.MakeRoom:
		_, err := c.open(t).Scheduler.Schedule(context.Background(), req.Boot)
		return err == nil
	case req.Goal == rebalance.Spread:
		return c.isEven()
	case req.Goal == rebalance.Groups:
		return c.groupsHold(req.Soft)
	case req.Hosts != nil:
		return len(c.on(req.Hosts[0]))+len(c.on(req.Hosts[1])) == 0
	}
	inService := slices.DeleteFunc(slices.Clone(c.hosts), func(h host) bool { return h.disabled || c.on(h.name) == nil })
	return c.inUse() < inUseBefore || len(inService) <= 1
}

// cheapest tries every way of moving some of a host's servers, until it has so much room.
func (c *cloud) cheapest(h host, rest []server, gb int) float64 {
	if h.gb-c.usedGB(h.name) >= gb {
		return 0
	} else if len(rest) == 0 {
		return math.Inf(1)
	}
	s, best := c.server(rest[0].id), c.cheapest(h, rest[1:], gb)
	for _, to := range c.hosts {
		if c.forbids(s, to.name) == "" {
			s.host = to.name
			best = min(best, 1+float64(s.gb+s.diskGB)/250+c.cheapest(h, rest[1:], gb))
			s.host = h.name
		}
	}
	return best
}

func TestRoomForOneCostsNoMoreThanBruteForceFinds(t *testing.T) {
	compared := 0
	rapid.Check(t, func(t *rapid.T) {
		c, gb, best := drawCloud(t, 4, 12), rapid.IntRange(12, 16).Draw(t, "gb"), math.Inf(1)
		for i := range c.servers { // The plan keeps to stricter rules on these than the filters do.
			if c.servers[i].avoids = ""; c.servers[i].group == "together" {
				c.servers[i].group = ""
			}
		}
		for _, h := range c.hosts {
			if !h.disabled {
				best = min(best, c.cheapest(h, c.on(h.name), gb))
			}
		}
		if plan := c.plan(t, roomFor(1, gb, "")); !math.IsInf(best, 1) {
			require.True(t, plan.Reached, plan.Reason)
			require.LessOrEqual(t, float64(len(plan.Moves))+plan.CopyGB/250, best+1e-9, movesOf(plan))
			compared += min(len(plan.Moves), 1)
		}
	})
	t.Logf("%d plans had moves", compared)
	require.Positive(t, compared)
}
