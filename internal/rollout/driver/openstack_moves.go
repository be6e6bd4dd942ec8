package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/rollout"
)

type object = map[string]any

// migration is the action that moves a server, or nil. It is never forced, so
// Nova's own filters have the last word.
func migration(s *openstacksource.Server, host string) object {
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
func (d OpenStack) MoveServer(ctx context.Context, id, host string) error {
	action := "servers/" + url.PathEscape(id) + "/action"
	asked, confirmed := false, false
	return d.until(ctx, func() (bool, error) {
		s, err := d.Source.Server(ctx, id)
		switch {
		case err != nil || busy(s):
			return false, err
		case s.Host == host && s.Status == "VERIFY_RESIZE":
			if !confirmed {
				confirmed, err = true, d.send(ctx, openstack.Nova, http.MethodPost, action, object{"confirmResize": nil})
			}
			return false, err
		case s.Host == host && s.Status != "ERROR":
			return true, nil
		case asked || migration(s, host) == nil:
			return false, rollout.Refusef("Nova left it %s on %s; `openstack server event list %s` has the cause", s.Status, s.Host, id)
		}
		asked = true
		return false, d.send(ctx, openstack.Nova, http.MethodPost, action, migration(s, host))
	})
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
	path, asked := "volumes/"+url.PathEscape(id), false
	return d.until(ctx, func() (bool, error) {
		var answer struct {
			Volume struct {
				Pool      string `json:"os-vol-host-attr:host"`
				Migration string `json:"migration_status"`
			} `json:"volume"`
		}
		if _, err := d.Source.Volume(ctx, id); errors.Is(err, hoststate.ErrNotFound) {
			return false, err
		}
		err := d.get(ctx, openstack.Cinder, path, &answer)
		switch v := answer.Volume; {
		case err != nil || !slices.Contains([]string{"", "success", "error"}, v.Migration):
			return false, err
		case v.Pool == pool:
			return true, nil
		case asked:
			return false, rollout.Refusef("Cinder left volume %s on %s; its type may not allow %s, and Cinder's log has the cause", id, v.Pool, pool)
		}
		asked = true
		return false, d.send(ctx, openstack.Cinder, http.MethodPost, path+"/action", object{"os-migrate_volume": object{"host": pool}})
	})
}

// awaitSwap waits for the end of the server's latest swap of a volume. Cinder reports
// success before Nova has recorded the new attachment, and a server that is moved or
// deleted in between would leave that attachment behind.
func (d OpenStack) awaitSwap(ctx context.Context, serverID string) error {
	const patience = time.Minute // A swap that a crash cut short never ends.
	type action struct {
		Name      string `json:"action"`
		RequestID string `json:"request_id"`
		Events    []struct {
			FinishTime string `json:"finish_time"`
		} `json:"events"`
	}
	var answer struct {
		NewestFirst []action `json:"instanceActions"`
		One         action   `json:"instanceAction"`
	}
	path, began := "servers/"+url.PathEscape(serverID)+"/os-instance-actions", time.Now()
	err := d.get(ctx, openstack.Nova, path+"?limit=20", &answer)
	if at := slices.IndexFunc(answer.NewestFirst, func(a action) bool { return a.Name == "swap_volume" }); at >= 0 {
		path += "/" + url.PathEscape(answer.NewestFirst[at].RequestID)
		err = d.until(ctx, func() (bool, error) {
			err := d.get(ctx, openstack.Nova, path, &answer)
			events := answer.One.Events
			return len(events) == 0 || events[0].FinishTime != "" || time.Since(began) > patience, err
		})
	}
	if refusal, is := errors.AsType[*openstack.StatusError](err); is && refusal.Status == http.StatusNotFound {
		return nil // The server is gone, but the volume has moved.
	}
	return err
}

func (d OpenStack) until(ctx context.Context, step func() (done bool, err error)) error {
	for {
		if done, err := step(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the cloud is still at it: %w", ctx.Err())
		case <-time.After(d.Poll):
		}
	}
}

func (d OpenStack) get(ctx context.Context, service openstack.Service, path string, answer any) error {
	client, err := d.Session.Client(ctx, service)
	if err == nil {
		_, err = client.Get(ctx, client.ServiceURL(path), answer, nil) //nolint:bodyclose // closed once decoded
	}
	return err
}

// send returns a Refusal, in the service's own words, for a 400 or a 403.
func (d OpenStack) send(ctx context.Context, service openstack.Service, method, path string, body any) error {
	client, err := d.Session.Client(ctx, service)
	if err != nil {
		return err
	}
	_, err = client.Request(ctx, method, client.ServiceURL(path), &gophercloud.RequestOpts{ //nolint:bodyclose // closed unread
		JSONBody: body, OkCodes: []int{http.StatusOK, http.StatusAccepted, http.StatusNoContent},
	})
	answer, answered := errors.AsType[*openstack.StatusError](err)
	if !answered {
		return err
	}
	var faults map[string]struct {
		Message string `json:"message"`
	}
	_ = json.Unmarshal(answer.Body(), &faults) // A proxy's answer has no fault.
	for _, fault := range faults {
		err = fmt.Errorf("%w: %.500s", answer, fault.Message)
	}
	if answer.Status == http.StatusBadRequest || answer.Status == http.StatusForbidden {
		return rollout.Refusal(err.Error())
	}
	return err
}
