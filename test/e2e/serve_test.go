package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/test/berthtest"
)

func claimsOf(t *testing.T, server *berthtest.Server) (claims []scheduler.Claim) {
	t.Helper()
	server.Client().Call(t, http.MethodGet, "/v1/claims", nil).Expect(t, 200).DecodeKey(t, "claims", &claims)
	return claims
}

func TestClaimsSurviveACrash(t *testing.T) {
	server := twoHostServer(t)
	server.Start(t)
	require.NoError(t, berthtest.Parallel(12, 12, func(int) error {
		return server.Client().Try(http.MethodPost, "/v1/schedule", oneGB, nil)
	}))
	before := claimsOf(t, server)
	require.Len(t, before, 12)

	server.Kill(t)
	server.Start(t)
	assert.Equal(t, before, claimsOf(t, server))
	server.Client().Call(t, http.MethodPost, "/v1/schedule", oneGB).Expect(t, 409)
	server.Client().Call(t, http.MethodDelete, "/v1/claims/"+before[0].InstanceID, nil).Expect(t, 204)

	server.Stop(t)
	server.Start(t)
	assert.Equal(t, before[0].Host, hostFor(t, server.Client(), oneGB))
}

func TestOnlyTheDemoForgets(t *testing.T) {
	for source, kept := range map[*berthtest.Server]int{berthtest.NewServer(t): 0, twoHostServer(t): 1} {
		state := t.TempDir()
		source.DataDir, source.Env = "", []string{"XDG_STATE_HOME=" + state}
		source.Start(t)
		hostFor(t, source.Client(), oneGB)
		source.Stop(t)
		source.Start(t)
		assert.Len(t, claimsOf(t, source), kept)
		folders, _ := filepath.Glob(filepath.Join(state, "berth"))
		assert.Len(t, folders, kept)
	}
}

func TestSecondServerIsRefusedTheAddressAndTheData(t *testing.T) {
	server := twoHostServer(t)
	server.Start(t)
	assert.Contains(t, berth(t, 1, "serve", "--listen", server.Addr).stderr, "address already in use")
	assert.Regexp(t, "berth: .*"+server.DataDir,
		berth(t, 1, "serve", "--listen", "127.0.0.1:0", "--data-dir", server.DataDir).stderr)
}

func TestOpenAddressNeedsAToken(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		assert.Contains(t, berth(t, 2, "serve", "--listen", address).stderr, "server.token")
	}
}

func TestHangupReloadsTheChain(t *testing.T) {
	conf := writeFile(t, "nova.conf", "")
	server := twoHostServer(t)
	server.Args = append(server.Args, "--config", conf)
	server.Start(t)
	reload := func(content, logged string) {
		require.NoError(t, os.WriteFile(conf, []byte(content), 0o600))
		server.Signal(t, syscall.SIGHUP)
		awaitLog(t, server, logged)
	}
	assert.Equal(t, "big", hostFor(t, server.Client(), oneGBDry))

	reload("[DEFAULT]\nram_allocation_ratio = 2\n[filter_scheduler]\nram_weight_multiplier = -1\n", "configuration reloaded")
	assert.Equal(t, "little", hostFor(t, server.Client(), oneGBDry))
	assert.Contains(t, server.Log(t), "need a restart\" keys=ram_allocation_ratio\n")

	reload("[filter_scheduler]\nenabled_filters = RumFilter\n", "the old configuration stays")
	assert.Equal(t, "little", hostFor(t, server.Client(), oneGBDry))
	assert.Contains(t, metricsOf(t, server), `berth_config_reloads_total{outcome="failed"} 1`)
}

// beginRequest returns once the handler is waiting for a body of oneGB's length.
func beginRequest(t *testing.T, server *berthtest.Server) (net.Conn, func() int) {
	conn, err := net.Dial("tcp", server.Addr)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(berthtest.Patience)))
	fmt.Fprintf(conn,
		"POST /v1/schedule HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(oneGB))
	answers := bufio.NewReader(conn)
	nextStatus := func() int {
		answer, err := http.ReadResponse(answers, nil)
		require.NoError(t, err)
		defer answer.Body.Close()
		return answer.StatusCode
	}
	require.Equal(t, http.StatusContinue, nextStatus())
	return conn, nextStatus
}

