package extender

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/store"
)

// BenchmarkFilterAndPrioritize times both handlers, JSON and the durable hold included,
// on 5,000 nodes of two disks. Prioritize is sent all the nodes, which is its worst case:
// kube-scheduler sends it only those that filter kept.
func BenchmarkFilterAndPrioritize(b *testing.B) {
	var names []string
	var nodes []hoststate.HostUpdate
	for i := range 5000 {
		names = append(names, fmt.Sprintf("node-%05d", i))
		nodes = append(nodes, node(names[i], float64(i*7919%2000), float64(i*104729%500)))
	}
	claims := map[string]hoststate.VolumeRequest{
		"replicated": existing(hoststate.BestEffort, names[10], names[2500], names[4999]), "drained": existing(hoststate.BestEffort, "drained"),
		"first": fresh(hoststate.BestEffort, "first"), "second": fresh(hoststate.BestEffort, "second"), "strict": fresh(hoststate.StrictLocal, "strict"),
	}
	for _, c := range []struct {
		name   string
		claims []string
		kept   int
	}{
		{"no volume", nil, len(names)}, {"three replicas", []string{"replicated"}, 3}, {"drained", []string{"drained"}, 1},
		{"strict new volume", []string{"strict"}, 1}, {"two new volumes", []string{"first", "second"}, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			durable, err := store.OpenBolt(b.TempDir())
			require.NoError(b, err)
			b.Cleanup(func() { require.NoError(b, durable.Close()) })
			r, body := newRig(b, durable, claims, nodes...), byName(pod("p", c.claims...), names...)
			require.Len(b, r.filtered(body).NodeNames, c.kept)
			b.ReportAllocs()
			for b.Loop() {
				if r.post("filter", body).Code != http.StatusOK || r.post("prioritize", body).Code != http.StatusOK {
					b.Fatal("a call failed")
				}
			}
		})
	}
}
