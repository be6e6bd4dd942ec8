//go:build openstack

package openstack_test

import (
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestScheduleRouteAndCommandLineOnALiveCloud(t *testing.T) {
	env := cloudtest.New(t)
	host := env.Hosts[1]
	request := object{
		"flavor":          object{"id": env.NewFlavor(t, "small", 256)},
		"scheduler_hints": object{"same_host_volume_id": env.NewVolume(t, env.Member, host)},
	}
	berth := env.StartBerth(t, berthtest.Config{"volume_affinity.cache_ttl": "1h"})
	require.NoError(t, berthtest.Parallel(10, 10, func(int) error {
		return berth.V1(env.Admin).Try(http.MethodPost, "/schedule", request, nil)
	}))

	metrics := string(berth.Client().Call(t, http.MethodGet, "/metrics", nil).Expect(t, http.StatusOK).Body)
	assert.Contains(t, metrics, "\nberth_volume_cache_misses_total 1\n")
	assert.Contains(t, metrics, "\nberth_volume_cache_hits_total 9\n")
	assert.Regexp(t, `berth_cloud_calls_total{outcome="ok",service="volume"} [1-9]`, metrics)
	assert.Regexp(t, `berth_host_state_age_seconds (0\.|[1-9])`, metrics)

	list := exec.CommandContext(t.Context(), berthtest.Binary(t), "claims", "list", "--url", berth.URL(), "--os-cloud", cloudtest.ServiceCloud())
	list.Env = berthtest.Environ(berth.Env...)
	table, err := list.CombinedOutput()
	require.NoError(t, err, "%s", table)
	assert.Regexp(t, `^INSTANCE.*\n(\S+ +`+host.Name+` .*MEMORY_MB=256.*\n){10}$`, string(table))
}
