//go:build openstack

package rollout_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
	"github.com/berth/berth/test/rollouttest"
)

// states has "STATUS host" for each server.
func (o *obstacles) states(t *testing.T) map[string]string {
	states := map[string]string{}
	for _, server := range o.AwaitServers(t, "") {
		states[server.Name[len(o.Name("")):]] = server.Status + " " + server.Host
	}
	return states
}

// set gives some of the states a new value, unless there is no such server on this release.
func set(states map[string]string, state string, names ...string) {
	for _, name := range names {
		if states[name] != "" {
			states[name] = state
		}
	}
}

func TestAPlanNamesEveryObstacleAndItsRemediesWork(t *testing.T) {
	cloudtest.NeedLab(t, "it changes Nova's settings and its database")
	l := openLab(t)
	spare, host, faulty := l.Hosts[0], l.Hosts[1], l.Hosts[2]
	cloudtest.Reconfigure(t, "[workarounds]\ndisable_group_policy_check_upcall = True\n", "nova-compute-"+spare.Name)
	o := l.newObstacles(t, host)
	l.nova.Must(t, http.MethodPut, "/os-services/"+l.service(t, faulty.Name).ID, object{"status": "disabled", "disabled_reason": "bad memory"}, nil)
	hook := rollouttest.NewHook(t, `cat >"$0.input.$BERTH_HOST"; `+rollouttest.Gated)
	berth, v1 := l.berth(t, hook.Path)
	t.Cleanup(func() { cloudtest.Control(t, "shim", "off") })
	cloudtest.Control(t, "shim", cloudtest.WriteConf(t, fmt.Sprintf("[berth]\nurl = %s\ntimeout = 50\n", berth.URL())))
	before := o.states(t)

	// The strict server could leave with its volume, but the operator wants that to stay.
	choices := object{o.volume["strict"]: "accept-outage", o.volume["hinted"]: "accept-outage"}
	document := object{
		"action": "maintain", "hosts": []string{host.Name, faulty.Name}, "sole_copy": "migrate", "detached": "stop",
		"choices": choices, "moves_per_host": 3, "approved": true,
	}
	type obstacle struct{ id, says, remedy string }
	want := []obstacle{
		{o.volume["stopped"], "its server is SHUTOFF", "shutdown"},
		{o.volume["snapshot"], "it has a snapshot", "shutdown"},
		{o.volume["grouped"], "it is in the volume group", "shutdown"},
		{o.volume["replicated"], "it is replicated", "shutdown"},
		{o.volume["shared"], "several servers use it", "accept-outage"},
		{o.volume["detached"], "(" + l.Name("detached") + ", project admin), which is detached", "migrate"},
		{o.server["strict"], "(" + l.Name("strict") + ", project admin) cannot move: it is strict-local", "force"},
		{o.server["near1"], "affinity group", "force"},
		{o.server["near2"], "affinity group", "force"},
	}
	if o.current {
		want = append(want, obstacle{o.server["share"], "it has a Manila share", "shutdown"})
		refusal := l.nova.Call(t, http.MethodPost, "/servers/"+o.server["share"]+"/action",
			object{"os-migrateLive": object{"host": nil, "block_migration": "auto"}}).Expect(t, http.StatusConflict)
		assert.NotContains(t, string(refusal.Body), " while it is in ", "such a 409 would be tried again")
	}
	var plan rollout.Plan
	v1.Must(t, http.MethodPost, "/rollouts/plan", document, &plan)
	require.Len(t, plan.Problems, len(want), "%+v", plan.Problems)
	for _, w := range want {
		at := slices.IndexFunc(plan.Problems, func(r rollout.Remark) bool { return r.ID == w.id })
		require.GreaterOrEqual(t, at, 0, "%s: %+v", w.says, plan.Problems)
		assert.Contains(t, plan.Problems[at].Message, w.says)
		assert.Contains(t, plan.Problems[at].Remedies, rollout.Choice(w.remedy), w.says)
		choices[w.id] = w.remedy
	}
	plan = rollout.Plan{}
	v1.Must(t, http.MethodPost, "/rollouts/plan", document, &plan)
	require.Empty(t, plan.Problems)
	assert.Contains(t, fmt.Sprint(plan.Warnings), "stays disabled: bad memory")

	r := rollouttest.Start(t, v1, document)
	r.AwaitEvent(t, host.Name, "running the maintain hook")
	hook.Log(t, 1)
	during := o.states(t)
	expected := maps.Clone(before)
	set(expected, "SHUTOFF "+host.Name, "db", "share")
	set(expected, "ACTIVE "+spare.Name, "writer1", "writer2", "strict", "hinted", "near1", "near2")
	assert.Equal(t, expected, during)
	assert.Equal(t, []string{"berth: host rollout", "berth: host rollout on " + host.Name}, l.reasons(t, host))
	if o.current {
		berthtest.Eventually(t, "a server is reported as away from the volume that its hint names", func() error {
			if report := v1.Call(t, http.MethodGet, "/locality", nil).String(); !strings.Contains(report, o.server["hinted"]) {
				return errors.New(report)
			}
			return nil
		})
	}
	hook.Release(t, host.Name, faulty.Name)
	status := r.AwaitEnd(t, rollout.Succeeded)

	set(before, "ACTIVE "+spare.Name, "near1", "near2") // They have no data to return to.
	assert.Equal(t, before, o.states(t))
	assert.Equal(t, [][]string{{"", ""}, {"bad memory", ""}}, [][]string{l.reasons(t, host), l.reasons(t, faulty)})
	assert.NotEqual(t, host.Pool, l.poolOf(t, o.volume["detached"]))
	assert.Regexp(t, `^admin \([0-9a-f]{32}\)$`, status.CreatedBy)

	var input struct{ Left []rollout.Left }
	data, err := os.ReadFile(hook.Path + ".input." + host.Name)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &input))
	assert.Equal(t, status.Hosts[0].Left, input.Left)
	assert.Contains(t, string(data), l.Name("db"))
}

