package e2e

import (
	"net/http"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/rollouttest"
)

func maintainDocument(hosts ...string) map[string]any {
	return map[string]any{"action": "maintain", "hosts": hosts, "approved": true}
}

func serveWithHook(t *testing.T, hook rollouttest.Hook) *berthtest.Server {
	server := twoHostServer(t)
	server.Config = berthtest.Config{"rollout.hook": hook.Path, "rollout.poll_interval": "50ms"}
	server.Start(t)
	return server
}

func TestAnImportedRolloutIsPaused(t *testing.T) {
	hook := rollouttest.NewHook(t, rollouttest.Gated)
	server := serveWithHook(t, hook)
	r := rollouttest.Start(t, v1Of(server), maintainDocument("big"))
	hook.Log(t, 1)
	backup := filepath.Join(t.TempDir(), "backup.jsonl")
	berth(t, 0, "store", "export", backup, "--url", server.URL())
	hook.Release(t, "big")
	r.AwaitEnd(t, rollout.Succeeded)
	server.Stop(t)

	server.DataDir = t.TempDir()
	assert.Contains(t, berth(t, 0, "store", "import", backup, "--data-dir", server.DataDir).stderr, r.ID+" had not ended, and is now paused")
	server.Start(t)
	cli := command{env: []string{"BERTH_URL=" + server.URL()}}
	assert.Contains(t, cli.expect(t, 0, "rollout", "status", r.ID).stdout, "Paused by berth store import.")
	assert.Len(t, hook.Log(t, 0), 2)
	assert.Contains(t, cli.expect(t, 0, "rollout", "resume", r.ID, "--watch").stdout, "has succeeded")
	assert.Len(t, hook.Log(t, 0), 4)
}

// The work is a child's, as with `ssh host patch`. One that outlived Berth would log a second "child".
func TestAHooksChildDiesWithBerth(t *testing.T) {
	hook := rollouttest.NewHook(t, `(echo "child began" >>"$0.log"; `+rollouttest.Gated+`; sleep "$((BERTH_ATTEMPT - 1))"
echo "child $BERTH_ATTEMPT" >>"$0.log") & wait`)
	server := serveWithHook(t, hook)
	r := rollouttest.Start(t, v1Of(server), maintainDocument("big"))
	hook.Log(t, 2)
	server.Kill(t)
	server.Start(t)
	hook.Log(t, 4)
	hook.Release(t, "big")
	r.AwaitEnd(t, rollout.Succeeded)
	assert.Equal(t, []string{"start big", "child began", "start big", "child began", "child 2", "end big"}, hook.Log(t, 0))
}

func TestHangupChangesTheHook(t *testing.T) {
	old, next := rollouttest.NewHook(t, ""), rollouttest.NewHook(t, "")
	conf := filepath.Join(t.TempDir(), "hook.yaml")
	berthtest.Config{"rollout.hook": old.Path}.Write(t, conf)
	server := twoHostServer(t)
	server.Args = append(server.Args, "--config", conf)
	server.Start(t)
	for _, step := range [][2]string{{next.Path, "configuration reloaded"}, {"/no/such/hook", "rollout.hook: "}} {
		berthtest.Config{"rollout.hook": step[0]}.Write(t, conf)
		server.Signal(t, syscall.SIGHUP)
		awaitLog(t, server, step[1])
	}
	rollouttest.Start(t, v1Of(server), maintainDocument("big")).AwaitEnd(t, rollout.Succeeded)
	assert.Equal(t, []int{0, 2}, []int{len(old.Log(t, 0)), len(next.Log(t, 0))})
}

func TestDrainAndRestoreCommands(t *testing.T) {
	server := twoHostServer(t)
	server.Config = berthtest.Config{"rollout.poll_interval": "50ms"}
	server.Start(t)
	cli := command{env: []string{"BERTH_URL=" + server.URL()}}
	const volume = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	server.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"memory_mb": 1024}, "instance_ids": ["db"],
		"project_id": "shop", "locality": "strict-local", "volumes": [{"id": "`+volume+`"}]}`, nil)

	plan := cli.expect(t, 1, "rollout", "plan", "drain", "little").stdout
	assert.Contains(t, plan, "which db (project shop) uses; to go on, set sole_copy, or its entry in choices, to accept-outage")
	assert.Contains(t, plan, "it is strict-local, and no other host has its data; "+
		"to go on, set unmovable, or its entry in choices, to force or")
	assert.Contains(t, cli.expect(t, 2, "rollout", "plan", "drain", "little", "--choice", "db=skip").stderr, `choices["db"]: must be one of`)

	assert.Contains(t, cli.expect(t, 0, "rollout", "start", "drain", "little", "--choice", "db=force", "--choice", volume+"=accept-outage",
		"--approve", "--watch").stdout, "is drained, and stays disabled")
	assert.Contains(t, string(server.Client().Call(t, http.MethodGet, "/metrics", nil).Body), `berth_rollout_hosts_disabled{cause="drained"} 1`)
	assert.Contains(t, cli.expect(t, 0, "rollout", "start", "restore", "little", "--approve", "--watch").stdout,
		"moved server db (project shop) from big to little")
}
