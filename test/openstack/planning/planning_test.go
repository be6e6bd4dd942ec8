//go:build openstack

package planning_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

// Nova's own scheduler places the servers, so it is the judge of Berth's count.
func TestCapacityAndHeadroomAgreeWithNova(t *testing.T) {
	env := cloudtest.New(t)
	one, other, zone := env.Hosts[0], env.Hosts[1], env.Name("zone")
	volume := env.NewVolume(t, env.Member, one)
	env.NewAggregate(t, "pair", object{"availability_zone": zone}, one, other)
	flavor := env.NewFlavor(t, "third", max(env.FreeMemoryMB(t, one), env.FreeMemoryMB(t, other))/3+1)
	plain := env.StartBerth(t, nil)
	berth := plain.V1(env.Admin)
	keeping := env.StartBerth(t, berthtest.Config{"filter_scheduler.extra_filters": []string{"HeadroomFilter"}}).V1(env.Admin)

	awaitFits := func(api berthtest.Client, want int) (capacity planning.Capacity) {
		berthtest.Eventually(t, "the count is right", func() error {
			capacity = planning.Capacity{}
			api.Must(t, http.MethodPost, "/capacity", object{"request": object{"flavor": object{"id": flavor}, "availability_zone": zone}}, &capacity)
			if capacity.Fits != want {
				return fmt.Errorf("want %d: %+v", want, capacity)
			}
			return nil
		})
		return capacity
	}
	boot := func(name string) cloudtest.Server {
		return env.AwaitServer(t, env.Boot(name).With("flavorRef", flavor).With("availability_zone", zone).Create(t, env.Member.Nova))
	}
	lose := func(host string) planning.Case {
		var answer planning.Headroom
		berth.Must(t, http.MethodPost, "/headroom", object{"lose": []string{host}}, &answer)
		return answer.Cases[0]
	}

	capacity := awaitFits(berth, 4)
	assert.Equal(t, "RamFilter", capacity.LimitedBy)
	assert.Equal(t, 4, capacity.Zones[zone])
	awaitFits(keeping, 2)
	var table planning.Table
	berth.Must(t, http.MethodGet, "/capacity", nil, &table)
	assert.True(t, slices.ContainsFunc(table.Flavors, func(f planning.FlavorCapacity) bool { return f.ID == flavor && f.Zones[zone] == 4 }))

	first := boot("1")
	require.Equal(t, "ACTIVE", boot("2").Status)
	awaitFits(berth, 2)
	awaitFits(keeping, 0)
	half := lose(first.Host)
	assert.Empty(t, half.Stranded)
	require.NotEmpty(t, half.Placed)
	assert.Contains(t, []string{one.Name, other.Name}, half.Placed[0].To, "it is pinned to the zone")

	require.Equal(t, "ACTIVE", boot("3").Status)
	require.Equal(t, "ACTIVE", boot("4").Status)
	awaitFits(berth, 0)
	assert.Equal(t, "ERROR", boot("5").Status)
	full := lose(one.Name)
	require.Len(t, full.Stranded, 2)
	assert.Contains(t, full.Stranded[0].Reason, other.Name+" lacks")
	assert.Contains(t, full.DataLost, volume)
	assert.NotContains(t, lose(other.Name).DataLost, volume)

	berthtest.Eventually(t, "the gauges are there", func() error {
		scraped := string(plain.Client().Call(t, http.MethodGet, "/metrics", nil).Body)
		for _, line := range []string{
			fmt.Sprintf("berth_capacity_instances{flavor=%q,zone=%q} 0", env.Name("third"), zone), "berth_headroom_stranded_servers 2",
		} {
			if !strings.Contains(scraped, line) {
				return fmt.Errorf("no %s", line)
			}
		}
		return nil
	})
}
