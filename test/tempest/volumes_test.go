//go:build tempest

package tempest

import (
	_ "embed"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/openstack/cloudtest"
)

//go:embed testdata/volumes.conf
var volumeConfiguration string

// volumeModules are those of the volume API that reach cinder-scheduler or list volumes. The lab has no data to upload.
const volumeModules = `^tempest\.api\.volume\.(admin\.)?test_(volumes_(get|list|actions|clone|clone_negative|extend|snapshots)|` +
	`volume_(retype|pools|delete_cascade)|multi_backend|user_messages)\.(?!.*test_volume_upload)`

var volumes = suite{regex: volumeModules, configuration: volumeConfiguration}

func isVolumeWay(way string) bool { return way == "cinder" || way == "cinder-shim" }

func TestTempestGivesTheSameResultsWithThePlugInInCinder(t *testing.T) {
	chosen := chosenWays()
	if !slices.ContainsFunc(chosen, isVolumeWay) {
		t.Skip("BERTH_TEST_TEMPEST_WAYS has neither cinder nor cinder-shim")
	}
	env := cloudtest.New(t)
	// Tempest has a volume migrate by retyping it to a backend of another name.
	cloudtest.Reconfigure(t, "[lvm]\nvolume_backend_name = second\n", "cinder-volume-"+env.Hosts[1].Name)
	env.AwaitPool(t, env.Hosts[1], func(p cloudtest.Pool) bool { return p.Capabilities.BackendName == "second" })

	var stock map[string]string
	if slices.Contains(chosen, "cinder") {
		t.Run("cinder", func(t *testing.T) { stock = tempest(t, env, volumes, env.Admin.Region, "") })
	}
	if !slices.Contains(chosen, "cinder-shim") {
		return
	}
	t.Run("cinder-shim", func(t *testing.T) {
		berth := env.NewBerth(t, nil)
		delete(berth.Config, "source.refresh_interval") // As an operator runs it.
		delete(berth.Config, "claims.ttl")
		t.Cleanup(func() { cloudtest.Control(t, "cinder-shim", "off") })
		berth.JoinCinder(t, "on_failure = refuse") // So no test passes by the fallback.
		berth.Start(t)
		results := tempest(t, env, volumes, env.Admin.Region, "")
		if stock != nil {
			assert.Equal(t, stock, results)
		}
		placed := berth.Metric(t, `berth_volume_decisions_total{outcome="placed"}`)
		assert.Positive(t, placed, "no volume went through Berth")
		t.Logf("Berth placed %d volumes", placed)
		berth.AwaitNoClaims(t)
	})
}
