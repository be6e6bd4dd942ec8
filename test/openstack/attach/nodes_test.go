//go:build openstack

package attach_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestANodesBatchTakesOneCallOfTheHook(t *testing.T) {
	env, node := cloudtest.New(t), newNode(t)
	volumes := nodeVolumes(t, env, 5)
	first, good, undone, refused := volumes[0], volumes[1:3], volumes[3], volumes[4]
	node.refuses = refused
	berth := env.StartBerth(t, berthtest.Config{"attach.hook": node.url, "attach.queue_depth": 8})
	v1, unentitled := berth.V1(env.Admin), berth.V1(env.NewUser(t, "service", env.Stranger, "service"))

	reached, release := node.hold(t)
	ids := submit(t, v1, "attach", first)
	reached()
	ids = append(ids, submit(t, v1, "attach", good[0], good[1], good[0], undone)...)
	ids = append(ids, submit(t, v1, "detach", undone)...)
	bad := append(submit(t, v1, "attach", unknownVolume, refused), submit(t, unentitled, "attach", good[0])...)

	full := v1.Call(t, http.MethodPost, operations, nodeRequest("attach", first)).Expect(t, http.StatusTooManyRequests)
	assert.NotEmpty(t, full.Header.Get("Retry-After"))
	assert.Contains(t, v1.Call(t, http.MethodGet, "/attachments/queues", nil).String(), `"depth":8,"limit":8,"running":1`)
	berth.V1(env.Member).Call(t, http.MethodPost, operations, nodeRequest("attach", first)).Expect(t, http.StatusForbidden)
	release()

	requireSuccess(t, await(t, v1, ids...)...)
	for i, operation := range await(t, v1, bad...) {
		require.Equal(t, attach.Failed, operation.State)
		assert.Equal(t, []int{404, 502, 404}[i], operation.Error.Status, operation.Error.Message)
	}
	calls, connected := node.state()
	require.Len(t, calls, 2)
	assert.Equal(t, []string{good[0], good[1], refused}, calls[1].Added)
	assert.ElementsMatch(t, volumes[:3], connected)
	assertCinderHasOnly(t, env, volumes, volumes[:3])
	assert.Contains(t, berth.Client().Call(t, http.MethodGet, "/metrics", nil).String(), `berth_attach_operations_saved_total{kind="node",reason="undone"} 1`)

	assert.Equal(t, attach.Failed, await(t, v1, submit(t, unentitled, "detach", first)...)[0].State)
	requireSuccess(t, await(t, v1, submit(t, v1, "detach", volumes[:3]...)...)...)
	assertCinderHasOnly(t, env, volumes, nil)
}

// assertCinderHasOnly waits until each attached volume has one completed
// attachment, and every other volume none.
func assertCinderHasOnly(t *testing.T, env *cloudtest.Env, volumes, attached []string) {
	t.Helper()
	wanted := map[string]int{}
	for _, volume := range attached {
		wanted[volume] = 1
	}
	for _, volume := range volumes {
		awaitVolumes(t, env, []string{"available", "in-use"}[wanted[volume]], volume)
		assert.Len(t, attachmentsOf(t, env, volume), wanted[volume], volume)
	}
}

// agreeable is a hook that says yes to every id in its input.
const agreeable = `#!/bin/sh
printf '{"volumes": {'
grep -oE '[0-9a-f-]{36}' | sort -u | sed 's|.*|"&": {"ok": true, "device": "/dev/sdx"}|' | paste -sd, -
printf '}}'
`

func TestTheCommandsWithAProgramAsTheHook(t *testing.T) {
	env, program := cloudtest.New(t), filepath.Join(t.TempDir(), "hook")
	require.NoError(t, os.WriteFile(program, []byte(agreeable), 0o700))
	volumes := nodeVolumes(t, env, 2)
	berth := env.StartBerth(t, berthtest.Config{"attach.hook": program})
	run := func(status int, args ...string) string {
		cmd := exec.Command(berthtest.Binary(t), append([]string{"attachments"}, args...)...)
		cmd.Env = berthtest.Environ("BERTH_URL="+berth.URL(), "BERTH_TOKEN="+env.Admin.Token)
		out, _ := cmd.CombinedOutput()
		require.Equal(t, status, cmd.ProcessState.ExitCode(), "%s", out)
		return string(out)
	}

	assert.Contains(t, run(2, "attach", nodeName, volumes[0], "data"), "is not a UUID")
	assert.Contains(t, run(1, "attach", nodeName, volumes[0], unknownVolume, volumes[1], "--mode", "ro"), "1 of 3 operations failed")
	assertCinderHasOnly(t, env, volumes, volumes)
	assert.Regexp(t, volumes[1]+` +attached +ro +/dev/sdx`, run(0, "volumes", nodeName))
	assert.Regexp(t, `^OPERATION.*\n.*`+unknownVolume+`.*Cinder answered 404.*\n$`, run(0, "list", "--state", "failed"))
	assert.Contains(t, run(1, "attach", nodeName, volumes[0]), "another mode")
	assert.Contains(t, run(1, "show", unknownVolume), "there is no operation")
	assert.Contains(t, run(0, "queues", "-o", "json"), `"queues": [`)

	// A graceful stop lets accepted operations finish.
	run(0, "detach", nodeName, volumes[0], volumes[1], "--no-wait")
	berth.Stop(t)
	assertCinderHasOnly(t, env, volumes, nil)
}
