package rollout_test

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
	"github.com/berth/berth/internal/scheduler"
)

// pickyCloud has servers with a need that only it can judge, and refuses every host but one for them.
type pickyCloud struct {
	*driver.Inventory
	fits string
}

func (c pickyCloud) Server(ctx context.Context, id string) (rollout.Server, error) {
	server, err := c.Inventory.Server(ctx, id)
	if err == nil {
		server.Request.Flavor.ExtraSpecs = map[string]string{"hw:numa_nodes": "2"}
	}
	return server, err
}

func (c pickyCloud) MoveServer(ctx context.Context, move rollout.Move) (string, error) {
	if move.Unpinned && c.fits != "" {
		move.To = c.fits
		req := &scheduler.Request{InstanceIDs: []string{move.Server}, Hosts: []string{c.fits}, Replace: true}
		req.Move = true
		if _, err := c.Scheduler.Schedule(ctx, req); err != nil {
			return "", err
		}
	}
	if move.To != c.fits {
		return "", rollout.Refusal("no valid host")
	}
	return c.Inventory.MoveServer(ctx, move)
}

func TestAServerThatOnlyNovaCanJudgeGetsAlternatesAndThenNovasChoice(t *testing.T) {
	for fits, want := range map[string]string{"b": "b", "c": "b c", "f": "b c d f*", "": "b c d e*"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b", "c", "d", "e", "f"))
			r.cloud = func(d *driver.Inventory) rollout.Cloud { return pickyCloud{d, fits} }
			r.boot().place("db", "a", nil)
			state := map[bool]rollout.State{true: rollout.Succeeded, false: rollout.Failed}[fits != ""]
			var tried []string
			for _, move := range r.end(r.begin(maintain(1, "a")), state).Hosts[0].Moves {
				assert.Equal(t, []string{"hw:numa_nodes"}, move.LeftToNova)
				tried = append(tried, move.To+map[bool]string{true: "*"}[move.Unpinned])
			}
			assert.Equal(t, want, strings.Join(tried, " "))
			assert.Equal(t, cmp.Or(fits, "a"), r.where("db"))
		})
	}
}

func TestAMoveObeysTheHintsOfTheBoot(t *testing.T) {
	for _, hints := range []hoststate.Hints{{"different_host": {"other"}}, {"different_host": {"other"}, "group": {"g"}}} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b", "c")+"server_groups: [{id: g, policy: anti-affinity}]\n").boot()
			r.place("other", "b", nil)
			r.place("filler", "c", nil)
			r.place("db", "a", hints)
			r.boot().end(r.begin(maintain(1, "a")), rollout.Succeeded)
			assert.Equal(t, "c", r.where("db"))
		})
	}
}

// watchedVolumes notes what is held on a volume's target while it moves, and then refuses the move.
type watchedVolumes struct {
	volumeCloud
	// lookupTakes is how long a volume's move stays stored without its hold.
	lookupTakes time.Duration
	heldGB      *[]float64
}

func (c watchedVolumes) held(pool string) (gb float64, err error) {
	err = c.Scheduler.View(func(s *hoststate.Snapshot) { gb = s.Pool(pool).HeldGB })
	return gb, err
}

func (c watchedVolumes) VolumeAtRest(ctx context.Context, id string) (*hoststate.Volume, error) {
	if err := pause(ctx, c.lookupTakes); err != nil {
		return nil, err
	}
	return c.volumeCloud.VolumeAtRest(ctx, id)
}

func (c watchedVolumes) MoveVolume(_ context.Context, _, pool, _ string) error {
	gb, err := c.held(pool)
	*c.heldGB = append(*c.heldGB, gb)
	return cmp.Or(err, rollout.Refusef("the type does not allow it"))
}

func TestAVolumesMoveHoldsItsPoolUnlessItIsRefused(t *testing.T) {
	run := func(meanwhile func(*rig)) func(*testing.T) {
		return func(t *testing.T) {
			cloud := watchedVolumes{lookupTakes: time.Minute, heldGB: new([]float64)}
			r := newRig(t, hosts(8192, "a", "b")+"volumes:\n  - {id: v, size_gb: 5, host: 'a@lvm#p', attached_to: [db]}\n")
			r.cloud = func(d *driver.Inventory) rollout.Cloud { cloud.Inventory = d; return cloud }
			spec := maintain(1, "a")
			spec.SoleCopy = rollout.Migrate
			id := r.boot().begin(spec)
			require.True(t, r.status(id).Hosts[0].Moves[0].Pending)
			meanwhile(r)
			r.end(id, rollout.Failed)
			after, err := cloud.held("b@lvm#p")
			require.NoError(t, err)
			assert.Equal(t, []float64{5, 0}, append(*cloud.heldGB, after))
		}
	}
	scenarios(t, map[string]func(*testing.T){
		"undisturbed": run(func(*rig) {}),
		"after a restart between storing the move and holding": run(func(r *rig) { r.boot() }),
	})
}
