package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
)

// remedies has the choices that a plan offers, by id.
func remedies(plan *rollout.Plan) map[string]string {
	offered := map[string]string{}
	for _, problem := range plan.Problems {
		offered[problem.ID] = fmt.Sprint(problem.Remedies)
	}
	return offered
}

// placeWith is place for a request that is changed first.
func (r *rig) placeWith(id, host string, change func(*scheduler.Request)) {
	req := &scheduler.Request{InstanceIDs: []string{id}, Hosts: []string{host}}
	req.Flavor = hoststate.Flavor{VCPUs: 1, MemoryMB: 1024}
	change(req)
	_, err := r.Scheduler.Schedule(context.Background(), req)
	require.NoError(r.t, err)
}

func strictOn(volume string) func(*scheduler.Request) {
	return func(req *scheduler.Request) {
		req.Locality, req.Volumes = hoststate.StrictLocal, []hoststate.VolumeRequest{{ID: volume}}
	}
}

func TestObstaclesAndChoices(t *testing.T) {
	scenarios(t, map[string]func(*testing.T){
		"a plan names every obstacle with its remedies, and with those the host is done": func(t *testing.T) {
			cloud := hosts(16384, "a", "b") + "server_groups: [{id: g, policy: affinity}]\nvolumes:\n"
			for _, id := range []string{"cold-v", "snapped-v", "shared-v", "plain-v", "detached-v"} {
				cloud += volume(id, 1, "a")
			}
			r := newRig(t, cloud)
			state := r.likeOpenStack()
			var left []rollout.Left
			r.hook = hookFunc(func(_ context.Context, call hookCall) error {
				if left = call.Left; !state.isStopped("share") || state.storageReason("a") != rollout.ReasonRollout {
					return errors.New("the host is not ready")
				}
				return nil
			})
			state.stopped["cold"], state.stuck["snapped-v"], state.stuck["share"] = true, true, true
			r.boot()
			for id, volume := range map[string]string{"cold": "cold-v", "snapped": "snapped-v",
				"w1": "shared-v", "w2": "shared-v", "plain": "plain-v"} {
				r.place(id, "a", nil, volume)
			}
			r.place("share", "a", nil)
			r.place("g1", "a", hoststate.Hints{"group": {"g"}})
			r.place("g2", "a", hoststate.Hints{"group": {"g"}})

			spec := maintain(1, "a")
			spec.SoleCopy, spec.Detached = rollout.Migrate, rollout.Stop
			assert.Equal(t, map[string]string{
				"cold-v": "[shutdown accept-outage]", "snapped-v": "[shutdown accept-outage]", "shared-v": "[shutdown accept-outage]",
				"detached-v": "[migrate accept-outage]", "share": "[shutdown accept-outage]",
				"g1": "[force shutdown accept-outage]", "g2": "[force shutdown accept-outage]",
			}, remedies(r.plan(spec)))

			spec.Choices = map[string]rollout.Choice{
				"cold-v": rollout.Shutdown, "snapped": rollout.Shutdown, "shared-v": rollout.AcceptOutage,
				"detached-v": rollout.Migrate, "share": rollout.Shutdown, "g1": rollout.Force, "typo": rollout.Force,
			}
			plan := r.plan(spec)
			assert.Empty(t, plan.Problems)
			assert.Contains(t, plan.Warnings[len(plan.Warnings)-1].Message, `choices names "typo"`)
			status := r.end(r.begin(spec), rollout.Succeeded)
			assert.Equal(t, words(append(plan.Waves[0].Moves, plan.Waves[0].Returns...)), words(status.Hosts[0].Moves))
			assert.Equal(t, []string{"cold", "cold-v", "share", "shared-v", "snapped", "snapped-v"}, leftIDs(left))
			assert.Equal(t, map[string]bool{"cold": true, "share": false, "snapped": false}, state.stopped)
			assert.Equal(t, []string{"b", "b", "a", ""}, []string{r.where("g1"), r.where("g2"), r.where("w1"), state.storageReason("a")})
		},
		"a strict-local server leaves its data only by force, and comes back": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")+"volumes:\n"+volume("v", 1, "a")).boot()
			r.placeWith("db", "a", strictOn("v"))
			spec := maintain(1, "a")
			spec.SoleCopy = rollout.AcceptOutage
			plan := r.plan(spec)
			assert.Equal(t, map[string]string{"db": "[force accept-outage]"}, remedies(plan))
			assert.Contains(t, plan.Problems[0].Message, "it is strict-local")
			spec.Unmovable = rollout.Force
			assert.Equal(t, []string{"server db from a to b", "server db from b to a"},
				words(r.end(r.begin(spec), rollout.Succeeded).Hosts[0].Moves))
		},
		"a server goes only to a host with its traits and architecture": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a, traits: [CUSTOM_GPU], supported_instances: [[aarch64, qemu, hvm]]",
				"b, supported_instances: [[x86_64, qemu, hvm]]",
				"c, traits: [CUSTOM_GPU], supported_instances: [[x86_64, qemu, hvm]]")).boot()
			r.placeWith("gpu", "a", func(req *scheduler.Request) {
				req.Flavor.ExtraSpecs = map[string]string{"trait:CUSTOM_GPU": "required"}
			})
			r.placeWith("arm", "a", func(req *scheduler.Request) {
				req.Image.Properties = map[string]string{"hw_architecture": "aarch64"}
			})
			plan := r.boot().plan(maintain(1, "a"))
			assert.Equal(t, map[string]string{"arm": "[accept-outage]"}, remedies(plan))
			assert.Equal(t, []string{"server gpu from a to c"}, words(plan.Waves[0].Moves))
		},
		"a group goes to a host with room for all of it": func(t *testing.T) {
			r := newRig(t, hosts(2048, "a", "b", "c")+"server_groups: [{id: g, policy: affinity}]\n").boot()
			for _, id := range []string{"g1", "g2"} {
				r.place(id, "a", hoststate.Hints{"group": {"g"}})
			}
			r.place("x", "b", nil)
			r.place("y", "b", nil)
			spec := maintain(1, "a")
			spec.Unmovable = rollout.Force
			r.end(r.begin(spec), rollout.Succeeded)
			assert.Equal(t, []string{"c", "c"}, []string{r.where("g1"), r.where("g2")})
		},
		"a group comes back together to the data of one member": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")+"server_groups: [{id: g, policy: affinity}]\nvolumes:\n"+volume("v", 1, "a")).boot()
			r.place("g1", "a", hoststate.Hints{"group": {"g"}})
			r.place("g2", "a", hoststate.Hints{"group": {"g"}}, "v")
			spec := maintain(1, "a")
			spec.SoleCopy, spec.Unmovable = rollout.AcceptOutage, rollout.Force
			assert.Len(t, r.end(r.begin(spec), rollout.Succeeded).Hosts[0].Moves, 4)
			assert.Equal(t, []string{"a", "a"}, []string{r.where("g1"), r.where("g2")})
		},
		"a server with disks on two hosts stays stopped until both are back": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b", "c")+"volumes:\n"+volume("v", 1, "a")+volume("w", 1, "b"))
			state := r.likeOpenStack()
			r.boot().place("db", "c", nil, "v", "w")
			r.end(r.begin(rollout.Spec{Action: rollout.Drain, Hosts: []string{"a", "b"}, SoleCopy: rollout.Shutdown}), rollout.Succeeded)
			for _, host := range []string{"a", "b"} {
				assert.True(t, state.isStopped("db"))
				r.end(r.begin(rollout.Spec{Action: rollout.Restore, Hosts: []string{host}}), rollout.Succeeded)
			}
			assert.False(t, state.isStopped("db"))
		},
		"as many servers move at once as are allowed": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b", "c"))
			state := r.likeOpenStack()
			state.takes = time.Minute
			r.boot()
			for i := range 7 {
				r.place(fmt.Sprint("vm", i), "a", nil)
			}
			spec := maintain(1, "a")
			spec.MovesPerHost = 3
			assert.Len(t, r.end(r.begin(spec), rollout.Succeeded).Hosts[0].Moves, 7)
			assert.Equal(t, 3, state.mostMoving)
		},
	})
}

