package locality

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/scheduler"
)

func TestScrapesAndPagesShareTheReportOfALargeInventoryForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, err := inventory.Parse("cloud.yaml",
			[]byte("hosts: [{name: a, vcpus: {total: 1}, memory_mb: {total: 1}, disk_gb: {total: 1}}]"))
		require.NoError(t, err)
		s := scheduler.New(scheduler.Options{Chain: &scheduler.Chain{}, Catalog: file})
		s.Replace(&file.Cloud)
		go func() { _ = s.Run(t.Context()) }()
		monitor, registry := Inventory{File: file, Scheduler: s}.Monitor(), prometheus.NewPedanticRegistry()
		registry.MustRegister(monitor)
		reusedAfter := func(pause time.Duration) bool {
			before, err := monitor.Report(t.Context())
			require.NoError(t, err)
			time.Sleep(pause)
			_, err = registry.Gather()
			require.NoError(t, err)
			return monitor.latest.Load() == before
		}
		assert.False(t, reusedAfter(time.Nanosecond), "a small inventory")

		_, err = s.Schedule(t.Context(), &scheduler.Request{Count: 1000})
		require.NoError(t, err)
		assert.True(t, reusedAfter(lifetimePerThousand/2))
		assert.False(t, reusedAfter(lifetimePerThousand/2))
	})
}