func TestADrainedHostStaysOutUntilItIsRestored(t *testing.T) {
	l := openLab(t)
	host := l.Hosts[0]
	server, _ := l.boot(t, host, host, 1)
	l.AwaitServers(t, "")
	berth, v1 := l.berth(t, "")
	document := object{"action": "drain", "hosts": []string{host.Name}, "sole_copy": "accept-outage", "approved": true}
	rollouttest.Start(t, v1, document).AwaitEnd(t, rollout.Succeeded)
	assert.NotEqual(t, host.Name, l.AwaitActive(t, server).Host)
	assert.Equal(t, []string{"berth: drained", "berth: drained on " + host.Name}, l.reasons(t, host))

	berth.Stop(t)
	berth.Start(t)
	document["action"] = "restore"
	rollouttest.Start(t, v1, document).AwaitEnd(t, rollout.Succeeded)
	assert.Equal(t, host.Name, l.AwaitActive(t, server).Host)
	assert.Equal(t, []string{"", ""}, l.reasons(t, host))
}

func TestARestoredBackupRunsNoHookOnAHostInUse(t *testing.T) {
	l := openLab(t)
	host := l.Hosts[0]
	hook := rollouttest.NewHook(t, rollouttest.Gated)
	berth, v1 := l.berth(t, hook.Path)
	r := rollouttest.Start(t, v1, object{"action": "maintain", "hosts": []string{host.Name}, "approved": true})
	hook.Log(t, 1)
	backup := v1.Call(t, http.MethodGet, "/store/export", nil).Expect(t, http.StatusOK).Body
	hook.Release(t, host.Name)
	r.AwaitEnd(t, rollout.Succeeded)
	server := l.on("new", host.Name).Create(t, l.nova)
	l.AwaitActive(t, server)
	require.NoError(t, os.Remove(hook.Path+"."+host.Name))

	berth.Stop(t)
	berth.DataDir = t.TempDir()
	restore := exec.Command(berthtest.Binary(t), "store", "import", "-", "--data-dir", berth.DataDir)
	restore.Env, restore.Stdin = berthtest.Environ(), bytes.NewReader(backup)
	out, err := restore.CombinedOutput()
	require.NoError(t, err, "%s", out)
	berth.Start(t)
	r.Await(t, "it is paused", func(s rollout.Status) bool { return s.State == rollout.Paused })
	assert.Len(t, hook.Log(t, 0), 2)
	v1.Must(t, http.MethodPost, "/rollouts/"+r.ID+"/resume", nil, nil)
	hook.Log(t, 3)
	assert.NotEqual(t, host.Name, l.AwaitActive(t, server).Host)
	assert.Equal(t, "disabled", l.service(t, host.Name).Status)
	hook.Release(t, host.Name)
	r.AwaitEnd(t, rollout.Succeeded)
}
