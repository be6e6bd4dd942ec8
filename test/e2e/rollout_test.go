package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/rollouttest"
)

// eightNewHosts returns a file, and a document that adds them. n1, n2 and n3 are a quorum group.
func eightNewHosts(t *testing.T) (file string, document map[string]any) {
	text, names := "hosts:\n", []string{}
	for i := 8; i > 0; i-- {
		names = append(names, fmt.Sprint("n", i))
		text += fmt.Sprintf("  - {name: n%d, enabled: false, vcpus: {total: 8}, memory_mb: {total: 1024}, disk_gb: {total: 10}}\n", i)
	}
	text += "aggregates: [{name: db, hosts: [n1, n2, n3], metadata: {'berth:quorum': db}}]\n"
	return writeFile(t, "cloud.yaml", text), map[string]any{"action": "add", "hosts": names, "budget": 4, "approved": true}
}

func v1Of(server *berthtest.Server) berthtest.Client { return server.Client().At(server.URL() + "/v1") }

var firstFour = []string{"start n1", "start n4", "start n5", "start n6"}

func TestEightHostsGoFourAtATime(t *testing.T) {
	file, document := eightNewHosts(t)
	hook := rollouttest.NewHook(t, `[ "$BERTH_ACTION" = add ]; `+rollouttest.Gated)
	server := berthtest.NewServer(t, "--inventory", file)
	server.Config = berthtest.Config{"rollout.hook": hook.Path}
	server.Start(t)
	r := rollouttest.Start(t, v1Of(server), document)

	assert.ElementsMatch(t, firstFour, hook.Log(t, 4))
	r.AwaitEvent(t, "n7", "4 of 4 slots in use, held by n1, n4, n5, n6")
	// Each end frees one slot, so the rest of the log has one possible order.
	var rest []string
	for _, turn := range [][2]string{{"n4", "n7"}, {"n1", "n2"}, {"n5", "n8"}, {"n6"}, {"n7"}, {"n2", "n3"}, {"n8"}, {"n3"}} {
		hook.Release(t, turn[0])
		if rest = append(rest, "end "+turn[0]); turn[1] != "" {
			rest = append(rest, "start "+turn[1])
		}
		require.Equal(t, rest, hook.Log(t, 4+len(rest))[4:])
	}
	r.AwaitEnd(t, rollout.Succeeded)

	server.Kill(t)
	server.Start(t)
	server.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"memory_mb": 1024}, "num_instances": 8}`, nil)
	var list api.RolloutList
	r.V1.Must(t, http.MethodGet, "/rollouts", nil, &list)
	assert.Equal(t, rollout.Succeeded, list.Rollouts[0].State)
}

// resumeAfterKill finishes one hook, has kill end the Berth in charge, and expects the rest to go on.
func resumeAfterKill(t *testing.T, r rollouttest.Rollout, hook rollouttest.Hook, kill func()) {
	hook.Log(t, 4)
	hook.Release(t, "n1")
	hook.Log(t, 6)
	kill()
	assert.ElementsMatch(t, []string{"start n2", "start n4", "start n5", "start n6"}, hook.Log(t, 10)[6:])
	hook.Release(t, "n2", "n3", "n4", "n5", "n6", "n7", "n8")
	r.AwaitEnd(t, rollout.Succeeded)
	ends := slices.DeleteFunc(hook.Log(t, 0), func(line string) bool { return !strings.HasPrefix(line, "end") })
	assert.Len(t, ends, 8)
}

func TestARolloutResumesAfterACrash(t *testing.T) {
	file, document := eightNewHosts(t)
	hook := rollouttest.NewHook(t, rollouttest.Gated)
	server := berthtest.NewServer(t, "--inventory", file)
	server.Config = berthtest.Config{"rollout.hook": hook.Path}
	server.Start(t)
	resumeAfterKill(t, rollouttest.Start(t, v1Of(server), document), hook, func() { server.Kill(t); server.Start(t) })
}

func TestRolloutCommands(t *testing.T) {
	hook := rollouttest.NewHook(t, `[ "$BERTH_SET" = first ] || { echo "no space left"; exit 3; }`)
	server := twoHostServer(t)
	server.Config = berthtest.Config{"rollout.hook": hook.Path, "rollout.poll_interval": "50ms"}
	server.Start(t)
	cli := command{env: []string{"BERTH_URL=" + server.URL()}}
	server.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"memory_mb": 1024}, "instance_ids": ["db"], "ignore_hosts": ["little"],
		"volumes": [{"id": "7c9e6679-7425-40de-944b-e07fc1f90ae7"}]}`, nil)

	assert.Contains(t, cli.expect(t, 0, "locality", "repair").stdout, "Wave 1: db\n  move server db from big to little (1 GB)")
	assert.Contains(t, cli.expect(t, 0, "locality", "repair", "--apply", "--watch").stdout, "db: moved server db from big to little")
	assert.Contains(t, cli.expect(t, 0, "locality", "repair").stdout, "Nothing would be done")

	document := writeFile(t, "patch.yaml", "action: maintain\nsets:\n  first: [little]\n  second: [big]\n")
	assert.Contains(t, cli.expect(t, 1, "rollout", "plan", "-f", document).stdout, "Problem: little: has the only copy of volume 7c9e")
	var status rollout.Status
	started := cli.expect(t, 0, "rollout", "start", "-f", document, "--set", "first", "--sole-copy", "accept-outage", "-o", "json")
	require.NoError(t, json.Unmarshal([]byte(started.stdout), &status))
	assert.Contains(t, cli.expect(t, 0, "rollout", "set-budget", status.ID, "3").stdout, "is unapproved. Done: 0/1. Slots: 0/3.")
	assert.Empty(t, hook.Log(t, 0))
	watched := cli.expect(t, 0, "rollout", "approve", status.ID, "--watch").stdout
	assert.Regexp(t, `(?s)Draining +little: moved server db from little to big.*Returning +little: moved server db from big to little.*has succeeded`, watched)
	assert.NotContains(t, watched, "\x1b")

	assert.Contains(t, cli.expect(t, 1, "rollout", "start", "maintain", "big", "--approve", "--watch").stdout, "The maintain hook for big wrote:\n  no space left")
	assert.Regexp(t, `(?s)maintain +failed +0/1.*maintain +succeeded +1/1.*repair`, cli.expect(t, 0, "rollout", "status").stdout)
	assert.Contains(t, cli.expect(t, 1, "rollout", "cancel", status.ID).stderr, "has ended")
	assert.Contains(t, cli.expect(t, 2, "rollout", "start", "-f", writeFile(t, "bad.yaml", "action: add\nhook: /bin/true\n")).stderr, "line 2: field hook not found")
	server.Client().Call(t, http.MethodPost, "/v1/rollouts", `{"action": "add", "hosts": ["big"], "hook": "/bin/true"}`).Expect(t, http.StatusBadRequest)
}
