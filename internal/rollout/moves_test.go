package rollout_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
)

// slowCloud takes time over a server's move, and then fails it if it has a failure.
type slowCloud struct {
	*driver.Inventory
	takes   time.Duration
	failure error
}

func (c slowCloud) MoveServer(ctx context.Context, move rollout.Move) (string, error) {
	if err := errors.Join(pause(ctx, c.takes), c.failure); err != nil {
		return "", err
	}
	return c.Inventory.MoveServer(ctx, move)
}

func (r *rig) slowly(takes time.Duration, failure error) *rig {
	r.cloud = func(d *driver.Inventory) rollout.Cloud { return slowCloud{d, takes, failure} }
	return r
}

// volumeCloud can move volumes, which it does in the inventory itself.
type volumeCloud struct{ *driver.Inventory }

func (c volumeCloud) VolumeAtRest(ctx context.Context, id string) (*hoststate.Volume, error) {
	return c.Inventory.Inventory.Volume(ctx, id)
}

func (c volumeCloud) MoveVolume(ctx context.Context, id, pool, _ string) error {
	v, err := c.Inventory.Inventory.Volume(ctx, id)
	if err == nil {
		v.Host = pool
		c.Relocate()
	}
	return err
}

func (r *rig) movingVolumes() *rig {
	r.cloud = func(d *driver.Inventory) rollout.Cloud { return volumeCloud{d} }
	return r
}

func (r *rig) plan(spec rollout.Spec) *rollout.Plan {
	plan, err := r.Plan(context.Background(), spec)
	require.NoError(r.t, err)
	return plan
}

func words(moves []rollout.Move) (texts []string) {
	for _, move := range moves {
		texts = append(texts, move.String())
	}
	return texts
}

func TestMaintenance(t *testing.T) {
	scenarios(t, map[string]func(*testing.T){
		"servers go to their data, else to a host that is not waiting, and come back, as planned": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b", "c", "d")+"volumes:\n"+volume("v", 5, "a", "c")+volume("w", 5, "a")).boot()
			r.place("db", "a", nil, "v")
			r.place("web", "a", nil, "w")
			r.place("other", "d", nil)
			spec := maintain(1, "a", "b", "c")
			spec.SoleCopy = rollout.AcceptOutage
			plan := r.plan(spec)
			assert.Equal(t, []string{"server db from a to c", "server web from a to d"}, words(plan.Waves[0].Moves))
			assert.Equal(t, []string{"server web from d to a"}, words(plan.Waves[0].Returns))
			assert.Equal(t, []string{"server db from c to a"}, words(plan.Waves[2].Moves))
			assert.Equal(t, []any{4.0, true, "a", true}, []any{plan.CopyGB, plan.Fits, r.where("web"), r.enabled("a")})

			id := r.begin(spec)
			assert.Equal(t, []string{"c", "d"}, []string{r.where("db"), r.where("web")})
			assert.Equal(t, append(plan.Waves[0].Moves, plan.Waves[0].Returns...), r.end(id, rollout.Succeeded).Hosts[0].Moves)
			assert.Equal(t, []string{"a", "a"}, []string{r.boot().where("db"), r.where("web")})
		},
		"a server that its group allows nowhere stops the host, which is put back": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")+"server_groups: [{id: g, policy: anti-affinity}]\nvolumes:\n"+volume("v", 5, "a")).boot()
			r.place("db", "a", nil, "v")
			r.place("one", "a", hoststate.Hints{"group": {"g"}})
			r.place("two", "b", hoststate.Hints{"group": {"g"}})
			spec := maintain(1, "a")
			spec.SoleCopy = rollout.AcceptOutage
			assert.False(t, r.plan(spec).Fits)
			host := r.end(r.begin(spec), rollout.Failed).Hosts[0]
			assert.Regexp(t, "^one cannot move: .*AntiAffinity", host.Error)
			assert.Equal(t, []any{0, 2, "a", true}, []any{len(host.Hooks), len(host.Moves), r.where("db"), r.enabled("a")})
			spec.Unmovable = rollout.AcceptOutage
			r.end(r.begin(spec), rollout.Succeeded)
		},
		"a plan counts the room that earlier moves take": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a", "b", "c")).boot()
			r.place("one", "a", nil)
			r.place("two", "b", nil)
			assert.True(t, r.plan(maintain(1, "a", "b")).Fits)
			plan := r.plan(maintain(2, "a", "b"))
			require.Len(t, plan.Problems, 1)
			assert.Regexp(t, "^two cannot move: .*RamFilter", plan.Problems[0].Message)
		},
		"an only copy stops the host unless it is migrated, even if its server is elsewhere": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b", "c")+"volumes:\n"+volume("v", 5, "a")+volume("unused", 5, "a")).movingVolumes().boot()
			r.place("db", "c", nil, "v")
			spec := maintain(1, "a")
			assert.Contains(t, r.end(r.begin(spec), rollout.Failed).Hosts[0].Error, "has the only copy of volume v, which db uses")
			spec.SoleCopy = rollout.Migrate
			assert.InDelta(t, 5, r.plan(spec).CopyGB, 0)
			assert.Equal(t, []string{"volume v from a@lvm#p to c@lvm#p"}, words(r.end(r.begin(spec), rollout.Succeeded).Hosts[0].Moves))
		},
		"a move holds both hosts, outlasts a restart, and keeps its target from a reboot": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")).slowly(2*time.Minute, nil).boot()
			r.place("vm", "a", nil)
			id := r.begin(maintain(1, "a", "b"))
			assert.Equal(t, "a b", r.boot().where("vm"))
			wait(poll)
			_, err := r.SetBudget(t.Context(), id, 2)
			require.NoError(t, err)
			wait(10 * time.Second)
			assert.Equal(t, "waiting for the move of server vm from a to b", r.status(id).Hosts[1].Event)
			assert.Empty(t, r.end(id, rollout.Failed).Hosts[1].Hooks, "vm has nowhere to go from b")
		},
		"a move that the cloud refuses frees its claim": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")).slowly(0, rollout.Refusal("the CPUs differ")).boot()
			r.place("vm", "a", nil)
			assert.Equal(t, "vm cannot move: the CPUs differ; to go on, set unmovable, or its entry in choices, to accept-outage",
				r.end(r.begin(maintain(1, "a")), rollout.Failed).Hosts[0].Error)
			assert.Equal(t, "a", r.where("vm"))
		},
		"a move that never ends fails the host in time": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")).slowly(0, errors.New("503")).boot()
			r.place("vm", "a", nil)
			assert.Equal(t, "gave up after 10m0s: moving server vm from a to b: 503",
				r.end(r.begin(maintain(1, "a")), rollout.Failed).Hosts[0].Error)
			assert.True(t, r.enabled("a"))
		},
		"cancelling puts a draining host back": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b")).slowly(time.Minute, nil).boot()
			r.place("one", "a", nil)
			r.place("two", "a", nil)
			id := r.begin(maintain(1, "a"))
			_, err := r.Cancel(t.Context(), id)
			require.NoError(t, err)
			assert.Empty(t, r.end(id, rollout.Cancelled).Hosts[0].Hooks)
			assert.Equal(t, []any{"b", "a", true}, []any{r.where("one"), r.where("two"), r.enabled("a")})
		},
	})
}

