package bench

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/simulate/synthetic"
	"github.com/berth/berth/test/berthtest"
)

// fleetInUse starts a server whose hosts each have some claims, and returns a document that maintains them all.
func fleetInUse(b *testing.B, hosts, claimsEach int, volumes string) (*berthtest.Server, map[string]any) {
	server := serverOn(b, synthetic.Uniform(hosts, roomy))
	server.Config["rollout.hook"] = "/bin/true"
	server.Start(b)
	var names []string
	for host := range hosts {
		names = append(names, synthetic.HostName(host))
		server.Client().Must(b, http.MethodPost, "/v1/schedule", fmt.Sprintf(
			`{%s, "num_instances": %d, "hosts": [%q], "volumes": [%s]}`, small, claimsEach, names[host], volumes), nil)
	}
	return server, map[string]any{"action": "maintain", "hosts": names, "budget": 10, "sole_copy": "accept-outage", "approved": true}
}

// BenchmarkRolloutPlans asks at once for eight plans, each to maintain every host.
func BenchmarkRolloutPlans(b *testing.B) {
	bySize(b, []int{100, 1000}, func(b *testing.B, hosts int) {
		server, document := fleetInUse(b, hosts, 50, "")
		server.Stop(b) // So that the peak is not that of making the claims.
		server.Start(b)
		idle := memoryMiB(b, server.PID(), "VmRSS")
		for b.Loop() {
			require.NoError(b, berthtest.Parallel(8, 8, func(int) error {
				return server.Client().Try(http.MethodPost, "/v1/rollouts/plan", document, nil)
			}))
		}
		b.ReportMetric(idle, "idle-MiB")
		b.ReportMetric(peakMiB(b, server.PID()), "peak-MiB")
	})
}

// BenchmarkRolloutOfAFleet maintains every host. Each has five servers, which leave and come back to their volumes.
// It reports Berth's processor time, since the clock's is mostly the pause between the starts of two hooks.
func BenchmarkRolloutOfAFleet(b *testing.B) {
	bySize(b, []int{100, 1000}, func(b *testing.B, hosts int) {
		server, document := fleetInUse(b, hosts, 5, `{"size_gb": 1}`)
		before := cpuTime(b, server.PID())
		for b.Loop() {
			var status rollout.Status
			server.Client().Must(b, http.MethodPost, "/v1/rollouts", document, &status)
			// Asking Berth would cost it time that is not the rollout's.
			for !strings.Contains(server.Log(b), `msg="rollout ended" rollout=`+status.ID) {
				time.Sleep(time.Second)
			}
			server.Client().Must(b, http.MethodGet, "/v1/rollouts/"+status.ID, nil, &status)
			require.Equal(b, rollout.Succeeded, status.State)
		}
		b.ReportMetric((cpuTime(b, server.PID())-before).Seconds()*1000/float64(b.N*hosts), "cpu-ms/host")
	})
}

func cpuTime(b *testing.B, pid int) (total time.Duration) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(b, err, "processor time is read from Linux's /proc")
	for _, field := range strings.Fields(string(stat))[13:15] { // utime and stime
		ticks, err := strconv.Atoi(field)
		require.NoError(b, err)
		total += time.Duration(ticks) * tick
	}
	return total
}
