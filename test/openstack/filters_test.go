//go:build openstack

package openstack_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestFiltersReadWhatTheCloudExposes(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, berthtest.Config{
		"filter_scheduler.extra_filters":                   []string{"JsonFilter", "SimpleCIDRAffinityFilter", "NumInstancesFilter"},
		"scheduler.query_placement_for_image_type_support": true,
	})
	host := env.Hosts[1].Name
	var decision scheduler.Decision
	berth.V1(env.Admin).Must(t, http.MethodPost, "/schedule", object{
		"flavor":  object{"vcpus": 1, "memory_mb": 1, "extra_specs": object{"hypervisor_version": ">= 1", "capabilities:cpu_info:arch": "s!= none"}},
		"image":   object{"id": env.Image},
		"dry_run": true,
		"scheduler_hints": object{
			"query": `["and", "$hypervisor_type", "$host_ip", ["=", "$host", "` + host + `"]]`, "build_near_host_ip": "192.0.2.1", "cidr": "/0",
		},
	}, &decision)
	assert.Empty(t, decision.Delegated)
	assert.Equal(t, host, decision.Placements[0].Host)
	assert.Empty(t, decision.Placements[0].Alternates)
}

func TestAFilterThatNeedsAHiddenFactIsLeftToNova(t *testing.T) {
	env := cloudtest.New(t)
	tap := newNovaTap(t, env)
	// Taking the hidden count for 0 would reject every host.
	berth := env.StartBerth(t, berthtest.Config{
		"boot_api.nova_url": tap.url, "filter_scheduler.extra_filters": []string{"IoOpsFilter"}, "filter_scheduler.max_io_ops_per_host": 0,
	})
	env.AwaitActive(t, env.Boot("unpinned").Create(t, berth.Nova(env.Member)))
	assert.Empty(t, tap.serviceTokens())
}
