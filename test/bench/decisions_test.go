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

	"github.com/berth/berth/internal/simulate/synthetic"
	"github.com/berth/berth/test/berthtest"
)

// BenchmarkDecisionLog is BenchmarkClaims on two servers in turn, of which one keeps no decisions at all.
func BenchmarkDecisionLog(b *testing.B) {
	compareDecisionLog(b, func(*berthtest.Server) []int { return nil })
}

// compareDecisionLog calls giveStore for each server before it starts. That returns the store's processes.
//
// It reports how much lower the claim rate is with decisions, and how much more CPU time the server and its store
// take. The latter also has the work that runs on after a turn, such as a checkpoint.
func compareDecisionLog(b *testing.B, giveStore func(*berthtest.Server) (pids []int)) {
	const callers, each, on, off = 64, 100, 0, 1
	var sides [2]struct {
		server *berthtest.Server
		pids   []int
		took   time.Duration
		ticks  int
	}
	for i := range sides {
		side := &sides[i]
		side.server = serverOn(b, synthetic.Uniform(1000, roomy))
		if i == off {
			side.server.Config["decisions.keep"] = 0
		}
		side.pids = giveStore(side.server)
		side.server.Start(b)
		side.pids = append(side.pids, side.server.PID())
	}
	for i := range sides {
		sides[i].ticks = -cpuTicks(b, sides[i].pids)
	}
	for round := 0; b.Loop(); round++ {
		for _, i := range [...]int{round % 2, 1 - round%2} {
			server, began := sides[i].server, time.Now()
			require.NoError(b, berthtest.Parallel(callers, callers, func(int) error { return claim(server.Addr, each) }))
			// A reader has the rest stored, which must not run on into the other server's turn.
			server.Client().Must(b, http.MethodGet, "/v1/decisions?limit=1", nil, nil)
			sides[i].took += time.Since(began)
		}
	}
	for i := range sides {
		sides[i].ticks += cpuTicks(b, sides[i].pids)
	}
	metrics := sides[on].server.Client().Call(b, http.MethodGet, "/metrics", nil).String()
	for _, name := range []string{"unsaved", "lost_total", "failures_total"} {
		require.Contains(b, metrics, "berth_decision_log_"+name+" 0\n", "a decision that is not stored costs nothing")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*callers*each)/sides[on].took.Seconds(), "claims/s-on")
	b.ReportMetric(float64(b.N*callers*each)/sides[off].took.Seconds(), "claims/s-off")
	b.ReportMetric(100*(1-sides[off].took.Seconds()/sides[on].took.Seconds()), "%-lost")
	b.ReportMetric(100*(float64(sides[on].ticks)/float64(sides[off].ticks)-1), "%-more-CPU")
}

// cpuTicks adds up the user and system time of some processes.
func cpuTicks(b *testing.B, pids []int) (sum int) {
	for _, pid := range pids {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		require.NoError(b, err, "CPU time is read from Linux's /proc")
		_, afterName, _ := strings.Cut(string(stat), ") ")
		for _, field := range strings.Fields(afterName)[11:13] {
			ticks, err := strconv.Atoi(field)
			require.NoError(b, err)
			sum += ticks
		}
	}
	return sum
}