func (r *rig) assertMetrics(t *testing.T, name, samples string) {
	t.Helper()
	text, err := testutil.CollectAndFormat(r.Engine, expfmt.TypeTextPlain, name)
	require.NoError(t, err)
	assert.Contains(t, string(text), name+samples+"\n")
}

func TestThingsAreLeftAsTheOperatorHadThem(t *testing.T) {
	scenarios(t, map[string]func(*testing.T){
		"a disabled host stays so, with its reason, and gets no server": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")+"volumes:\n"+volume("v", 1, "a"))
			state := r.likeOpenStack()
			state.disabledStorage["a"] = "slow disk"
			r.boot().place("db", "a", nil, "v")
			r.setHost("a", "bad memory")
			spec := maintain(1, "a")
			spec.SoleCopy = rollout.AcceptOutage
			assert.Contains(t, fmt.Sprint(r.plan(spec).Warnings), "stays disabled: bad memory")
			assert.Equal(t, "stays disabled: bad memory", r.end(r.begin(spec), rollout.Succeeded).Hosts[0].Event)
			assert.Equal(t, []string{"bad memory", "slow disk", "b"}, []string{r.reason("a"), state.storageReason("a"), r.where("db")})
		},
		"a host that is disabled by hand during its hook stays so": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a")).boot()
			id := r.begin(maintain(1, "a"))
			r.setHost("a", "bad memory")
			r.end(id, rollout.Succeeded)
			assert.Equal(t, "bad memory", r.reason("a"))
		},
		"a server comes back to the volume that its hint names": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")+"volumes:\n"+volume("v", 1, "a")).boot()
			r.place("db", "a", hoststate.Hints{hoststate.HintVolume: {"v"}})
			spec := maintain(1, "a")
			spec.SoleCopy, spec.Unmovable = rollout.AcceptOutage, rollout.Force
			assert.Equal(t, []string{"server db from a to b", "server db from b to a"},
				words(r.end(r.begin(spec), rollout.Succeeded).Hosts[0].Moves))
		},
		"a drain runs no hook and leaves the host out, and a restore undoes it": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")+"volumes:\n"+volume("v", 1, "a")+volume("w", 1, "a"))
			state, log := r.likeOpenStack(), r.logHooks()
			r.boot().place("db", "a", nil, "v")
			r.place("off", "a", nil, "w")
			r.end(r.begin(rollout.Spec{
				Action: rollout.Drain, Hosts: []string{"a"}, SoleCopy: rollout.AcceptOutage,
				Choices: map[string]rollout.Choice{"off": rollout.Shutdown},
			}), rollout.Succeeded)
			assert.Equal(t, []any{"berth: drained", "berth: drained", "b", true},
				[]any{r.reason("a"), state.storageReason("a"), r.where("db"), state.isStopped("off")})
			r.assertMetrics(t, "berth_rollout_hosts_disabled", `{cause="drained"} 1`)
			r.assertMetrics(t, "berth_rollout_servers_stopped", " 1")

			restore := rollout.Spec{Action: rollout.Restore, Hosts: []string{"a"}}
			assert.Equal(t, []string{"server db from b to a"}, words(r.boot().plan(restore).Waves[0].Returns))
			r.end(r.begin(restore), rollout.Succeeded)
			assert.Equal(t, []any{"", "", "a", false, ""},
				[]any{r.reason("a"), state.storageReason("a"), r.where("db"), state.isStopped("off"), log.String()})
			r.assertMetrics(t, "berth_rollout_hosts_disabled", `{cause="drained"} 0`)
		},
		"a failure and a stall show in the metrics, and a restore mends what a failed hook left": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")+"volumes:\n"+volume("v", 1, "a"))
			r.hook = hookFunc(func(ctx context.Context, _ hookCall) error {
				return errors.Join(pause(ctx, time.Minute), errors.New("exit status 1"))
			})
			r.boot().place("db", "a", nil, "v")
			spec := maintain(1, "a")
			spec.SoleCopy = rollout.AcceptOutage
			id := r.begin(spec)
			wait(time.Until(r.status(id).Hosts[0].Events[len(r.status(id).Hosts[0].Events)-1].At.Add(30 * time.Second)))
			r.assertMetrics(t, "berth_rollouts", `{state="running"} 1`)
			r.assertMetrics(t, "berth_rollout_stalled_seconds", " 30")
			failed := r.end(id, rollout.Failed).Hosts[0].Since
			r.assertMetrics(t, "berth_rollout_last_failure_timestamp_seconds", fmt.Sprintf(" %g", float64(failed.Unix())))
			r.assertMetrics(t, "berth_rollout_hosts_disabled", `{cause="failed"} 1`)
			r.end(r.begin(rollout.Spec{Action: rollout.Restore, Hosts: []string{"a"}}), rollout.Succeeded)
			r.assertMetrics(t, "berth_rollout_hosts_disabled", `{cause="failed"} 0`)
			assert.Equal(t, "a", r.where("db"))
		},
	})
}
