//go:build openstack

package source_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/openstack/cloudtest"
)

const fleet = 1000

func seed(b *testing.B, hosts int) {
	b.Helper()
	cloudtest.Control(b, "seed", strconv.Itoa(hosts))
}

// BenchmarkRefresh seeds the lab to 1,000 hosts. An operation is a refresh with
// nothing changed; "ready" is the first refresh of a new source.
func BenchmarkRefresh(b *testing.B) {
	cloudtest.NeedLab(b, "only it can be seeded")
	env := cloudtest.New(b)
	b.Cleanup(func() { seed(b, 0) })
	seed(b, fleet-len(watch(b, serviceAccount(b)).refresh(b).cloud.Hosts))
	ready := func(metric string) (*watcher, func()) {
		w, began := watch(b, serviceAccount(b)), time.Now()
		require.Len(b, w.refresh(b).cloud.Hosts, fleet)
		took, calls := time.Since(began), w.calls.Load()
		return w, func() {
			b.ReportMetric(took.Seconds(), metric+"-s")
			b.ReportMetric(float64(calls), metric+"-calls")
		}
	}

	w, reportEmpty := ready("ready-empty")
	var consumer string
	for _, host := range w.cloud.Hosts {
		consumer = allocate(b, env, map[string]object{host.ProviderID: {"VCPU": 1, "MEMORY_MB": 512, "DISK_GB": 1}})
	}
	w, reportOccupied := ready("ready-occupied")

	for b.Loop() {
		require.LessOrEqual(b, w.refresh(b).calls.Load(), int64(20))
	}
	b.ReportMetric(float64(w.calls.Load()), "calls/op")
	reportEmpty()
	reportOccupied()

	last := w.cloud.Hosts[fleet-1]
	placementOf(env).Must(b, http.MethodDelete, "/allocations/"+consumer, nil, nil)
	require.Empty(b, w.refresh(b).hostsOf(consumer))
	require.Equal(b, last.MemoryMB.Used-512, w.host(b, last.Name).MemoryMB.Used)
	b.ReportMetric(float64(w.calls.Load()), "after-delete-calls")
}
