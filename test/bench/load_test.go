package bench

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/simulate/synthetic"
	"github.com/berth/berth/test/berthtest"
)

const small = `"flavor": {"vcpus": 1, "memory_mb": 512}`

var roomy = synthetic.Shape{VCPUs: 4096, MemoryGB: 4096, DiskGB: 1000, PoolGB: 10_000}

type claimsPage struct {
	Claims     []struct{}
	NextMarker string `json:"next_marker"`
}

// BenchmarkManyClaims reads a large ledger. Claims with a volume are in the locality report too.
func BenchmarkManyClaims(b *testing.B) {
	for _, size := range []struct{ claims, volumes int }{{5000, 0}, {50_000, 0}, {50_000, 1}, {500_000, 1}} {
		claims, volumes := size.claims, strings.Repeat(`{"size_gb": 1}`, size.volumes)
		b.Run(fmt.Sprint(claims, " claims of ", size.volumes, " volumes"), func(b *testing.B) {
			server := serverOn(b, synthetic.Uniform(1000, roomy))
			server.Start(b)
			client := server.Client()
			for host := range claims / 1000 {
				client.Must(b, http.MethodPost, "/v1/schedule", fmt.Sprintf(
					`{%s, "num_instances": 1000, "hosts": [%q], "volumes": [%s]}`,
					small, synthetic.HostName(host), volumes), nil)
			}
			b.Run("list all", func(b *testing.B) {
				for b.Loop() {
					listed := 0
					for page := (claimsPage{}); listed == 0 || page.NextMarker != ""; listed += len(page.Claims) {
						path := "/v1/claims?limit=1000&marker=" + page.NextMarker
						page = claimsPage{}
						client.Must(b, http.MethodGet, path, nil, &page)
					}
					require.Equal(b, claims, listed)
				}
			})
			b.Run("a page of one host", func(b *testing.B) {
				for b.Loop() {
					client.Must(b, http.MethodGet, "/v1/claims?limit=10&host="+synthetic.HostName(3), nil, nil)
				}
			})
			// /healthz shows what any second caller costs, on the same cores.
			for _, path := range []string{"healthz", "metrics"} {
				b.Run("dry runs beside "+path, func(b *testing.B) { dryRunsBeside(b, client, "/"+path) })
			}
		})
	}
}

func dryRunsBeside(b *testing.B, client berthtest.Client, path string) {
	ctx, stop := context.WithCancel(b.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	reader.Go(func() {
		for ctx.Err() == nil {
			if err := client.Try(http.MethodGet, path, nil, nil); err != nil {
				b.Error(err)
				return
			}
		}
	})
	for b.Loop() {
		client.Must(b, http.MethodPost, "/v1/schedule", `{`+small+`, "dry_run": true}`, nil)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "dry-runs/s")
}

// BenchmarkTimeout asks for instances of 24 volumes, which four pools nearly take: the slowest kind of host to
// judge. It reports how long after the timeout the 503 came.
func BenchmarkTimeout(b *testing.B) {
	const timeout = 2 * time.Second
	bySize(b, []int{1000, 10_000}, func(b *testing.B, hosts int) {
		cloud := synthetic.Uniform(hosts, synthetic.Shape{VCPUs: 64, MemoryGB: 256, DiskGB: 1000})
		for i := range 4 * hosts {
			cloud.Cloud.Pools = append(cloud.Cloud.Pools, hoststate.Pool{
				Name:  fmt.Sprint(synthetic.HostName(i/4), "@lvm#", i%4),
				Total: hoststate.GB(230), Free: hoststate.GB(230), OverSubscription: 1,
			})
		}
		server := serverOn(b, cloud)
		server.Config["server.request_timeout"] = timeout.String()
		server.Start(b)
		var volumes []string
		for i := range 24 {
			volumes = append(volumes, fmt.Sprintf(`{"size_gb": %d}`, 27+i))
		}
		for _, mode := range []hoststate.Locality{hoststate.StrictLocal, hoststate.BestEffort} {
			b.Run(string(mode), func(b *testing.B) {
				body := fmt.Sprintf(`{%s, "num_instances": %d, "locality": %q, "volumes": [%s]}`,
					small, hosts/10, mode, strings.Join(volumes, ","))
				for b.Loop() {
					server.Client().Call(b, http.MethodPost, "/v1/schedule", body).Expect(b, http.StatusServiceUnavailable)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric((b.Elapsed()/time.Duration(b.N)-timeout).Seconds()*1000, "ms-late")
				var held claimsPage
				server.Client().Must(b, http.MethodGet, "/v1/claims", nil, &held)
				require.Empty(b, held.Claims)
			})
		}
	})
}

// BenchmarkUnreadAnswers has 100 callers ask for explain, and read no more than the head of the answer.
func BenchmarkUnreadAnswers(b *testing.B) {
	bySize(b, []int{2000, 20_000}, func(b *testing.B, hosts int) {
		server := serverOn(b, synthetic.Uniform(hosts, roomy))
		server.Start(b)
		idle, refused := peakMiB(b, server.PID()), 0
		for b.Loop() {
			callers := make([]net.Conn, 100)
			for i := range callers {
				var err error
				callers[i], err = net.Dial("tcp", server.Addr)
				require.NoError(b, err)
				_, err = callers[i].Write(scheduleRequest(server.Addr, `{`+small+`, "dry_run": true, "explain": true}`))
				require.NoError(b, err)
			}
			for _, caller := range callers {
				head, err := bufio.NewReader(caller).ReadString('\n')
				require.NoError(b, err)
				require.Regexp(b, `^HTTP/1.1 (200|429)`, head)
				refused += strings.Count(head, "429")
			}
			for _, caller := range callers {
				require.NoError(b, caller.Close())
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(refused)/float64(b.N), "refused")
		b.ReportMetric(idle, "idle-MiB")
		b.ReportMetric(peakMiB(b, server.PID()), "peak-MiB")
	})
}
