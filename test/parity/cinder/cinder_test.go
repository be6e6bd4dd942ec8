//go:build parity

// Package cinder compares the pools that berth allows a new volume with those
// that Cinder's own filters do, on seeded random clouds.
package cinder

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/fakecloud"
	"github.com/berth/berth/test/parity"
)

const clouds, hostsEach, volumesEach = 10, 40, 200

type answer struct {
	// Shown is the body of get_pools.
	Shown json.RawMessage
	// Allowed has the pools for each volume.
	Allowed [][]string
}

// Every other cloud's pools reach berth as on a live cloud: as Cinder's API shows the drivers' reports.
func TestSamePoolsAsCinder(t *testing.T) {
	all := make([]cloud, clouds)
	throughAPI := func(i int) bool { return i%2 == 1 }
	for i := range all {
		all[i] = dice{rand.New(rand.NewPCG(parity.Seed(t), uint64(i))), throughAPI(i)}.cloud(hostsEach, volumesEach)
	}
	var answers []answer
	parity.Ask(t, all, &answers, "cinder_reference.py")

	passed := 0
	for i, c := range all {
		t.Run(fmt.Sprint("cloud ", i), func(t *testing.T) {
			contents := maps.Clone(c.Inventory)
			if throughAPI(i) {
				contents["pools"] = readAsLive(t, c, answers[i].Shown)
			}
			client := parity.Serve(t, contents).Client()
			for v, volume := range c.Volumes {
				passed += compare(t, client, c, volume, answers[i].Allowed[v])
			}
		})
	}
	assert.InDelta(t, 0.5, float64(passed)/(clouds*hostsEach*volumesEach), 0.4, "the share of hosts that passed")
}

// readAsLive has the OpenStack source read the pools, and returns them as a snapshot lists them.
func readAsLive(t *testing.T, c cloud, shown []byte) any {
	var services []object
	for _, pool := range c.Inventory["pools"].([]object) {
		backend, _, _ := strings.Cut(pool["name"].(string), "#")
		services = append(services, object{"host": backend, "zone": pool["availability_zone"]})
	}
	listed, err := json.Marshal(object{"services": services})
	require.NoError(t, err)
	api := fakecloud.New(t)
	api.On("GET /cinder/v3/scheduler-stats/get_pools", fakecloud.OK(string(shown)))
	api.On("GET /cinder/v3/os-services", fakecloud.OK(string(listed)))
	pools, err := openstack.New(api.Session, openstack.Options{}).Pools(t.Context())
	require.NoError(t, err)

	var text bytes.Buffer
	require.NoError(t, inventory.Write(&text, &inventory.Contents{Cloud: hoststate.Cloud{Pools: pools}}))
	var snapshot object
	require.NoError(t, json.Unmarshal(text.Bytes(), &snapshot))
	return snapshot["pools"]
}

// compare returns how many hosts passed.
func compare(t *testing.T, client berthtest.Client, c cloud, volume object, pools []string) (passed int) {
	var decision scheduler.Decision
	client.Call(t, http.MethodPost, "/v1/schedule", object{
		"flavor": object{"vcpus": 1, "memory_mb": 1}, "volumes": []object{volume},
		"locality": "strict-local", "dry_run": true, "explain": true,
	}).Decode(t, &decision)
	require.Len(t, decision.Hosts, hostsEach)
	for _, host := range decision.Hosts {
		own := func(pool string) bool { return strings.HasPrefix(pool, host.Name+"@") }
		if slices.ContainsFunc(pools, own) != host.Passed {
			reports := slices.Clone(c.Inventory["pools"].([]object))
			reports = slices.DeleteFunc(reports, func(p object) bool { return !own(p["name"].(string)) })
			t.Fatalf("Cinder disagrees with %+v\nvolume: %v\npools: %v", host, volume, reports)
		}
		if host.Passed {
			passed++
		}
	}
	for _, placement := range decision.Placements {
		require.Contains(t, pools, placement.Pools[0].Pool)
	}
	return passed
}
