//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRebalanceMakesRoom(t *testing.T) {
	const roomForOne = "rebalance?goal=make_room&memory_mb=8192"
	berth := serving(t, fmt.Appendf(nil, `
hosts:
  - {name: a, vcpus: {total: 8, used: 1}, memory_mb: {total: 8192, used: 4096}, disk_gb: {total: 100}, instances: [db]}
  - {name: b, vcpus: {total: 8, used: 1}, memory_mb: {total: 8192, used: 2048}, disk_gb: {total: 100}, instances: [web]}
servers: [{id: db, vcpus: 1, memory_mb: 4096}, {id: web, name: %q, vcpus: 1, memory_mb: 2048}]`, markup))
	p := open(t, berth, "rebalance")
	p.sees("main", "What should move?")
	p.lacks("form", "Hosts to empty")
	p.follow("Plan the moves")
	p.sees("main", "Nothing needs to move")
	p.lacks("main", "Start as a rollout")
	assert.Contains(t, p.address(), "goal=make_room")

	p.visit("rebalance?goal=consolidate&hosts=a,b")
	p.sees("main", "Hosts to empty", "No moves were found", "The goal is not reached: b is not emptied")
	p.lacks("form", "vCPUs")
	p.visit("rebalance?goal=consolidate&hosts=z")
	p.sees("[role=alert]", `there is no host "z"`)

	p.visit(roomForOne)
	p.sees("main", "1 move, copying 2 GB", "The goal is reached", "Instances that fit 0 1", markup+" the server b a",
		"b 25% 1 server, 1 vCPU, 2 GB 0% 0 servers")
	p.screenshot("rebalance")
	p.follow("Save for approval")
	p.sees("[aria-label='Chosen rollout']", "Rebalance 1 server unapproved")
	p.back()
	p.follow("Start as a rollout")
	p.sees("[role=alert]", "web is in rollout")

	var list struct{ Rollouts []struct{ ID string } }
	berth.Client().Must(t, http.MethodGet, "/v1/rollouts", nil, &list)
	berth.Client().Must(t, http.MethodPost, "/v1/rollouts/"+list.Rollouts[0].ID+"/cancel", nil, nil)
	p.follow("Start as a rollout")
	p.sees("[aria-label='Chosen rollout']", "Rebalance 1 server succeeded", "is on a")
	p.visit(roomForOne)
	p.sees("main", "Nothing needs to move", "Instances that fit 1 1")

	p.narrow()
	p.visit("rebalance?goal=spread")
	p.sees("main", "Hosts that change")
	p.assertFits()
	p.screenshot("narrow-rebalance")
}
