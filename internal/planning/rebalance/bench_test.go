package rebalance_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning/rebalance"
)

// busyCloud has 20 servers a host, of 2 to 16 GB, on hosts of 256 GB. One server in five has a local volume,
// and one host in fifty has a broken anti-affinity group.
func busyCloud(size int) *cloud {
	c, random := &cloud{groups: map[string]hoststate.Policy{}}, rand.New(rand.NewPCG(1, 1))
	for i := range size {
		name := fmt.Sprintf("h%05d", i)
		c.hosts = append(c.hosts, host{name: name, gb: 256})
		for n := range 20 {
			s := server{id: fmt.Sprint(name, "-", n), host: name, gb: 2 << random.IntN(4), diskGB: 20}
			if n%5 >= 3 && i%2 == 0 {
				s.data = []string{name}
			} else if n < 2 && i%50 == 0 {
				s.group, c.groups[name] = name, hoststate.AntiAffinity
			}
			c.servers = append(c.servers, s)
		}
	}
	return c
}

func BenchmarkPlan(b *testing.B) {
	c := busyCloud(1000)
	busy := rebalance.New(c.open(b))
	for i := range c.hosts {
		c.hosts[i].gb = c.usedGB(c.hosts[i].name) + 1
	}
	full := rebalance.New(c.open(b))
	for _, c := range []struct {
		name    string
		planner *rebalance.Planner
		req     rebalance.Request
	}{
		{"make_room", busy, roomFor(1, 240, "")}, {"consolidate", busy, goal(rebalance.Consolidate)},
		{"spread", busy, goal(rebalance.Spread)}, {"groups", busy, goal(rebalance.Groups)},
		{"make_room_in_vain", full, roomFor(1, 32, "")}, {"consolidate_in_vain", full, goal(rebalance.Consolidate)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				plan, err := c.planner.Plan(b.Context(), c.req)
				require.NoError(b, err)
				require.NotContains(b, plan.Reason, "the search ended")
				b.ReportMetric(float64(len(plan.Moves)), "moves")
			}
		})
	}
}
