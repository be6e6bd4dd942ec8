package selection

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// Sweep rolls back the claims that Nova never used, since the answer was lost or came too late, and
// deletes the records of finished calls. Any number of replicas may sweep.
// What fails is left to the next sweep.
func (s *Selector) Sweep(ctx context.Context) (err error) {
	var records []record
	if err := s.journal.Update(ctx, func(tx *store.Tx[record]) error { records = tx.List(""); return nil }); err != nil {
		return err
	}
	s.sweeping.Lock()
	defer s.sweeping.Unlock()
	earlier := s.unused
	s.unused = map[string]bool{}
	records = slices.DeleteFunc(records, func(r record) bool {
		if time.Now().Before(r.Due) || r.Version > recordVersion {
			return true
		}
		done, unused, failure := s.reconcile(ctx, &r)
		if err == nil {
			err = failure
		}
		// A slow Placement may answer this sweep, and only then carry out a write that had timed out.
		// So the record of an unused claim is kept for a second sweep.
		if done && unused {
			s.unused[r.Call], done = true, earlier[r.Call]
		}
		return !done
	})
	if len(records) == 0 {
		return err
	}
	return errors.Join(err, s.journal.Update(ctx, func(tx *store.Tx[record]) error {
		for _, r := range records {
			if now, _ := tx.Get(r.Call); now.Due.Equal(r.Due) {
				tx.Delete(r.Call)
			}
		}
		return nil
	}))
}

// reconcile reports whether all of a record's claims are used or rolled back, and whether any is unused.
func (s *Selector) reconcile(ctx context.Context, r *record) (done, unused bool, err error) {
	ids := make([]string, len(r.Changes))
	for i, c := range r.Changes {
		ids[i] = c.InstanceID
	}
	instances, err := s.Nova.Instances(ctx, ids)
	if err != nil {
		return false, false, err
	}
	done = true
	for i, c := range r.Changes {
		p, err := s.progressOf(ctx, c.InstanceID, r.RequestID, instances[c.InstanceID])
		switch chosen := &r.Answer[i][0]; {
		case err != nil:
			return false, false, err
		case p.busy(): // The call may still come again.
			done = false
		case p.isOn(chosen):
		case !p.atRest():
			done = false
		default:
			unused = true
			if err := s.rollBack(ctx, r, &c, chosen); err != nil {
				return false, false, err
			}
		}
	}
	return done, unused, nil
}

// rollBack undoes a change that still stands, for an instance that is gone, or whose request the conductor gave up.
func (s *Selector) rollBack(ctx context.Context, r *record, c *change, chosen *novaobject.Selection) error {
	if claim, err := s.Scheduler.Claim(ctx, c.InstanceID); err == nil && claim.Move && claim.CreatedAt.Before(r.Due) &&
		claim.Allocation != nil && equal(claim.Allocation.Resources, chosen.Allocation.Resources) {
		if err := s.Scheduler.ReleaseMove(ctx, c.InstanceID); err != nil && scheduler.CodeOf(err) != scheduler.NotFound {
			return err
		}
	}
	consumer, err := s.Placement.Get(ctx, c.InstanceID)
	if err != nil || !equal(consumer.Resources, c.After) {
		return err
	}
	// A new operation may have begun since. One that begins after this changes the consumer's generation.
	instance, err := s.lookUpProgress(ctx, c.InstanceID, r.RequestID)
	if err != nil || !instance.atRest() || instance.isOn(chosen) {
		return err
	}
	if instance.Exists && !instance.Failed {
		return nil // The conductor has had the answer, so the allocation is Nova's to keep or to drop.
	}
	if instance.Host != "" && len(c.Before) == 0 {
		return nil // The source's allocation was the migration's, and only the conductor can give it back.
	}
	if consumer.Resources = c.Before; !instance.Exists {
		consumer.Resources = nil
	}
	if err := s.Placement.Set(ctx, map[string]placement.Consumer{c.InstanceID: consumer}); err != nil {
		return err
	}
	s.Source.MarkChanged(chosen.Service)
	s.Log.WarnContext(ctx, "took back an allocation that Nova never used",
		"instance", c.InstanceID, "host", chosen.Service)
	return nil
}
