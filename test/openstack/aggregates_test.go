//go:build openstack

package openstack_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestAnOutsiderStaysOffAPrivateHost(t *testing.T) {
	env := cloudtest.New(t)
	private := env.Hosts[1]
	env.NewAggregate(t, "private", object{"filter_tenant_id_2": env.Member.ProjectID}, private)
	berth := env.StartBerth(t, berthtest.Config{"filter_scheduler.extra_filters": []string{"AggregateMultiTenancyIsolation"}})

	own := env.Boot("own").Beside(env.NewVolume(t, env.Member, private)).Create(t, berth.Nova(env.Member))
	assert.Equal(t, private.Name, env.AwaitActive(t, own).Host)
	refusal := env.Boot("outsider").Beside(env.NewVolume(t, env.Stranger, private)).Post(t, berth.Nova(env.Stranger))
	assert.Contains(t, refusal.Expect(t, http.StatusConflict).String(), "AggregateMultiTenancyIsolation")
}

func TestANumberedTraitOpensAnIsolatedAggregate(t *testing.T) {
	env := cloudtest.New(t)
	isolated := env.Hosts[1]
	env.NewAggregate(t, "isolated", object{"trait:COMPUTE_NODE": "required"}, isolated)
	nova := env.StartBerth(t, berthtest.Config{"scheduler.enable_isolated_aggregate_filtering": true}).Nova(env.Member)
	boot := env.Boot("isolated").Beside(env.NewVolume(t, env.Member, isolated))

	assert.Contains(t, boot.Post(t, nova).Expect(t, http.StatusConflict).String(), "PlacementIsolationFilter")
	flavor := env.NewFlavor(t, "numbered", 512, object{"resources1:VCPU": "1", "trait1:COMPUTE_NODE": "required"})
	assert.Equal(t, isolated.Name, env.AwaitActive(t, boot.With("flavorRef", flavor).Create(t, nova)).Host)
}

func TestTheDefaultZoneAllowsTheHostsThatNovaAllows(t *testing.T) {
	env := cloudtest.New(t)
	zoned, unzoned := env.Hosts[0], env.Hosts[1]
	volumes := env.NewVolumes(t, env.Member)
	boot := env.Boot("zoned").With("availability_zone", "nova")
	// compare boots on the host of a volume: through Berth, and as an admin who names it to Nova.
	compare := func(t *testing.T, at int, allowed bool) {
		named := boot.With("host", env.Hosts[at].Name).Create(t, cloudtest.Microversion(env.Admin.Nova, "2.74"))
		assert.Equal(t, allowed, env.AwaitServer(t, named).Status == "ACTIVE", "Nova")
		answer := boot.Beside(volumes[at]).Post(t, env.StartBerth(t, nil).Nova(env.Member))
		assert.Equal(t, map[bool]int{true: http.StatusAccepted, false: http.StatusConflict}[allowed], answer.Status, "Berth: %s", answer)
	}

	t.Run("any, while no aggregate has its name", func(t *testing.T) {
		env.NewAggregate(t, "east", object{"availability_zone": env.Name("east")}, zoned)
		compare(t, 0, true)
	})
	t.Run("else only those of the aggregate", func(t *testing.T) {
		env.NewAggregate(t, "default", object{"availability_zone": "nova"}, unzoned)
		compare(t, 0, false)
		compare(t, 1, true)
	})
}
