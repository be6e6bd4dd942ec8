package driver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/support/wait"
)

type object = map[string]any

// migration is the action that moves a server, or nil. It is never forced, so
// Nova's own filters have the last word. With no host, Nova chooses one.
func migration(s *openstacksource.Server, host *string) object {
	switch s.Status {
	case "ACTIVE", "PAUSED":
		return object{"os-migrateLive": object{"host": host, "block_migration": "auto"}}
	case "SHUTOFF":
		return object{"migrate": object{"host": host}}
	}
	return nil
}

// MoveServer migrates a running server live, and a stopped one cold. It takes
// up a migration that is under way.
func (d OpenStack) MoveServer(ctx context.Context, move rollout.Move) (host string, _ error) {
	target := &move.To
	if move.Unpinned {
		target = nil
	}
	act := func(action object) error {
		return refusal(d.Session.Nova("servers", move.Server, "action").Do(ctx, http.MethodPost, action, nil))
	}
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
		case asked || migration(s, target) == nil:
			return false, rollout.Refusef("Nova left it %s on %s; `openstack server event list %s` has the cause",
				s.Status, host, s.ID)
		}
		asked = true
		return false, act(migration(s, target))
	})
	return host, err
}

// MoveVolume takes up a migration that is under way.
func (d OpenStack) MoveVolume(ctx context.Context, id, pool, serverID string) error {
	defer d.Forget(id)
	if err := d.migrateVolume(ctx, id, pool); err != nil {
		return err
	}
	return d.awaitSwap(ctx, serverID)
}

func (d OpenStack) migrateVolume(ctx context.Context, id, pool string) error {
	type progress struct {
		Pool      string `json:"os-vol-host-attr:host"`
		Migration string `json:"migration_status"`
	}
	asked := false
	return d.until(ctx, func() (bool, error) {
		switch v, err := openstack.Get[progress](ctx, d.Session.Cinder("volumes", id), "volume"); {
		case openstack.Missing(err):
			return false, fmt.Errorf("volume %s: %w", id, hoststate.ErrNotFound)
		case err != nil || !slices.Contains([]string{"", "success", "error"}, v.Migration):
			return false, err
		case v.Pool == pool:
			return true, nil
		case asked:
			return false, rollout.Refusef(
				"Cinder left volume %s on %s; its type may not allow %s, and Cinder's log has the cause", id, v.Pool, pool)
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
	if openstack.Missing(err) {
		return nil // The server is gone, but the volume has moved.
	}
	return err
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

// refusal adds the service's own words to an error, and makes a 400 or a 403 a Refusal.
func refusal(err error) error {
	status, message := openstack.Refused(err)
	if message != "" {
		err = fmt.Errorf("%w: %.500s", err, message)
	}
	if status == http.StatusBadRequest || status == http.StatusForbidden {
		return rollout.Refusal(err.Error())
	}
	return err
}
