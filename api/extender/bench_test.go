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
// JSON and the hold's write to disk. As in kube-scheduler, prioritize is sent the nodes that
// filter kept; under "all" it is sent all 5,000, its worst case.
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
			r, p := newRig(b, durable, claims, nodes...), pod("p", c.claims...)
			all := byName(p, names...)
			kept := r.filtered(all).NodeNames
			require.Len(b, kept, c.kept)
			b.Run("kept", func(b *testing.B) { timeBoth(b, r, all, byName(p, kept...)) })
			b.Run("all", func(b *testing.B) { timeBoth(b, r, all, all) })
		})
	}
}

func timeBoth(b *testing.B, r *rig, toFilter, toPrioritize string) {
	var took []time.Duration
	before := processorTime(b)
	for b.Loop() {
		began := time.Now()
		filtered, prioritized := r.post("filter", toFilter), r.post("prioritize", toPrioritize)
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
