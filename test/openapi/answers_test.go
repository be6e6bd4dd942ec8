package openapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
)

const (
	secret = "a-token-for-the-openapi-test"
	volume = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	small  = `"flavor": {"name": "small"}`
)

type exchange struct {
	status int
	route  string
	body   any
}

var exchanges = []exchange{
	{200, "POST /schedule", `{"flavor": {"vcpus": 1, "memory_mb": 512, "root_gb": 1, "extra_specs": {"hw:numa_nodes": "1"}}, "image": {"name": "debian"},
		"project_id": "demo", "instance_ids": ["vm1"], "scheduler_hints": {"same_host_volume_id": "` + volume + `", "odd": ["a"]},
		"volumes": [{"size_gb": 1, "volume_type": "ssd"}], "locality": "strict-local", "labels": {"a": "b"}, "explain": true}`},
	{200, "POST /schedule", `{` + small + `, "num_instances": 2, "shortlist": true, "availability_zone": "a", "ignore_hosts": ["node01"]}`},
	{200, "POST /schedule", `{` + small + `, "instance_ids": ["vm1"], "move": true, "focus": {"best": 2, "hosts": ["node12"]}}`},
	{409, "POST /schedule", `{"flavor": {"memory_mb": 9999999}, "explain": true, "scheduler_hints": {"odd": "a"}}`},
	{409, "POST /schedule", `{` + small + `, "instance_ids": ["vm1"]}`},
	{400, "POST /schedule", `{` + small + `, "volumes": [{"id": "unknown"}]}`},
	{400, "POST /schedule", `{"flavor": {"vcpus": "two"}}`},
	{413, "POST /schedule", `{"hosts": [` + strings.Repeat(`0,`, 260_000) + `0]}`},
	{200, "GET /claims?limit=1&marker=0&host=node07&project_id=demo", nil},
	{400, "GET /claims?limit=0", nil},
	{200, "GET /claims", nil},
	{200, "GET /claims/vm1", nil},
	{204, "DELETE /claims/vm1?move=true", nil},
	{404, "DELETE /claims/vm2", nil},
	{200, "POST /nova/select", `{"request": {` + small + `, "instance_ids": ["vm3"], "hosts": ["node01", "node02"]}, "batch": true}`},
	{200, "POST /nova/select", `{"request": {` + small + `, "instance_ids": ["vm4"], "hosts": ["node01"]}, "nova_choice": "node01"}`},
	{200, "POST /nova/select", `{"request": {` + small + `, "instance_ids": ["vm5"], "hosts": ["node12"]}}`},
	{200, "POST /cinder/select", `{"volume_id": "v1", "operation": "create", "size_gb": 1, "pools": ["new@lvm#p"]}`},
	{200, "POST /cinder/select", `{"volume_id": "v2", "operation": "extend", "size_gb": 1, "pools": []}`},
	{200, "GET /claims/v1", nil},
	{200, "GET /decisions", nil},
	{200, "GET /decisions/vm1?limit=1&outcome=placed&dry_run=false", nil},
	{404, "GET /decisions/vm2", nil},
	{200, "POST /nova/select", `{"request": {` + small + `, "instance_ids": ["vm6"], "hosts": ["node01", "node12"]}, "nova_choice": "node12"}`},
	{200, "GET /decisions?q=vm&since=1h&until=2100-01-01T00:00:00Z&server_id=vm6", nil},
	{200, "GET /decisions?sequence=4&cause=RamFilter&name=a&request_id=b", nil},
	{200, "GET /refusals?since=7d", nil},
	{400, "GET /refusals?since=yesterday", nil},
	{200, "GET /refusals/own?of=vm5", nil},
	{404, "GET /refusals/own?of=vm2", nil},
	{200, "GET /shadow?limit=1", nil},
	{200, "GET /explain?of=vm1", nil},
	{404, "GET /explain?of=vm2", nil},
	{200, "GET /locality?all=true&refresh=true&limit=5", nil},
	{200, "GET /fleet", nil},
	{200, "GET /fleet/host?name=node09", nil},
	{200, "GET /fleet/host?name=node07&limit=2", nil},
	{200, "GET /source", nil},
	{404, "GET /fleet/host?name=nowhere", nil},
	{200, "POST /rollouts/plan", `{"action": "maintain", "hosts": ["node07", "node11"], "budget": 2, "sole_copy": "accept-outage"}`},
	{200, "POST /rollouts/plan", `{"action": "repair"}`},
	{400, "POST /rollouts", `{"action": "paint"}`},
	{404, "GET /rollouts/unknown", nil},
	{200, "GET /capacity", ""},
	{200, "POST /capacity", `{"request": {"flavor": {"name": "large"}, "volumes": [{"size_gb": 40}]}}`},
	{200, "POST /capacity", `{"request": {"volumes": [{"size_gb": 40}]}}`},
	{400, "POST /capacity", `{}`},
	{200, "POST /headroom", `{"lose_any": "zone"}`},
	{200, "POST /headroom", `{"lose": ["node04"]}`},
	{400, "POST /headroom", `{"lose": []}`},
	{200, "POST /rebalance/plan", `{"goal": "make_room", "request": {"flavor": {"vcpus": 8, "memory_mb": 258000}}}`},
	{200, "POST /rebalance/plan", `{"goal": "consolidate", "hosts": ["node04", "node07"], "max_moves": 5}`},
	{400, "POST /rebalance/plan", `{"goal": "tidy"}`},
	{200, "POST /rollouts/plan", `{"action": "rebalance", "moves": [{"instance_id": "x", "from": "node04", "to": "node05"}]}`},
	{200, "GET /store/export", nil},
}

