//go:build openstack

package storage

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// patient gives a burst on a small machine all the time that a test has.
var patient = berthtest.Config{"server.request_timeout": "3m", "boot_api.volume_timeout": "2m", "source.timeout": "2m", "source.refresh_interval": "3s"}

func TestConcurrentBootsHaveTheirRootVolumeOnTheirHost(t *testing.T) {
	const boots = 20
	env := cloudtest.New(t)
	client := nova(env.StartBerth(t, patient), env)
	require.NoError(t, berthtest.Parallel(boots, boots, func(i int) error {
		return client.Try(http.MethodPost, "/servers", fromImage(env, fmt.Sprint("web", i), 1), nil)
	}))
	servers := env.AwaitServers(t, "")
	assert.Len(t, servers, boots)
	assertLocal(t, env, servers)
}

func TestABurstOverbooksNoPoolAndLeavesNoOrphan(t *testing.T) {
	env := cloudtest.New(t)
	var pools []struct {
		Capabilities struct {
			Total int `json:"total_capacity_gb"`
		}
	}
	env.Admin.Cinder.Call(t, http.MethodGet, "/scheduler-stats/get_pools?detail=true", nil).DecodeKey(t, "pools", &pools)
	sizeGB := pools[0].Capabilities.Total * 3 / 5 // One fits in each pool.
	client := nova(env.StartBerth(t, patient), env)

	var accepted atomic.Int32
	burst := func(name string) {
		require.NoError(t, berthtest.Parallel(4*len(env.Hosts), 4*len(env.Hosts), func(i int) error {
			answer, err := client.Do(http.MethodPost, "/servers", strict(fromImage(env, fmt.Sprint(name, i), sizeGB)))
			if answer.Status == http.StatusAccepted {
				accepted.Add(1)
			} else if err == nil {
				assert.Equal(t, http.StatusConflict, answer.Status)
				assert.Contains(t, string(answer.Body), "CapacityFilter", "Berth must refuse, and not wait for Cinder to")
			}
			return err
		}))
	}
	burst("first")
	servers := env.AwaitServers(t, "")
	burst("late") // The servers are reported by now, and their volumes may not be.
	assert.Len(t, env.Hosts, int(accepted.Load()))
	assertLocal(t, env, servers)
	hosts := map[string]bool{}
	for _, server := range servers {
		hosts[server.Host] = true
	}
	assert.Len(t, hosts, len(env.Hosts))
}

func TestAMultiCreateKeepsTypeOwnerAndDeleteOnTermination(t *testing.T) {
	t.Parallel()
	env := cloudtest.New(t)
	var created struct {
		Type struct{ ID, Name string } `json:"volume_type"`
	}
	env.Admin.Cinder.Must(t, http.MethodPost, "/types", object{"volume_type": object{"name": env.Name(`"$quoted" type`)}}, &created)
	t.Cleanup(func() {
		berthtest.Eventually(t, "the type is gone", func() error { return env.Admin.Cinder.Try(http.MethodDelete, "/types/"+created.Type.ID, nil, nil) })
	})
	t.Run("boot", func(t *testing.T) {
		env := cloudtest.New(t)
		blankRoot := object{
			"source_type": "blank", "destination_type": "volume", "boot_index": 0, "volume_size": 2,
			"volume_type": created.Type.Name, "delete_on_termination": true,
		}
		installer := object{"source_type": "image", "uuid": env.Image, "destination_type": "volume", "boot_index": 1, "volume_size": 1}
		fromImage(env, `we"b`, 1).With("block_device_mapping_v2", []object{blankRoot, installer}).With("min_count", 2).Create(t, nova(env.StartBerth(t, nil), env))
		servers := env.AwaitServers(t, "")
		require.Len(t, servers, 2)
		assertLocal(t, env, servers)

		var own []struct {
			Name string
			Type string `json:"volume_type"`
			User string `json:"user_id"`
		}
		env.Member.Cinder.Call(t, http.MethodGet, "/volumes/detail", nil).DecodeKey(t, "volumes", &own)
		typed := 0
		for _, volume := range own {
			if volume.Type == created.Type.Name && volume.User == env.Member.UserID {
				typed++
			}
		}
		assert.Equal(t, 2, typed)
		deleteServer(t, env, servers[0].ID)
		awaitVolumes(t, env, 3)
	})
}
