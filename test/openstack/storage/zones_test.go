//go:build openstack

package storage

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// splitZones puts a host and its pool in a zone of their own, and forbids attaching across zones.
func splitZones(t *testing.T, env *cloudtest.Env, host cloudtest.Host, zone string) {
	t.Helper()
	cloudtest.NeedLab(t, "it moves a cinder-volume to another zone")
	awaitZone := func(listed bool) {
		berthtest.Eventually(t, "Cinder's zones have changed", func() error {
			var services []struct{ Zone string }
			env.Admin.Cinder.Call(t, http.MethodGet, "/os-services", nil).DecodeKey(t, "services", &services)
			if slices.Contains(services, struct{ Zone string }{zone}) != listed {
				return fmt.Errorf("they are %v", services)
			}
			return nil
		})
	}
	t.Cleanup(func() { awaitZone(false) })
	cloudtest.Reconfigure(t, "[cinder]\ncross_az_attach = False\n[DEFAULT]\nstorage_availability_zone = "+zone,
		"nova-api", "nova-compute-"+host.Name, "cinder-volume-"+host.Name)
	env.NewAggregate(t, "zone", object{"availability_zone": zone}, host)
	awaitZone(true)
}

func TestWithoutCrossZoneAttachABootFollowsItsVolumesZone(t *testing.T) {
	const zone = "Hall B"
	env := cloudtest.New(t)
	first, second := env.Hosts[0], env.Hosts[1]
	splitZones(t, env, second, zone)
	root := object{"source_type": "image", "uuid": env.Image, "destination_type": "local", "boot_index": 0}
	inZone := func(t *testing.T) string {
		return env.NewVolume(t, env.Member, second, object{"availability_zone": zone})
	}
	attaching := func(name string, ids ...string) cloudtest.Boot {
		mappings := []object{root}
		for _, id := range ids {
			mappings = append(mappings, object{"source_type": "volume", "uuid": id, "destination_type": "volume"})
		}
		// Without locality, only the zone can lead to the volume's host.
		return env.Boot(name).With("networks", "none").With("block_device_mapping_v2", mappings).
			Hint("data_locality", "disabled")
	}
	ofFirst := env.NewVolume(t, env.Member, first)
	api := nova(env.StartBerth(t, berthtest.Config{"cinder.cross_az_attach": false}), env)
	direct := cloudtest.Microversion(env.Member.Nova, "2.67")

	t.Run("a Berth without the setting pins it to the wrong zone", func(t *testing.T) {
		id := attaching("unaware", inZone(t)).Create(t, nova(env.StartBerth(t, nil), env))
		assert.Equal(t, "ERROR", env.AwaitServer(t, id).Status)
	})
	t.Run("an existing volume", func(t *testing.T) {
		assert.Equal(t, second.Name, env.AwaitActive(t, attaching("existing", inZone(t)).Create(t, api)).Host)
	})
	t.Run("zones that differ are refused, as by Nova", func(t *testing.T) {
		for _, boot := range []cloudtest.Boot{
			attaching("two", ofFirst, inZone(t)), attaching("other", ofFirst).With("availability_zone", zone),
		} {
			assert.Contains(t, boot.Post(t, direct).Expect(t, http.StatusBadRequest).String(), "availability zone")
			assert.Contains(t, boot.Post(t, api).Expect(t, http.StatusBadRequest).String(), "cross_az_attach is off")
		}
	})
	t.Run("a new volume, of a type that lists the zone", func(t *testing.T) {
		var kind struct {
			Type struct{ ID string } `json:"volume_type"`
		}
		env.Admin.Cinder.Must(t, http.MethodPost, "/types", object{"volume_type": object{
			"name":        env.Name("zoned"),
			"extra_specs": object{"RESKEY:availability_zones": "Hall A, " + zone, "storage_protocol": "iscsi"},
		}}, &kind)
		t.Cleanup(func() {
			berthtest.Eventually(t, "the type is gone", func() error {
				return env.Admin.Cinder.Try(http.MethodDelete, "/types/"+kind.Type.ID, nil, nil)
			})
		})
		blank := object{
			"source_type": "blank", "destination_type": "volume", "volume_size": 1, "volume_type": kind.Type.ID,
			"delete_on_termination": true,
		}
		boot := strict(env.Boot("new").With("networks", "none").With("block_device_mapping_v2", []object{root, blank}))
		id := boot.Create(t, api)
		defer deleteServer(t, env, id)
		assert.Equal(t, second.Name, env.AwaitActive(t, id).Host)
	})
	t.Run("the default zone binds too", func(t *testing.T) {
		named := attaching("named", env.NewVolume(t, env.Admin, first)).With("host", second.Name)
		failed := env.AwaitServer(t, named.Create(t, cloudtest.Microversion(env.Admin.Nova, "2.74")))
		require.Equal(t, "ERROR", failed.Status)
		assert.Contains(t, failed.Fault.Message, "not in the same availability_zone")

		refusal := attaching("beside", ofFirst).Beside(inZone(t)).Post(t, api).Expect(t, http.StatusConflict)
		assert.Contains(t, refusal.String(), "VolumeZoneFilter")
	})
}
