package server

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/config"
)

func TestAReloadNamesEveryChangeThatItDoesNotApply(t *testing.T) {
	first, next := config.Default(), config.Default()
	first.Source.OSCloud, next.Source.OSCloud = "prod", "prod"
	next.Scheduler.MaxAttempts, next.Log.Level, next.PluginOptions = 9, "warn", map[string]string{"a": "b"}
	next.Scheduler.DiscoverHostsInCellsInterval, next.FilterScheduler.ImagePropsWeightMultiplier = 5, 2
	next.Locality.SchedulerNames, next.Server.TLSCertFile, next.Log.Format = []string{"other"}, "new.crt", "json"
	assert.Equal(t, []string{
		"scheduler.discover_hosts_in_cells_interval", "filter_scheduler.image_props_weight_multiplier",
		"locality.scheduler_names", "server.tls_cert_file", "log.format",
	}, keysThatNeedRestart(first, next))

	first.FilterScheduler.ImagePropsWeightMultiplier, first.Server.TLSCertFile = 1, "old.crt"
	assert.Equal(t, []string{"scheduler.discover_hosts_in_cells_interval", "locality.scheduler_names", "log.format"},
		keysThatNeedRestart(first, next))
}
