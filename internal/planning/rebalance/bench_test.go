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
	planner := rebalance.New(busyCloud(1000).open(b))
	for _, c := range []struct {
		name string
		req  rebalance.Request
	}{
		{"make_room", roomFor(1, 240, "")}, {"make_room_for_5", roomFor(5, 240, "")}, {"no_room", roomFor(1, 300, "")},
		{"consolidate", goal(rebalance.Consolidate)}, {"spread", goal(rebalance.Spread)}, {"groups", goal(rebalance.Groups)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				plan, err := planner.Plan(b.Context(), c.req)
				require.NoError(b, err)
				require.NotContains(b, plan.Reason, "the search ended")
				b.ReportMetric(float64(len(plan.Moves)), "moves")
			}
		})
	}
}
