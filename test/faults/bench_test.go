//go:build faults

package faults

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

// BenchmarkClaimsOnEtcd has 64 callers claim over HTTP on 1,000 hosts, with
// three members and the replicas all on this machine.
func BenchmarkClaimsOnEtcd(b *testing.B) {
	const callers = 64
	for _, count := range []int{1, 3} {
		b.Run(fmt.Sprint("replicas=", count), func(b *testing.B) {
			replicas := startReplicas(b, etcdtest.Start(b, 3), count, inventory(b, 1000, 10_000, ""))
			transport := &http.Transport{MaxIdleConnsPerHost: callers}
			defer transport.CloseIdleConnections()
			b.ResetTimer()
			require.NoError(b, berthtest.Parallel(callers, callers, func(caller int) (err error) {
				client := berthtest.Client{Base: replicas[caller%count].URL(), Transport: transport}
				for i := caller; i < b.N && err == nil; i += callers {
					err = client.Try(http.MethodPost, "/v1/schedule", `{"flavor": {"vcpus": 1, "memory_mb": 1024}}`, nil)
				}
				return err
			}))
			b.StopTimer()
			require.Len(b, claims(b, replicas[0].Client()), b.N)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "claims/s")
		})
	}
}
