package bench

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/simulate/synthetic"
	"github.com/berth/berth/test/berthtest"
)

// BenchmarkDecisionLog is BenchmarkClaims on two servers in turn, of which one keeps no decisions at all.
func BenchmarkDecisionLog(b *testing.B) {
	const callers, each, on, off = 64, 100, 0, 1
	var servers [2]*berthtest.Server
	for i := range servers {
		servers[i] = serverOn(b, synthetic.Uniform(1000, roomy))
		if i == off {
			servers[i].Config["decisions.keep"] = 0
		}
		servers[i].Start(b)
	}
	var took [2]time.Duration
	for round := 0; b.Loop(); round++ {
		for _, i := range [...]int{round % 2, 1 - round%2} {
			began := time.Now()
			require.NoError(b, berthtest.Parallel(callers, callers, func(int) error { return claim(servers[i].Addr, each) }))
			// A reader has the rest stored, which must not run on into the other server's turn.
			servers[i].Client().Must(b, http.MethodGet, "/v1/decisions?limit=1", nil, nil)
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*callers*each)/took[on].Seconds(), "claims/s-on")
	b.ReportMetric(float64(b.N*callers*each)/took[off].Seconds(), "claims/s-off")
	b.ReportMetric(100*(1-took[off].Seconds()/took[on].Seconds()), "%-lost")
}
