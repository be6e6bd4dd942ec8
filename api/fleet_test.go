package api

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/report/fleet"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/fleetgen"
)

type stillState struct{ *hoststate.Editor }

func (s stillState) View(read func(*hoststate.Snapshot)) error {
	read(&s.Snapshot)
	return nil
}

func fleetRouter(cloud *hoststate.Cloud) *Router {
	router := newRouter()
	Fleet{State: stillState{hoststate.NewEditor(cloud,
		hoststate.Settings{CPURatio: 4, RAMRatio: 1, DiskRatio: 1, DefaultZone: "nova"})}}.Mount(router)
	return router
}

func TestFleet(t *testing.T) {
	file, err := inventory.Parse("cloud.yaml", []byte(`
hosts:
  - {name: a, up: false, vcpus: {total: 4, used: 4}, memory_mb: {total: 1100, reserved: 100, used: 999},
     disk_gb: {total: 10}, instances: [x]}
  - {name: b, enabled: false, vcpus: {total: 0}, memory_mb: {total: 1000, used: 1500}, disk_gb: {total: 10}}
  - {name: c, vcpus: {total: 4}, memory_mb: {total: 1000}, disk_gb: {total: 10}}
aggregates:
  - {name: rack, hosts: [c], metadata: {availability_zone: east}}
pools:
  - {name: "a@lvm#thick", total_capacity_gb: 100, free_capacity_gb: 90, provisioned_capacity_gb: 10}
  - {name: "a@lvm#thin", total_capacity_gb: 100, free_capacity_gb: 90, provisioned_capacity_gb: 150,
     thin_provisioning_support: true, max_over_subscription_ratio: 2}
  - {name: "c@lvm#vague", total_capacity_gb: 100, free_capacity_gb: unknown}
`))
	require.NoError(t, err)
	router := fleetRouter(&file.Cloud)

	assert.JSONEq(t, `{
		"totals": {"instances": 1, "memory_mb": {"used": 2499, "capacity": 3000}, "vcpus": {"used": 4, "capacity": 32},
			"pool_gb": {"used": 160, "capacity": 300}},
		"names": ["c", "a", "b"], "zones": ["east", "nova"], "zone": [0, 1, 1], "down": [1], "disabled": [2],
		"ram": [0, 99, 150], "cpu": [0, 25, null], "pool": [null, 75, null]}`, call(router, "GET", "/v1/fleet", "").Body.String())
	assert.JSONEq(t, `{"name": "c", "zones": ["east"], "enabled": true, "up": true, "instances": 0, "aggregates": ["rack"], "traits": [],
		"servers": [], "volumes": [], "volume_count": 0,
		"memory_mb": {"used": 0, "capacity": 1000}, "vcpus": {"used": 0, "capacity": 16}, "disk_gb": {"used": 0, "capacity": 10},
		"pools": [{"name": "c@lvm#vague", "thin": false, "free": "unknown"}]}`,
		call(router, "GET", "/v1/fleet/host?name=c", "").Body.String())
	assert.Equal(t, "not_found", failureOf(t, call(router, "GET", "/v1/fleet/host?name=d", ""), 404).Code)
	assert.Equal(t, "name", failureOf(t, call(router, "GET", "/v1/fleet/host", ""), 400).Field)
}

func BenchmarkFleet(b *testing.B) {
	router := fleetRouter(&fleetgen.Generate(fleetgen.Large).Cloud)
	for b.Loop() {
		b.ReportMetric(float64(call(router, "GET", "/v1/fleet", "").Body.Len()), "bytes")
	}
}

// storage lists the same volumes for every host, as a [rollout.Reader] may.
type storage struct {
	rollout.Reader
	volumes []rollout.Volume
	err     error
	delay   time.Duration
	calls   int
}

func (s *storage) Volumes(context.Context, string) ([]rollout.Volume, error) {
	s.calls++
	time.Sleep(s.delay)
	return s.volumes, s.err
}

func TestAHostsServersAndVolumes(t *testing.T) {
	file, err := inventory.Parse("cloud.yaml", []byte(`
hosts:
  - {name: a, vcpus: {total: 4}, memory_mb: {total: 1000}, disk_gb: {total: 10}, instances: [z, x, y]}
  - {name: b, vcpus: {total: 4}, memory_mb: {total: 1000}, disk_gb: {total: 10}}
`))
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		state, router := stillState{hoststate.NewEditor(&file.Cloud, hoststate.Settings{DefaultZone: "nova"})}, newRouter()
		cloud := &storage{err: errors.New("no route"), volumes: []rollout.Volume{
			{Volume: hoststate.Volume{ID: "v3"}, Longhorn: &rollout.Replicated{Replicas: []rollout.Replica{{Host: "a"}}}},
			{Volume: hoststate.Volume{ID: "v0", Host: "b@lvm#p"}},
			{Volume: hoststate.Volume{ID: "v2", Host: "b@lvm#p", Replicas: []string{"a@lvm#p"}, SizeGB: 2}},
			{Volume: hoststate.Volume{ID: "v1", Host: "a@lvm#p", AttachedTo: []string{"x"}}, Name: "data"},
		}}
		sources := fleet.Sources{State: state, Cloud: cloud, Reuse: time.Minute}
		Fleet{State: state, Contents: fleet.NewContents(sources)}.Mount(router)
		get := func() (host fleet.Host) {
			require.NoError(t, json.Unmarshal(call(router, "GET", "/v1/fleet/host?name=a&limit=2", "").Body.Bytes(), &host))
			assert.Equal(t, 3, host.Instances)
			assert.Equal(t, []fleet.Server{{InstanceID: "x"}, {InstanceID: "y"}}, host.Servers)
			return host
		}

		assert.Equal(t, "the volumes cannot be listed: no route", get().VolumesError)
		cloud.err, cloud.delay = nil, 4*time.Second
		assert.Equal(t, "the volumes are still being listed", get().VolumesError)
		host := get()
		assert.Equal(t, 3, host.VolumeCount)
		assert.Equal(t, []fleet.Volume{
			{ID: "v1", Name: "data", AttachedTo: []string{"x"}}, {ID: "v2", SizeGB: 2, AttachedTo: []string{}},
		}, host.Volumes)
		assert.Equal(t, host, get())
		assert.Equal(t, 2, cloud.calls, "a listing is reused")
		assert.Equal(t, "limit", failureOf(t, call(router, "GET", "/v1/fleet/host?name=a&limit=0", ""), 400).Field)
	})
}
