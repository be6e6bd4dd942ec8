package e2e

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

func TestHangupReloadsTheHostMapAndCountsWhatNeedsARestart(t *testing.T) {
	conf := writeFile(t, "more.yaml", "")
	server := twoHostServer(t)
	server.Args = append(server.Args, "--config", conf)
	server.Start(t)
	reload := func(content, logged string) {
		require.NoError(t, os.WriteFile(conf, []byte(content), 0o600))
		server.Signal(t, syscall.SIGHUP)
		awaitLog(t, server, logged)
	}
	hinted := strings.TrimSuffix(oneGBDry, "}") +
		`, "scheduler_hints": {"same_host_volume_id": "7c9e6679-7425-40de-944b-e07fc1f90ae7"}}`
	assert.Equal(t, "little", hostFor(t, server.Client(), hinted))

	reload("volume_affinity: {host_map: {little: big}}", "configuration reloaded")
	assert.Equal(t, "big", hostFor(t, server.Client(), hinted))

	reload("claims: {ttl: 1h}", "keys=claims.ttl\n")
	assert.Equal(t, "little", hostFor(t, server.Client(), hinted))
	assert.Contains(t, metricsOf(t, server), `berth_config_reloads_total{outcome="ok"} 1`)
	assert.Contains(t, metricsOf(t, server), `berth_config_reloads_total{outcome="needs_restart"} 1`)
}

func TestClaimsOnARenamedHostAreWarnedOfAndKept(t *testing.T) {
	cloud := writeFile(t, "cloud.yaml", twoHosts)
	server := berthtest.NewServer(t, "--inventory", cloud)
	server.Start(t)
	require.Equal(t, "big", hostFor(t, server.Client(), strings.TrimSuffix(oneGB, "}")+`, "instance_ids": ["vm"]}`))
	server.Stop(t)

	require.NoError(t, os.WriteFile(cloud, []byte(strings.Replace(twoHosts, "big", "large", 1)), 0o600))
	server.Start(t)
	awaitLog(t, server, "claims=1 missing=1 names=big\n")
	assert.Contains(t, metricsOf(t, server), "\nberth_claims_orphaned 1\n")
	assert.Contains(t, berth(t, 0, "claims", "list", "--host", "big", "--url", server.URL()).stdout, "vm")
	server.Client().Must(t, http.MethodDelete, "/v1/claims/vm", nil, nil)
	assert.Contains(t, metricsOf(t, server), "\nberth_claims_orphaned 0\n")
}