func TestRepair(t *testing.T) {
	cloud := hosts(8192, "a", "b", "c") + "volumes:\n" + volume("large", 50, "b") + volume("small", 1, "c") + volume("mid", 5, "c")
	scenarios(t, map[string]func(*testing.T){
		"the server and its smaller volume go to the larger": func(t *testing.T) {
			r := newRig(t, cloud).movingVolumes().boot()
			r.place("db", "a", nil, "large", "mid")
			r.place("fine", "c", nil, "small")
			spec, want := rollout.Spec{Action: rollout.Repair}, []string{"server db from a to b", "volume mid from c@lvm#p to b@lvm#p"}
			assert.Equal(t, want, words(r.plan(spec).Waves[0].Moves))
			status := r.end(r.begin(spec), rollout.Succeeded)
			require.Len(t, status.Hosts, 1)
			assert.Equal(t, want, words(status.Hosts[0].Moves))
			assert.Empty(t, r.plan(spec).Waves)
		},
		"a server whose volume need not be local moves only if it is named": func(t *testing.T) {
			r := newRig(t, cloud+`  - {id: loose, size_gb: 50, host: 'b@lvm#p', volume_type: anywhere}
volume_types: [{name: anywhere, extra_specs: {"berth:data_locality": disabled}}]`).boot()
			r.place("cache", "a", nil, "loose")
			r.place("db", "a", nil, "loose", "large")
			var moves []string
			for _, wave := range r.plan(rollout.Spec{Action: rollout.Repair}).Waves {
				moves = append(moves, words(wave.Moves)...)
			}
			assert.Equal(t, []string{"server db from a to b"}, moves)
			named := rollout.Spec{Action: rollout.Repair, Servers: []string{"cache"}}
			assert.Equal(t, []string{"server cache from a to b"}, words(r.plan(named).Waves[0].Moves))
		},
		"a server that does not exist is refused": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a")).boot()
			r.place("vm", "a", nil)
			_, err := r.Plan(t.Context(), rollout.Spec{Action: rollout.Repair, Servers: []string{"vm", "typo"}})
			assert.EqualError(t, err, "servers: no server has the id typo")
		},
		"a server that waits for its host's maintenance is left to it": func(t *testing.T) {
			r := newRig(t, cloud).movingVolumes().boot()
			r.place("db", "b", nil, "large")
			spec := maintain(1, "b")
			spec.SoleCopy = rollout.AcceptOutage
			r.begin(spec)
			id := r.begin(rollout.Spec{Action: rollout.Repair})
			assert.Equal(t, "waiting for b, which is in a rollout", r.status(id).Hosts[0].Event)
			r.end(id, rollout.Succeeded)
			assert.Equal(t, "b", r.where("db"))
		},
		"no more move at once than the limit, and one that cannot says why": func(t *testing.T) {
			r := newRig(t, cloud).slowly(time.Minute, nil).boot()
			r.place("one", "a", nil, "small")
			r.place("three", "a", nil, "small")
			r.place("two", "a", nil, "large", "mid")
			id := r.begin(rollout.Spec{Action: rollout.Repair, Budget: new(2)})
			assert.Equal(t, []string{"one", "three"}, r.slots(id))
			assert.Contains(t, r.end(id, rollout.Failed).Hosts[2].Error, "on b: volume mid cannot be migrated")
			assert.Equal(t, "c", r.where("three"))
		},
	})
}
