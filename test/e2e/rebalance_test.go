package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/planning/rebalance"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
)

const fragmentedCloud = `
hosts:
  - {name: a, vcpus: {total: 8, used: 1}, memory_mb: {total: 8192, used: 4096}, disk_gb: {total: 100}, instances: [db]}
  - {name: b, vcpus: {total: 8, used: 1}, memory_mb: {total: 8192, used: 2048}, disk_gb: {total: 100}, instances: [web]}
servers: [{id: db, vcpus: 1, memory_mb: 4096}, {id: web, vcpus: 1, memory_mb: 2048}]
flavors: [{name: whole, vcpus: 1, memory_mb: 8192}]
`

func TestRebalanceOnAFile(t *testing.T) {
	file := writeFile(t, "cloud.yaml", fragmentedCloud)
	offline := func(status int, args ...string) outcome {
		cli := command{stdin: `{"flavor": {"name": "whole"}}`}
		return cli.expect(t, status, append([]string{"rebalance", "--inventory", file}, args...)...)
	}
	var plan rebalance.Plan
	require.NoError(t, json.Unmarshal([]byte(offline(0, "make_room", "--request", "-", "-o", "json").stdout), &plan))
	assert.Equal(t, []rollout.PlannedMove{{InstanceID: "web", From: "b", To: "a", CopyGB: 2}}, plan.Moves)
	assert.Regexp(t, `(?s)b +1 -> 0 .*25% -> 0%.*Hosts in use +2 +1`, offline(0, "consolidate").stdout)
	assert.Contains(t, offline(1, "make-room", "--flavor", "whole", "--count", "2").stderr, "only 1 of the 2 instances")
	assert.Contains(t, offline(2, "make_room", "--flavor", "gone").stderr, `request.flavor: there is no flavor "gone"`)
	assert.Contains(t, offline(2, "spread", "--apply").stderr, "--apply needs a running Berth")
	assert.Contains(t, offline(2, "tidy").stderr, "goal: must be one of")
}

func TestRebalanceMakesRoomThatOutlastsARestart(t *testing.T) {
	const whole = `{"flavor": {"name": "whole"}}`
	server := berthtest.NewServer(t, "--inventory", writeFile(t, "cloud.yaml", fragmentedCloud))
	server.Start(t)
	cli := command{env: []string{"BERTH_URL=" + server.URL()}}
	assert.Contains(t, cli.expect(t, 0, "rebalance", "make_room", "--flavor", "whole").stdout, "Nothing has been moved")
	var status rollout.Status
	saved := cli.expect(t, 0, "rebalance", "make_room", "--flavor", "whole", "--apply", "--approve=false", "-o", "json")
	require.NoError(t, json.Unmarshal([]byte(saved.stdout), &status))
	server.Client().Call(t, http.MethodPost, "/v1/schedule", whole).Expect(t, http.StatusConflict)

	assert.Contains(t, cli.expect(t, 0, "rollout", "approve", status.ID, "--watch").stdout, "web: moved server web from b to a")
	metrics := string(server.Client().Call(t, http.MethodGet, "/metrics", nil).Body)
	assert.Contains(t, metrics, `berth_rebalance_plans_total{goal="make_room",reached="true"} 2`)
	assert.Contains(t, metrics, `berth_rebalance_moves_total{outcome="succeeded"} 1`)
	server.Kill(t)
	server.Start(t)
	assert.Equal(t, "b", hostFor(t, server.Client(), whole))
}

func TestARepairOnTheDemoBringsAllToTheirData(t *testing.T) {
	server := berthtest.NewServer(t)
	server.Start(t)
	cli := command{env: []string{"BERTH_URL=" + server.URL()}}
	assert.Contains(t, cli.expect(t, 0, "locality").stdout, "Away from a volume: 3.")
	assert.Contains(t, cli.expect(t, 0, "locality", "repair", "--apply", "--watch").stdout, "has succeeded. Done: 3/3.")
	assert.Contains(t, cli.expect(t, 0, "locality").stdout, "Away from a volume: 0.")
	assert.Contains(t, cli.expect(t, 0, "locality", "repair", "--apply").stdout, "Nothing that it covers is away")
}
