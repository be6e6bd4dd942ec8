package extender

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/store"
)

// BenchmarkFilterAndPrioritize times both handlers on 5,000 nodes of two disks, with their
// JSON. As in kube-scheduler, prioritize is sent the nodes that filter kept. Under "burst",
// three earlier pods are still being bound.
func BenchmarkFilterAndPrioritize(b *testing.B) {
	var names []string
	var nodes []hoststate.HostUpdate
	for i := range 5000 {
		names = append(names, fmt.Sprintf("node-%05d", i))
		n := node(names[i], float64(500+i*7919%2000), float64(i*104729%500))
		if i%10 == 9 {
			n = node(names[i], 30, 30)
		}
		n.Host.Traits, n.Host.Domains = []string{"READY"}, []string{fmt.Sprint("rack-", i/20), fmt.Sprint("zone-", i/2000)}
		nodes = append(nodes, n)
	}
	claims := map[string]hoststate.VolumeRequest{
		"replicated": existing(hoststate.BestEffort, names[10], names[2500], names[4999]),
		"drained":    existing(hoststate.BestEffort, "drained"),
		"first":      fresh(hoststate.BestEffort, "first"), "second": fresh(hoststate.BestEffort, "second"),
		"strict": fresh(hoststate.StrictLocal, "strict"),
	}
	drained := node("drained", 500)
	drained.Host.Domains = nodes[0].Host.Domains
	nodes = append(nodes, drained)
	for name, v := range claims {
		v.Trait = "READY"
		claims[name] = v
	}
	for _, c := range []struct {
		name   string
		claims []string
		kept   int
	}{
		{"no volume", nil, 5000}, {"three replicas", []string{"replicated"}, 3}, {"drained", []string{"drained"}, 4500},
		{"strict new volume", []string{"strict"}, 4500}, {"two new volumes", []string{"first", "second"}, 4500},
	} {
		b.Run(c.name, func(b *testing.B) {
			r, p := newRig(b, nil, claims, nodes...), pod("p", c.claims...)
			all := byName(p, names...)
			kept := r.filtered(all).NodeNames
			require.Len(b, kept, c.kept)
			b.Run("alone", func(b *testing.B) { timeBoth(b, r, calls{all, byName(p, kept...)}) })
			for i := range 3 {
				require.Len(b, r.filtered(byName(pod(fmt.Sprint(i), c.claims...), names...)).NodeNames, c.kept)
			}
			b.Run("burst", func(b *testing.B) { timeBoth(b, r, calls{all, byName(p, kept...)}) })
		})
	}
	// Its hold is written before filter answers. The lone node changes, or there would be nothing to write.
	b.Run("one node with room", func(b *testing.B) {
		durable, err := store.OpenBolt(b.TempDir())
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, durable.Close()) })
		huge := fresh(hoststate.StrictLocal, "huge")
		huge.SizeGB = 5000
		r := newRig(b, durable, map[string]hoststate.VolumeRequest{"huge": huge},
			append(nodes, node("node-a", 5000), node("node-b", 5000))...)
		with := func(name string) calls {
			return calls{byName(pod("p", "huge"), append(names[1:], name)...), byName(pod("p", "huge"), name)}
		}
		timeBoth(b, r, with("node-a"), with("node-b"))
	})
}

type calls struct{ toFilter, toPrioritize string }

func timeBoth(b *testing.B, r *rig, inTurn ...calls) {
	var took []time.Duration
	before := processorTime(b)
	for b.Loop() {
		next, began := inTurn[len(took)%len(inTurn)], time.Now()
		filtered, prioritized := r.post("filter", next.toFilter), r.post("prioritize", next.toPrioritize)
		took = append(took, time.Since(began))
		if prioritized.Code != http.StatusOK || !bytes.Contains(filtered.Body.Bytes(), []byte(`"NodeNames":["node-`)) {
			b.Fatal("a call failed")
		}
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
	b.ReportMetric((processorTime(b)-before).Seconds()*1000/float64(len(took)), "CPU-ms/op")
}

// processorTime is that of the whole process, garbage collection included.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
