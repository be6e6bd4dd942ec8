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

func TestAClaimSurvivesACrashAndEndsWhenItsServerIsSeen(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, berthtest.Config{"source.refresh_interval": "1h", "source.max_age": "2h"})
	host := env.Hosts[1]

	id := env.Boot("seen").Beside(env.NewVolume(t, env.Member, host)).Create(t, berth.Nova(env.Member))
	require.Equal(t, []cloudtest.Claim{{InstanceID: id, Host: host.Name}}, berth.Claims(t))

	berth.Kill(t)
	berth.Config["source.refresh_interval"] = "1s"
	berth.Start(t)
	berth.AwaitNoClaims(t)
	assert.Equal(t, host.Name, env.AwaitActive(t, id).Host)
}

// Claims last an hour here, so none of these can end by expiry.
func TestAClaimEnds(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)
	nova := berth.Nova(env.Member)
	boot := env.Boot("claimed").Beside(env.NewVolume(t, env.Member, env.Hosts[0]))

	t.Run("when Nova refuses", func(t *testing.T) {
		answer := boot.With("key_name", env.Name("absent")).Post(t, nova)
		assert.Contains(t, novaFault(t, answer, http.StatusBadRequest, "badRequest"), "key_name")
		assert.Empty(t, berth.Claims(t))
	})
	t.Run("when the build fails", func(t *testing.T) {
		// Only the compute node finds out that the address is in no subnet.
		id := boot.With("networks", []object{{"uuid": env.Network, "fixed_ip": "192.0.2.1"}}).Create(t, nova)
		require.Equal(t, "ERROR", env.AwaitServer(t, id).Status)
		berth.AwaitNoClaims(t)
	})
	t.Run("when the server is deleted at once", func(t *testing.T) {
		nova.Must(t, http.MethodDelete, "/servers/"+boot.Create(t, nova), nil, nil)
		berth.AwaitNoClaims(t)
	})
	t.Run("when the servers of a multi-create are seen", func(t *testing.T) {
		boot.With("min_count", 2).With("return_reservation_id", true).Post(t, nova).Expect(t, http.StatusAccepted)
		berth.AwaitNoClaims(t)
	})
}
