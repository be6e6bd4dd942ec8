//go:build parity

// Package cinder compares the pools that berth allows a new volume with those
// that Cinder's own filters do, on seeded random clouds.
package cinder

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/parity"
)

const clouds, hostsEach, volumesEach = 10, 40, 200

func TestSamePoolsAsCinder(t *testing.T) {
	all := make([]cloud, clouds)
	for i := range all {
		all[i] = dice{rand.New(rand.NewPCG(parity.Seed(t), uint64(i)))}.cloud(hostsEach, volumesEach)
	}
	var answers [][][]string
	parity.Ask(t, all, &answers, "cinder_reference.py")

	passed := 0
	for i, c := range all {
		t.Run(fmt.Sprint("cloud ", i), func(t *testing.T) {
			client := serve(t, c.Inventory)
			for v, volume := range c.Volumes {
				passed += compare(t, client, c, volume, answers[i][v])
			}
		})
	}
	assert.InDelta(t, 0.5, float64(passed)/(clouds*hostsEach*volumesEach), 0.4, "the share of hosts that passed")
}

func serve(t *testing.T, inventory object) berthtest.Client {
	path := filepath.Join(t.TempDir(), "cloud.json")
	text, err := json.Marshal(inventory)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	server := berthtest.NewServer(t, "--inventory", path)
	server.Start(t)
	return server.Client()
}

// compare returns how many hosts passed.
func compare(t *testing.T, client berthtest.Client, c cloud, volume object, pools []string) (passed int) {
	var decision scheduler.Decision
	client.Call(t, http.MethodPost, "/v1/schedule", object{
		"flavor": object{"vcpus": 1, "memory_mb": 1}, "volumes": []object{volume}, "locality": "strict-local", "dry_run": true, "explain": true,
	}).Decode(t, &decision)
	require.Len(t, decision.Hosts, hostsEach)
	for _, host := range decision.Hosts {
		own := func(pool string) bool { return strings.HasPrefix(pool, host.Name+"@") }
		if slices.ContainsFunc(pools, own) != host.Passed {
			reports := slices.DeleteFunc(slices.Clone(c.Inventory["pools"].([]object)), func(p object) bool { return !own(p["name"].(string)) })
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
