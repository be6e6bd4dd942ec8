package planning_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
)

// scraper runs the gauges, and returns what reads the first series of each.
func scraper(t *testing.T, p *planning.Planner) func() map[string]float64 {
	gauges, registry := planning.NewGauges(p, time.Hour, slog.New(slog.DiscardHandler)), prometheus.NewRegistry()
	registry.MustRegister(gauges)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, gauges.Run(t.Context())) })
	t.Cleanup(running.Wait)
	return func() map[string]float64 {
		values := map[string]float64{}
		for _, family := range must(registry.Gather()) {
			values[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue()
		}
		return values
	}
}

func TestCountsAndGaugesFollowConcurrentClaims(t *testing.T) {
	p := load(t, hosts(16384, 16384)+"flavors: [{name: small, vcpus: 1, memory_mb: 1024}]")
	scrape := scraper(t, p)
	var claiming sync.WaitGroup
	claiming.Go(func() {
		for range 20 {
			must(p.Scheduler.Schedule(t.Context(), sized(1, 1024)))
		}
	})
	for last := 32; last > 12; scrape() {
		fits := must(p.Capacity(t.Context(), sized(1, 1024))).Fits
		require.LessOrEqual(t, fits, last)
		last = fits
	}
	claiming.Wait()
	require.Eventually(t, func() bool {
		values := scrape()
		return values["berth_capacity_instances"] == 12 && values["berth_headroom_stranded_servers"] == 4
	}, time.Minute, time.Millisecond)
}

func TestALiveCloudIsListedOnceAnIntervalAndAFailureLeavesNoZeros(t *testing.T) {
	calls := make(chan struct{}, 10)
	scrape := scraper(t, &planning.Planner{
		Scheduler: load(t, hosts(4096)).Scheduler,
		Flavors: func(context.Context) ([]hoststate.Flavor, error) {
			calls <- struct{}{}
			return nil, errors.New("no answer")
		},
	})
	require.Eventually(t, func() bool { return scrape()["berth_headroom_survives"] == 1 }, time.Minute, time.Millisecond)
	for range 5 {
		assert.NotContains(t, scrape(), "berth_capacity_free")
	}
	assert.Len(t, calls, 1)
}
