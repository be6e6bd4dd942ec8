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

func TestNovasWayOfFailingNeverDropsAHint(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, berthtest.Config{"boot_api.no_valid_host": "nova"})
	// No host has both volumes, which Nova alone would not notice.
	apart := []string{env.NewVolume(t, env.Member, env.Hosts[0]), env.NewVolume(t, env.Member, env.Hosts[1])}

	server := env.AwaitServer(t, env.Boot("doomed").Hint("same_host_volume_id", apart).Create(t, berth.Nova(env.Member)))
	assert.Equal(t, "ERROR", server.Status)
	assert.Contains(t, server.Fault.Message, "No valid host")
	assert.Empty(t, server.Host)
	assert.Empty(t, berth.Claims(t))
}

func TestAFlavorThatOnlyNovaCanJudgeIsPinnedOnlyByAHint(t *testing.T) {
	env := cloudtest.New(t)
	tap := newNovaTap(t, env)
	berth := env.StartBerth(t, berthtest.Config{"boot_api.nova_url": tap.url})
	flavor, host := env.NewFlavor(t, "numa", 512), env.Hosts[1]
	env.Admin.Nova.Must(t, http.MethodPost, "/flavors/"+flavor+"/os-extra_specs", object{"extra_specs": object{"hw:numa_nodes": "1"}}, nil)
	boot := env.Boot("numa").With("flavorRef", flavor)

	env.AwaitServer(t, boot.Create(t, berth.Nova(env.Member)))
	assert.Empty(t, tap.serviceTokens())
	env.AwaitServer(t, boot.Beside(env.NewVolume(t, env.Member, host)).Create(t, berth.Nova(env.Member)))
	assert.Len(t, tap.serviceTokens(), 1)
	berth.AwaitNoClaims(t)
}

func TestABootWithAPlainPortIsPinned(t *testing.T) {
	env := cloudtest.New(t)
	tap := newNovaTap(t, env)
	nova := env.StartBerth(t, berthtest.Config{"boot_api.nova_url": tap.url}).Nova(env.Member)
	var port struct{ ID string }
	env.Member.Neutron.Call(t, http.MethodPost, "/v2.0/ports", object{"port": object{"network_id": env.Network}}).
		Expect(t, http.StatusCreated).DecodeKey(t, "port", &port)
	t.Cleanup(func() { env.Admin.Neutron.Must(t, http.MethodDelete, "/v2.0/ports/"+port.ID, nil, nil) })

	env.AwaitActive(t, env.Boot("port").With("networks", []object{{"port": port.ID, "uuid": ""}}).Create(t, nova))
	assert.Len(t, tap.serviceTokens(), 1)
}

func TestAMultiCreateUnderAQuota(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)
	nova := berth.Nova(memberWithQuota(t, env, 2))

	t.Run("a split that exceeds it creates nothing", func(t *testing.T) {
		strictly(env.Boot("none")).With("min_count", 3).Post(t, nova).Expect(t, http.StatusForbidden)
		assert.Empty(t, env.Servers(t, ""))
		assert.Empty(t, berth.Claims(t))
	})
	t.Run("max_count is lowered to it", func(t *testing.T) {
		strictly(env.Boot("most")).With("max_count", 5000).Create(t, nova)
		servers := env.AwaitServers(t, "most")
		require.Len(t, hostsOf(t, servers), 2)
		assert.Equal(t, []string{env.Name("most-1"), env.Name("most-2")}, []string{servers[0].Name, servers[1].Name})
		assert.NotEqual(t, servers[0].ReservationID, servers[1].ReservationID)
	})
}

// strictly gives each server a new volume that must be local, which leaves many hosts.
func strictly(boot cloudtest.Boot) cloudtest.Boot {
	return boot.Hint("data_locality", "strict-local").With("block_device_mapping_v2", []object{
		{"source_type": "blank", "destination_type": "volume", "volume_size": 1, "boot_index": -1, "delete_on_termination": true},
		{"source_type": "image", "destination_type": "local", "uuid": boot.Server["imageRef"], "boot_index": 0},
	})
}

// memberWithQuota returns the member of a new project that may have this many servers.
func memberWithQuota(t *testing.T, env *cloudtest.Env, servers int) *cloudtest.Account {
	t.Helper()
	var project struct{ ID string }
	env.Admin.Keystone.Call(t, http.MethodPost, "/projects", object{"project": object{"name": env.Name("quota")}}).
		Expect(t, http.StatusCreated).DecodeKey(t, "project", &project)
	t.Cleanup(func() {
		env.Admin.Nova.Must(t, http.MethodDelete, "/os-quota-sets/"+project.ID, nil, nil)
		env.Admin.Keystone.Must(t, http.MethodDelete, "/projects/"+project.ID, nil, nil)
	})
	env.Admin.Nova.Must(t, http.MethodPut, "/os-quota-sets/"+project.ID, object{"quota_set": object{"instances": servers}}, nil)
	in := *env.Member
	in.ProjectID = project.ID
	return env.NewUser(t, "limited", &in, "member")
}
