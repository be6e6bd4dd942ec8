//go:build openstack

package storage

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/match/volumestate"
	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestLocalityListsAServerThatIsAwayFromAVolume(t *testing.T) {
	t.Parallel()
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)
	near, far := env.NewVolume(t, env.Member, env.Hosts[0]), env.NewVolume(t, env.Member, env.Hosts[1], object{"size": 7})
	mapping := func(id string) object {
		return object{"source_type": "volume", "destination_type": "volume", "uuid": id, "boot_index": -1}
	}
	root := object{"source_type": "image", "destination_type": "local", "uuid": env.Image, "boot_index": 0}
	id := env.Boot("db").Beside(near).With("networks", "none").
		With("block_device_mapping_v2", []object{root, mapping(near), mapping(far)}).Create(t, nova(berth, env))
	env.AwaitActive(t, id)

	var report locality.Report
	require.NoError(t, json.Unmarshal(run(t, 0, "locality", "--refresh", "--url", berth.URL(), "--os-cloud", env.Admin.Cloud, "-o", "json"), &report))
	at := slices.IndexFunc(report.Servers, func(s locality.Server) bool { return s.InstanceID == id })
	require.GreaterOrEqual(t, at, 0, "%+v", report)
	assert.InDelta(t, 7, report.Servers[at].AwayGB, 0)
	assert.ElementsMatch(t, []locality.Volume{
		{ID: near, SizeGB: 1, State: volumestate.Local, Pool: env.Hosts[0].Pool, Hosts: []string{env.Hosts[0].Name}},
		{ID: far, SizeGB: 7, State: volumestate.Away, Pool: env.Hosts[1].Pool, Hosts: []string{env.Hosts[1].Name}},
	}, report.Servers[at].Volumes)
	assert.Regexp(t, `berth_locality_servers_away [1-9]`, string(berth.Client().Call(t, http.MethodGet, "/metrics", nil).Body))
	berth.V1(env.Member).Call(t, http.MethodGet, "/locality", nil).Expect(t, http.StatusForbidden)
}