func TestShutdownFinishesARequestInProgress(t *testing.T) {
	server := twoHostServer(t)
	server.Start(t)
	conn, nextStatus := beginRequest(t, server)
	server.Signal(t, syscall.SIGTERM)
	awaitLog(t, server, "shutting down")
	fmt.Fprint(conn, oneGB)
	assert.Equal(t, 200, nextStatus())
	assert.Zero(t, server.Wait(t))

	server.Start(t)
	assert.Len(t, claimsOf(t, server), 1)
}

func TestStalledCallerHoldsOnlyItsSlot(t *testing.T) {
	server := twoHostServer(t)
	server.Config = berthtest.Config{"server.max_concurrent_requests": 1, "server.shutdown_timeout": "50ms"}
	server.Start(t)
	beginRequest(t, server)
	assert.Equal(t, "1",
		server.Client().Call(t, http.MethodPost, "/v1/schedule", oneGB).Expect(t, 429).Header.Get("Retry-After"))
	server.Client().Must(t, http.MethodGet, "/readyz", nil, nil)
	server.Stop(t)
	assert.Contains(t, server.Log(t), "were cut off")
}

func TestStalledBodyTimesOut(t *testing.T) {
	server := twoHostServer(t)
	server.Config["server.request_timeout"] = "2s"
	server.Start(t)
	_, nextStatus := beginRequest(t, server)
	assert.Equal(t, http.StatusRequestTimeout, nextStatus())
}

func metricsOf(t *testing.T, server *berthtest.Server) string {
	return string(server.Client().Call(t, http.MethodGet, "/metrics", nil).Expect(t, 200).Body)
}

func TestMetricsAndLog(t *testing.T) {
	server := twoHostServer(t)
	server.Config["log.format"] = "json"
	server.Start(t)
	const hinted = `{"flavor": {"memory_mb": 3000, "extra_specs": {"x:y": "private"}},
		"scheduler_hints": {"same_host_volume_id": "7c9e6679-7425-40de-944b-e07fc1f90ae7"}}`
	id := server.Client().Call(t, http.MethodPost, "/v1/schedule", hinted).Expect(t, 200).Header.Get(requestid.Header)
	server.Client().Call(t, http.MethodPost, "/v1/schedule", hinted).Expect(t, 409)

	metrics := metricsOf(t, server)
	for _, line := range []string{
		`berth_decisions_total{dry_run="false",outcome="placed"} 1`,
		`berth_decisions_total{dry_run="false",outcome="no_valid_host"} 1`,
		`berth_decision_duration_seconds_count 2`,
		`berth_filter_hosts_removed_total{filter="VolumeAffinityFilter"} 2`,
		`berth_filter_hosts_removed_total{filter="RamFilter"} 1`,
		`berth_volume_cache_misses_total 1`, `berth_volume_cache_hits_total 1`,
		`berth_hosts 2`, `berth_claims 1`, `berth_ready 1`,
	} {
		assert.Contains(t, metrics, "\n"+line+"\n")
	}
	server.Stop(t) // The log is then complete.
	assert.Regexp(t, `"status":200.*"host":"little","request_id":"`+id, server.Log(t))
	assert.NotContains(t, server.Log(t), "private")
}

func TestStartsWhileTheCloudIsDown(t *testing.T) {
	keystone := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(keystone.Close)
	server := berthtest.NewServer(t)
	server.Env = []string{"OS_AUTH_URL=" + keystone.URL, "OS_USER_ID=u", "OS_PASSWORD=hunter2", "OS_PROJECT_ID=p"}
	server.Launch(t)
	awaitLog(t, server, "source=openstack")
	client := server.Client()
	client.Call(t, http.MethodGet, "/healthz", nil).Expect(t, 200)
	client.Call(t, http.MethodGet, "/readyz", nil).Expect(t, 503)
	client.Call(t, http.MethodPost, "/v1/schedule", oneGB).Expect(t, 401)
	client.With("X-Auth-Token", "hunter2").Call(t, http.MethodPost, "/v1/schedule", oneGB).Expect(t, 503)
	assert.Contains(t, metricsOf(t, server), `berth_cloud_calls_total{outcome="server_error",service="identity"}`)
	server.Stop(t) // The log is then complete.
	assert.NotContains(t, server.Log(t), "hunter2")
}
