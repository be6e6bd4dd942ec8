//go:build openstack

package openstack_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/openstack/cloudtest"
)

const unifiedLimits = `[quota]
driver = nova.quota.UnifiedLimitsDriver
[oslo_limit]
auth_type = password
auth_url = %s
user_id = %s
password = %s
system_scope = all
endpoint_id = %s
`

// useUnifiedLimits switches nova-api to them, and returns a function that registers one.
func useUnifiedLimits(t *testing.T, env *cloudtest.Env) (register func(resource string, limit int)) {
	keystone, reader := env.Admin.Keystone, env.NewUser(t, "limits", env.Admin, "reader")
	env.SystemScoped(t, reader, "reader")
	var services, endpoints []struct{ ID string }
	keystone.Call(t, http.MethodGet, "/services?type=compute", nil).DecodeKey(t, "services", &services)
	keystone.Call(t, http.MethodGet, "/endpoints?service_id="+services[0].ID, nil).DecodeKey(t, "endpoints", &endpoints)
	settings := fmt.Sprintf(unifiedLimits, keystone.Base, reader.UserID, reader.Password, endpoints[0].ID)
	cloudtest.Reconfigure(t, settings, "nova-api")

	return func(resource string, limit int) {
		var created map[string][]struct{ ID string }
		keystone.Must(t, http.MethodPost, "/registered_limits", object{"registered_limits": []object{
			{"service_id": services[0].ID, "region_id": env.Admin.Region, "resource_name": resource, "default_limit": limit},
		}}, &created)
		t.Cleanup(func() {
			keystone.Must(t, http.MethodDelete, "/registered_limits/"+created["registered_limits"][0].ID, nil, nil)
		})
	}
}

func TestAUnifiedLimitCountsOnlyIfItIsRegistered(t *testing.T) {
	cloudtest.NeedLab(t, "the test changes Nova's quota driver")
	env := cloudtest.New(t)
	if env.NewestMicroversion(t) < 100 {
		t.Skip("before 2025.1, Nova takes a limit that is not registered for 0")
	}
	register := useUnifiedLimits(t, env)
	register("servers", 100)
	nova := env.StartBerth(t, nil).Nova(env.Member)
	// Each has a volume of its own, so Berth creates them one by one, after a look at the quota.
	boot := env.Boot("limited").With("min_count", 2).With("imageRef", "").With("block_device_mapping_v2", []object{{
		"source_type": "image", "uuid": env.Image, "destination_type": "volume", "volume_size": 1, "boot_index": 0, "delete_on_termination": true,
	}}).Hint("data_locality", "strict-local")

	boot.Create(t, nova)
	servers := env.AwaitServers(t, "limited")
	require.Len(t, servers, 2)
	assert.Equal(t, []string{"ACTIVE", "ACTIVE"}, []string{servers[0].Status, servers[1].Status})

	register("class:VCPU", 0)
	assert.Contains(t, boot.Post(t, nova).Expect(t, http.StatusForbidden).String(), "class:VCPU")
	assert.Len(t, env.Servers(t, "limited"), 2)
}
