//go:build openstack

package openstack_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestOutageOfCinderStopsOnlyHintedBoots(t *testing.T) {
	env := cloudtest.New(t)
	host := env.Hosts[1]
	volume := env.NewVolume(t, env.Member, host)
	berth := env.StartBerth(t, nil)
	nova, create := berth.Nova(env.Member), memberCLI(t, env, berth)
	hinted := env.Boot("hinted").Beside(volume)

	startCinder := cloudtest.StopService(t, "cinder-api")
	novaFault(t, hinted.Post(t, nova), http.StatusServiceUnavailable, "serviceUnavailable")
	_, err := create("hinted", beside(volume))
	require.ErrorContains(t, err, "503")
	require.Empty(t, env.Servers(t, ""))
	env.AwaitActive(t, env.Boot("plain").Create(t, nova))

	startCinder()
	assert.Equal(t, host.Name, env.AwaitActive(t, hinted.Create(t, nova)).Host, "the failure must not be cached")
}

func TestOutageOfPlacementMakesBerthUnreadyUntilItEnds(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, berthtest.Config{"source.max_age": "5s"})

	startPlacement := cloudtest.StopService(t, "placement")
	awaitStatus(t, berth.Client(), "/readyz", http.StatusServiceUnavailable)
	berth.Client().Must(t, http.MethodGet, "/healthz", nil, nil)
	novaFault(t, env.Boot("stale").Post(t, berth.Nova(env.Member)), http.StatusServiceUnavailable, "serviceUnavailable")
	assert.Empty(t, env.Servers(t, ""))

	startPlacement()
	awaitStatus(t, berth.Client(), "/readyz", http.StatusOK)
}