func (e exchange) run(t *testing.T, client berthtest.Client) berthtest.Response {
	t.Helper()
	method, path, _ := strings.Cut(e.route, " ")
	return client.Call(t, method, path, e.body).Expect(t, e.status)
}

// The attachments need OpenStack; test/browser has them.
func TestAnswersKeepToTheFile(t *testing.T) {
	server, checker := berthtest.NewServer(t), NewChecker(t)
	server.Config = berthtest.Config{"server.token": secret, "rollout.hook": "/bin/true"}
	server.Start(t)
	stranger := berthtest.Client{Base: server.URL() + "/v1", Transport: checker}
	v1 := stranger.With("X-Auth-Token", secret)
	berthtest.Eventually(t, "rollouts are served", func() error { return v1.Try(http.MethodGet, "/rollouts", nil, nil) })

	assert.Equal(t, api.OpenAPI, exchange{200, "GET /openapi.yaml", nil}.run(t, stranger).Body)
	for _, e := range exchanges {
		e.run(t, v1)
		exchange{401, e.route, nil}.run(t, stranger)
	}
	runRollouts(t, v1)
	assert.Empty(t, checker.Untried("placement", "reports", "rollouts", "service"))
}

func runRollouts(t *testing.T, v1 berthtest.Client) {
	var status rollout.Status
	exchange{202, "POST /rollouts", `{"action": "maintain", "sets": {"gpu": ["node35"]}}`}.run(t, v1).Decode(t, &status)
	exchange{409, "POST /rollouts", `{"action": "maintain", "hosts": ["node35"]}`}.run(t, v1)
	exchange{200, "PUT /rollouts/" + status.ID + "/budget", `{"budget": 2}`}.run(t, v1)
	exchange{409, "POST /rollouts/" + status.ID + "/pause", nil}.run(t, v1)
	exchange{200, "POST /rollouts/" + status.ID + "/cancel", nil}.run(t, v1)

	exchange{202, "POST /rollouts", `{"action": "maintain", "hosts": ["node35"], "approved": true,
		"quorum": {"down": ["node35", "node24"]}}`}.run(t, v1).Decode(t, &status)
	for _, command := range []string{"pause", "resume", "cancel"} {
		exchange{200, "POST /rollouts/" + status.ID + "/" + command, nil}.run(t, v1)
	}

	exchange{202, "POST /rollouts", `{"action": "add", "hosts": ["node12"]}`}.run(t, v1).Decode(t, &status)
	exchange{200, "POST /rollouts/" + status.ID + "/approve", nil}.run(t, v1)
	berthtest.Eventually(t, "the rollout ends", func() error {
		if v1.Must(t, http.MethodGet, "/rollouts/"+status.ID, nil, &status); !status.State.Ended() {
			return fmt.Errorf("it is %s", status.State)
		}
		return nil
	})
	exchange{200, "GET /rollouts", nil}.run(t, v1)
}
