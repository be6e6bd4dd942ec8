package driver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/support/wait"
)

type object = map[string]any

// forceMicroversion is the last in which a live migration can go past Nova's scheduler.
const forceMicroversion = "2.67"

// migration is the action that moves a server, or nil. With no host, Nova chooses one.
// Only a group's move is forced; for any other, Nova's own filters have the last word.
func migration(s *openstacksource.Server, move *rollout.Move) object {
	to := object{"host": move.To}
	if move.Unpinned {
		to["host"] = nil
	}
	switch {
	case s.Status == "SHUTOFF" && move.Group == "":
		return object{"migrate": to}
	case s.Status != "ACTIVE" && s.Status != "PAUSED":
		return nil
	case move.Group != "":
		to["force"] = true
	}
	to["block_migration"] = "auto"
	return object{"os-migrateLive": to}
}

// MoveServer migrates a running server live, and a stopped one cold. It takes
// up a migration that is under way.
func (d OpenStack) MoveServer(ctx context.Context, move rollout.Move) (host string, _ error) {
	call, advice := d.Session.Nova("servers", move.Server, "action"), ""
	if move.Group != "" {
		call, advice = call.At(forceMicroversion), "; a group moves only if "+rollout.GroupSetting
	}
	act := func(action object) error { return refusal(call.Do(ctx, http.MethodPost, action, nil)) }
	asked, confirmed := false, false
	err := d.until(ctx, func() (bool, error) {
		s, err := d.Source.Server(ctx, move.Server)
		if err != nil || busy(s) {
			return false, err
		}
		host = s.Host
		switch arrived := host == move.To || move.Unpinned && host != move.From; {
		case arrived && s.Status == "VERIFY_RESIZE":
			if !confirmed {
				confirmed, err = true, act(object{"confirmResize": nil})
			}
			return false, err
		case arrived && s.Status != "ERROR":
			return true, nil
		case asked || migration(s, &move) == nil:
			return false, rollout.Refusef("Nova left it %s on %s; `openstack server event list %s` has the cause%s",
				s.Status, host, s.ID, advice)
		}
		asked = true
		return false, act(migration(s, &move))
	})
	return host, err
}

// SetRunning asks once, and then waits for Nova to finish.
func (d OpenStack) SetRunning(ctx context.Context, id string, running bool) error {
	from, action := "ACTIVE", object{"os-stop": nil}
	if running {
		from, action = "SHUTOFF", object{"os-start": nil}
	}
	asked := false
	return d.until(ctx, func() (bool, error) {
		switch s, err := d.Source.Server(ctx, id); {
		case err != nil || busy(s):
			return false, err
		case asked && (s.Status == from || s.Status == "ERROR"):
			return false, rollout.Refusef("Nova left it %s; `openstack server event list %s` has the cause", s.Status, id)
		case s.Status != from:
			return true, nil
		}
		asked = true
		return false, refusal(d.Session.Nova("servers", id, "action").Do(ctx, http.MethodPost, action, nil))
	})
}

// VolumeAtRest asks Cinder, past any cache.
func (d OpenStack) VolumeAtRest(ctx context.Context, id string) (*hoststate.Volume, error) {
	v, err := d.volume(ctx, id)
	if err != nil || v.migrating() {
		return nil, err
	}
	return new(v.model(false).Volume), nil
}

func (d OpenStack) volume(ctx context.Context, id string) (volume, error) {
	v, err := openstack.Get[volume](ctx, d.Session.Cinder("volumes", id).At(groupsMicroversion), "volume")
	if openstack.Missing(err) {
		err = fmt.Errorf("volume %s: %w", id, hoststate.ErrNotFound)
	}
	return v, err
}

// MoveVolume takes up a migration that is under way.
func (d OpenStack) MoveVolume(ctx context.Context, id, pool, serverID string) error {
	defer d.Forget(id)
	if err := d.migrateVolume(ctx, id, pool); err != nil || serverID == "" {
		return err
	}
	return d.awaitSwap(ctx, serverID)
}

func (d OpenStack) migrateVolume(ctx context.Context, id, pool string) error {
	asked := false
	return d.until(ctx, func() (bool, error) {
		switch v, err := d.volume(ctx, id); {
		case err != nil || v.migrating():
			return false, err
		case v.Pool == pool:
			return true, nil
		case asked:
			return false, rollout.Refusef(
				"Cinder left volume %s on %s; `cinder message-list` or Cinder's log has the cause", id, v.Pool)
		}
		asked = true
		migrate := object{"os-migrate_volume": object{"host": pool}}
		return false, refusal(d.Session.Cinder("volumes", id, "action").Do(ctx, http.MethodPost, migrate, nil))
	})
}

// awaitSwap waits for the end of the server's latest swap of a volume. Cinder reports
// success before Nova has recorded the new attachment, and a server that is moved or
// deleted in between would leave that attachment behind.
func (d OpenStack) awaitSwap(ctx context.Context, serverID string) error {
	const limit = time.Minute // A swap that a crash cut short never ends.
	type action struct {
		Name      string `json:"action"`
		RequestID string `json:"request_id"`
		Events    []struct {
			FinishTime string `json:"finish_time"`
		} `json:"events"`
	}
	const actions = "os-instance-actions"
	began := time.Now()
	newestFirst, err := openstack.Get[[]action](ctx, d.Session.Nova("servers", serverID, actions).With("limit", "20"),
		"instanceActions")
	if at := slices.IndexFunc(newestFirst, func(a action) bool { return a.Name == "swap_volume" }); at >= 0 {
		query := d.Session.Nova("servers", serverID, actions, newestFirst[at].RequestID)
		err = d.until(ctx, func() (bool, error) {
			swap, err := openstack.Get[action](ctx, query, "instanceAction")
			return len(swap.Events) == 0 || swap.Events[0].FinishTime != "" || time.Since(began) > limit, err
		})
	}
	return openstack.IgnoreMissing(err) // The server may be gone, but the volume has moved.
}

func (d OpenStack) until(ctx context.Context, step func() (done bool, err error)) error {
	for {
		if done, err := step(); done || err != nil {
			return err
		}
		if !wait.Sleep(ctx, d.Poll) {
			return fmt.Errorf("the move has not ended yet: %w", ctx.Err())
		}
	}
}

// refusal adds the service's own words to an error, and makes a Refusal of a 400, a 403,
// and any 409 but the one for a server that has changed its state just now.
func refusal(err error) error {
	status, message := openstack.Refused(err)
	if message != "" {
		err = fmt.Errorf("%w: %.500s", err, message)
	}
	if status == http.StatusBadRequest || status == http.StatusForbidden ||
		status == http.StatusConflict && !strings.Contains(message, " while it is in ") {
		return rollout.Refusal(err.Error())
	}
	return err
}
