package e2e

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/scheduler"
)

func TestTheFilesThatNovaRunsOn(t *testing.T) {
	args := []string{
		"--config", writeFile(t, "nova.conf", "[filter_scheduler]\nenabled_filters = ComputeFilter\n"),
		"--config", filepath.Dir(writeFile(t, "50-scheduler.conf", `[filter_scheduler]
available_filters = nova.scheduler.filters.all_filters
available_filters = berth_nova.filter.BerthFilter
enabled_filters = RetryFilter,ComputeFilter,NUMATopologyFilter,BlazarFilter,BerthFilter
weight_classes = nova.scheduler.weights.all_weighers,berth_nova.weigher.BerthWeigher
`)),
	}
	assert.Contains(t, berth(t, 2, append([]string{"check-config"}, args...)...).stderr, `unknown filter "BlazarFilter"`)

	args = append(args, "--config", writeFile(t, "berth.yaml", `
filter_scheduler: {extra_filters: [VolumeAffinityFilter], delegated_filters: [BlazarFilter]}
expression_filters: {Modest: 'host.total_memory_mb <= 4 * request.memory_mb'}
`))
	checked := berth(t, 0, append([]string{"check-config"}, args...)...)
	assert.Contains(t, checked.stderr, "RetryFilter is retired")
	assert.Regexp(t, `(?s)LEFT TO NOVA.*NUMATopologyFilter +on a live OpenStack, Nova applies it.*BlazarFilter.*PCIWeigher.*CrossCellWeigher`, checked.stdout)

	server := twoHostServer(t)
	server.Args = append(server.Args, args...)
	server.Start(t)
	awaitLog(t, server, `"left to Nova" name=NUMATopologyFilter`)
	var decision scheduler.Decision
	server.Client().Must(t, http.MethodPost, "/v1/schedule", oneGBDry, &decision)
	assert.Equal(t, "little", decision.Placements[0].Host)
	if assert.Len(t, decision.Delegated, 1) {
		assert.Equal(t, "BlazarFilter", decision.Delegated[0].Name)
	}
}
