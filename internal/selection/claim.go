package selection

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/wait"
)

const (
	table = "selections"
	// recordVersion is that of the stored form of a record.
	recordVersion = 1

	placementFailed = "the claim could not be made in Placement"
	journalFailed   = "the claim could not be stored"
)

// record is stored under a call's id before its claim goes to Placement. With it the call can be
// answered again, and the claim rolled back if Nova never used it.
type record struct {
	Version  int       `json:"version"`
	Call     string    `json:"call"`
	Delivery string    `json:"delivery"`
	Due      time.Time `json:"due"`

	RequestID string `json:"request_id"`
	ProjectID string `json:"project_id"`
	UserID    string `json:"user_id"`
	// Changes and Answer are in the order of the call's instances.
	Changes []change `json:"changes"`
	Answer  Answer   `json:"answer"`
}

// change is what a claim does to an instance's allocations.
type change struct {
	InstanceID string    `json:"instance_id"`
	Before     resources `json:"before,omitempty"`
	After      resources `json:"after"`
}

// resources has amounts by provider and class.
type resources = map[string]map[string]int64

func equal(a, b resources) bool { return maps.EqualFunc(a, b, maps.Equal) }

// resume finishes what an earlier delivery of the call began. It gives errDecideAgain if there was none.
func (s *search) resume(ctx context.Context) (Answer, error) {
	if s.request.DryRun {
		return nil, errDecideAgain
	}
	var earlier record
	var found bool
	if err := s.journal.Update(ctx, func(tx *store.Tx[record]) error {
		earlier, found = tx.Get(s.call.ID)
		return nil
	}); err != nil {
		return nil, unavailable(journalFailed, err)
	}
	if !found {
		return nil, errDecideAgain
	}
	return s.replay(ctx, &earlier)
}

// replay makes the allocations of an earlier delivery's record, and returns its answer.
func (s *search) replay(ctx context.Context, earlier *record) (Answer, error) {
	err := s.write(ctx, earlier, nil)
	if _, noRoom := errors.AsType[*placement.NoRoom](err); noRoom {
		s.delivery = earlier.Delivery // Its record is now this search's to replace.
		return nil, errDecideAgain
	}
	return earlier.Answer, err
}

// claim makes the allocations of all instances with one write. If another delivery of
// the call has come first, it returns that one's answer.
func (s *search) claim(ctx context.Context, answer Answer) (Answer, error) {
	spec := s.call.Spec
	own := record{
		Version: recordVersion, Call: s.call.ID, Delivery: s.delivery, ProjectID: spec.ProjectID, UserID: spec.UserID,
		Due: time.Now().Add(s.call.CallerTimeout).UTC(), RequestID: requestid.RequestID(ctx), Answer: answer,
	}
	held := map[string]placement.Consumer{}
	for i, id := range s.call.InstanceIDs {
		if s.request.Move { // A new server has no allocations, so its claim is the only call.
			consumer, err := s.Placement.Get(ctx, id)
			if err != nil {
				return nil, unavailable(placementFailed, err)
			}
			held[id] = consumer
		}
		before := held[id].Resources
		own.Changes = append(own.Changes, change{id, before, placement.Merge(before, answer[i][0].Allocation.Resources)})
	}
	var stored record
	if err := s.journal.Update(ctx, func(tx *store.Tx[record]) error {
		if other, found := tx.Get(own.Call); found && other.Delivery != own.Delivery {
			stored = other
		} else {
			stored = own
			tx.Put(own.Call, own)
		}
		return nil
	}); err != nil {
		return nil, unavailable(journalFailed, err)
	}
	if stored.Delivery != own.Delivery {
		s.moveClaimsTo(ctx, stored.Answer)
		return s.replay(ctx, &stored)
	}
	return answer, s.write(ctx, &own, held)
}

// write makes a record's allocations in Placement. held is what the instances are believed to have, or nil to read
// that first, as is done after any write whose outcome is unknown. It returns a [*placement.NoRoom] as it is.
func (s *search) write(ctx context.Context, r *record, held map[string]placement.Consumer) error {
	for failures := 1; ; failures++ {
		err := s.writeOnce(ctx, r, held)
		_, noRoom := errors.AsType[*placement.NoRoom](err)
		if err == nil || noRoom || scheduler.CodeOf(err) != "" {
			return err
		}
		held = nil
		status := openstack.Status(err)
		permanent := status == http.StatusBadRequest || status == http.StatusForbidden
		if permanent || !wait.Sleep(ctx, wait.Backoff(failures, 10*time.Millisecond, 2*time.Second)) {
			return unavailable(placementFailed, err)
		}
	}
}

func (s *search) writeOnce(ctx context.Context, r *record, held map[string]placement.Consumer) (err error) {
	wanted := make(map[string]placement.Consumer, len(r.Changes))
	for _, c := range r.Changes {
		consumer := held[c.InstanceID]
		if held == nil {
			if consumer, err = s.Placement.Get(ctx, c.InstanceID); err != nil {
				return err
			}
			if equal(consumer.Resources, c.After) {
				continue
			}
			if !equal(consumer.Resources, c.Before) {
				return scheduler.Errorf(scheduler.Conflict, "something else has changed the server's allocations")
			}
		}
		wanted[c.InstanceID] = placement.Consumer{
			Resources: c.After, Generation: consumer.Generation, ProjectID: r.ProjectID, UserID: r.UserID,
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	return s.Placement.Set(ctx, wanted)
}
