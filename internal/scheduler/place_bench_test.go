package scheduler_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/simulate/synthetic"
	"github.com/berth/berth/test/fleetgen"
)

// BenchmarkBesideALongRequest times a claim under a filter that is asked about each of 20,000
// hosts: alone, and while another caller keeps asking for 1,000 instances.
func BenchmarkBesideALongRequest(b *testing.B) {
	for _, name := range []string{"alone", "beside"} {
		b.Run(name, func(b *testing.B) {
			cloud := synthetic.Uniform(20_000, synthetic.Shape{VCPUs: 64, MemoryGB: 256, DiskGB: 1000})
			r := startOn(b, &inventory.Inventory{Contents: *cloud}, setup{config: func(cfg *config.Config) {
				cfg.ExpressionFilters = map[string]string{
					"Slow": "host.free_memory_mb > request.memory_mb && host.name != 'x'",
				}
			}})
			ctx, stop := context.WithCancel(b.Context())
			var long sync.WaitGroup
			long.Go(func() {
				for name == "beside" && ctx.Err() == nil {
					_, _ = r.Schedule(ctx, several(1000, ask(1024))) // It ends with ctx.
				}
			})
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				r.place(ask(1024))
				slowest = max(slowest, time.Since(began))
			}
			stop()
			long.Wait()
			b.ReportMetric(float64(slowest.Microseconds())/1000, "slowest-ms")
		})
	}
}

// BenchmarkDryRunOfMany places 1,000 instances on 60,000 hosts, while nobody else waits for the host state.
func BenchmarkDryRunOfMany(b *testing.B) {
	r := startOn(b, &inventory.Inventory{Contents: *fleetgen.Generate(fleetgen.Large)}, setup{})
	req := ask(2048)
	req.Flavor.VCPUs, req.Flavor.RootGB, req.Count, req.DryRun = 1, 20, 1000, true
	b.ReportAllocs()
	for b.Loop() {
		r.place(req)
	}
}
