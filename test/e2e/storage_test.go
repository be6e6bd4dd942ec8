package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/test/berthtest"
)

// B has by far the most RAM, so it wins whenever storage does not decide.
const threeHosts = `
hosts:
  - {name: A, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}, instances: [db]}
  - {name: B, vcpus: {total: 64}, memory_mb: {total: 999999}, disk_gb: {total: 900}}
  - {name: C, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}}
server_groups:
  - {id: 5d1c0c0e-8f0b-4b53-8a3e-2c9f6f1d7a42, policy: anti-affinity}
volume_types:
  - {name: pinned, extra_specs: {"berth:data_locality": strict-local}}
volumes:
  - {id: on-a, host: "A@lvm#1", size_gb: 30}
  - {id: on-c, host: "C@lvm#1", size_gb: 50}
  - {id: huge, host: "A@lvm#1", size_gb: 500}
  - {id: copied, host: "A@lvm#1", size_gb: 25, replicas: ["C@lvm#1"]}
pools:
`

// withPools takes pools such as "A:100", whose total and free space are that.
func withPools(t *testing.T, pools string) string {
	text := threeHosts
	for i, pool := range strings.Fields(pools) {
		host, size, _ := strings.Cut(pool, ":")
		text += fmt.Sprintf("  - {name: \"%s@lvm#p%d\", total_capacity_gb: %s, free_capacity_gb: %[3]s}\n", host, i, size)
	}
	return writeFile(t, "cloud.yaml", text)
}

func TestAntiAffineServersLandWithTheirNewVolumes(t *testing.T) {
	server := berthtest.NewServer(t, "--inventory", withPools(t, "A:100 B:20 C:100"))
	server.Start(t)
	var decision scheduler.Decision
	server.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"vcpus": 1, "memory_mb": 1024}, "num_instances": 2,
		"volumes": [{"size_gb": 40}], "scheduler_hints": {"group": "5d1c0c0e-8f0b-4b53-8a3e-2c9f6f1d7a42"}}`, &decision)
	var pools []string
	for _, placement := range decision.Placements {
		assert.True(t, *placement.Local)
		pools = append(pools, placement.Host+" "+placement.Pools[0].Pool)
	}
	assert.ElementsMatch(t, []string{"A A@lvm#p0", "C C@lvm#p2"}, pools)
}

func TestVolumesDrivePlacement(t *testing.T) {
	const (
		usual   = "A:100 B:20 C:90"
		strict  = `, "locality": "strict-local"`
		tooBig  = `"volumes": [{"size_gb": 150}]`
		refused = ""
	)
	for name, c := range map[string]struct{ pools, request, want string }{
		"the host that holds the data":     {usual, `"volumes": [{"id": "on-c"}]`, "C local"},
		"a replica holds it too":           {usual, `"volumes": [{"id": "copied"}], "ignore_hosts": ["A"]`, "C local"},
		"the most gigabytes":               {usual, `"volumes": [{"id": "on-a"}, {"id": "on-c"}]`, "C away"},
		"else room for the data to follow": {usual, `"volumes": [{"id": "on-a"}], "ignore_hosts": ["A"]`, "C away"},
		"else anywhere":                    {usual, `"volumes": [{"id": "huge"}], "ignore_hosts": ["A"]`, "B away"},
		"strict wants the data there":      {usual, `"volumes": [{"id": "on-a"}], "ignore_hosts": ["A"]` + strict, refused},
		"a move is checked the same way":   {usual, `"volumes": [{"id": "on-a"}], "instance_ids": ["db"], "move": true`, "C away"},
		"disabled":                         {usual, `"volumes": [{"id": "on-c"}], "locality": "disabled"`, "B away"},
		"no room, best effort":             {usual, tooBig, "B away"},
		"no room, strict by the request":   {usual, tooBig + strict, refused},
		"no room, strict by the hint":      {usual, tooBig + `, "scheduler_hints": {"data_locality": "strict-local"}`, refused},
		"no room, strict by the type":      {usual, `"volumes": [{"size_gb": 150, "volume_type": "pinned"}]`, refused},
		"the request outranks the type":    {usual, `"volumes": [{"size_gb": 150, "volume_type": "pinned"}], "locality": "best-effort"`, "B away"},
		"pools are never summed":           {"A:70 A:50", `"volumes": [{"size_gb": 100}]` + strict, refused},
		"volumes that fit together":        {"A:70 A:50", `"volumes": [{"size_gb": 30}, {"size_gb": 20}, {"size_gb": 40}, {"size_gb": 30}]` + strict, "A local"},
		"volumes that do not":              {"A:70 A:50", `"volumes": [{"size_gb": 40}, {"size_gb": 40}, {"size_gb": 40}]` + strict, refused},
		"the most pool space":              {"A:50 C:90", `"volumes": [{"size_gb": 10}]`, "C local"},
		"infinite ranks last":              {"A:infinite C:11", `"volumes": [{"size_gb": 10}]`, "C local"},
		"unknown ranks last":               {"A:unknown C:11", `"volumes": [{"size_gb": 10}]`, "C local"},
		"no local pool, so no constraint":  {"storage:5", `"volumes": [{"size_gb": 10}]` + strict, "B away"},
	} {
		t.Run(name, func(t *testing.T) {
			status, run := 0, command{stdin: `{"flavor": {"vcpus": 1, "memory_mb": 1024}, ` + c.request + "}"}
			if c.want == refused {
				status = 1
			}
			var decision scheduler.Decision
			out := run.expect(t, status, "schedule", "--inventory", withPools(t, c.pools), "--request", "-", "-o", "json")
			require.NoError(t, json.Unmarshal([]byte(out.stdout), &decision))
			for _, p := range decision.Placements {
				assert.Equal(t, c.want, p.Host+map[bool]string{true: " local", false: " away"}[*p.Local])
			}
		})
	}
}
