package claims

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/scheduler/decide"
)

func noClaim(instanceID string) *decide.Error {
	return decide.Errorf(decide.NotFound, "instance %q has no claim", instanceID)
}

// Release frees all that is held for an instance.
func (l *Ledger) Release(ctx context.Context, instanceID string) error {
	return l.release(ctx, instanceID, false, true)
}

// ReleaseMove frees what is held for an instance's move, and nothing else.
func (l *Ledger) ReleaseMove(ctx context.Context, instanceID string) error {
	return l.release(ctx, instanceID, true)
}

func (l *Ledger) release(ctx context.Context, instanceID string, kinds ...bool) error {
	if err := decide.CheckID("instance_id", instanceID); err != nil {
		return err
	}
	return l.submit(ctx, func(tx *Tx) *decide.Error {
		found := false
		for _, move := range kinds {
			// A closed claim stays: it covers an instance that the cloud has shown.
			if c := tx.get(claimKey(instanceID, move)); c != nil && c.open() {
				tx.delete(c.key())
				found = true
			}
		}
		if !found {
			return noClaim(instanceID)
		}
		return nil
	})
}

// HandOver gives the claims of one boot, made under provisional ids, the ids of
// the instances that the cloud created: in order, but for those that a request
// with the claim hint has paired already. Claims that are left over are freed.
func (l *Ledger) HandOver(ctx context.Context, provisional, instanceIDs []string) error {
	for _, id := range instanceIDs {
		if err := decide.CheckID("instance_id", id); err != nil {
			return err
		}
	}
	return l.submit(ctx, func(tx *Tx) *decide.Error {
		unpaired := slices.DeleteFunc(slices.Clone(instanceIDs), func(id string) bool {
			return tx.get(claimKey(id, false)) != nil
		})
		for _, id := range provisional {
			switch c := tx.get(claimKey(id, false)); {
			case c == nil:
			case len(unpaired) > 0:
				tx.accept(c, unpaired[0])
				unpaired = unpaired[1:]
			case c.open():
				tx.delete(c.key())
			}
		}
		return nil
	})
}

// accept moves a provisional claim to the id that the cloud gave its instance.
func (tx *Tx) accept(c *Claim, instanceID string) *Claim {
	accepted := c.revised()
	accepted.InstanceID, accepted.Accepted, accepted.ExpiresAt = instanceID, true, tx.expiry()
	tx.delete(c.key())
	tx.Put(accepted)
	return accepted
}

// Amend adds to the claim of an instance's boot.
func (l *Ledger) Amend(ctx context.Context, instanceID string, a Amendment) error {
	if err := decide.CheckID("instance_id", instanceID); err != nil {
		return err
	}
	return l.submit(ctx, func(tx *Tx) *decide.Error {
		c := tx.get(claimKey(instanceID, false))
		if c == nil {
			return noClaim(instanceID)
		}
		next := c.amended(a)
		next.ExpiresAt = tx.expiry()
		tx.Put(next)
		return nil
	})
}

func (c *Claim) amended(a Amendment) *Claim {
	next := c.revised()
	for _, v := range a.Volumes {
		at := slices.IndexFunc(next.Pools, func(hold decide.PoolHold) bool { return hold.Volume == v.Volume })
		if at >= 0 && v.Elsewhere {
			next.Pools = slices.Delete(next.Pools, at, at+1)
		} else if at >= 0 {
			next.Pools[at].VolumeID, next.Pools[at].CreatedAt = v.ID, v.At
		}
	}
	return next
}

// Claim returns an instance's claim: that of its move, if it has one.
func (l *Ledger) Claim(ctx context.Context, instanceID string) (Claim, error) {
	var found Claim
	if err := decide.CheckID("instance_id", instanceID); err != nil {
		return found, err
	}
	err := l.submit(ctx, func(tx *Tx) *decide.Error {
		c := tx.current(instanceID)
		if c == nil {
			return noClaim(instanceID)
		}
		found = *c
		return nil
	})
	return found, err
}

// Known is [Ledger.Claim] by this replica's knowledge, without waiting. It returns nil if there is none.
func (l *Ledger) Known(instanceID string) *Claim {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.state.current(instanceID)
}

func (s *state) current(instanceID string) *Claim {
	for _, move := range [...]bool{true, false} {
		if c := s.get(claimKey(instanceID, move)); c != nil && c.open() {
			return c
		}
	}
	return nil
}

// FinishMove makes the target of an instance's move its host, and frees the old
// one. It is for an inventory, where no report will ever show the move. The
// instance's volumes stay where they are.
func (l *Ledger) FinishMove(ctx context.Context, instanceID string) error {
	if err := decide.CheckID("instance_id", instanceID); err != nil {
		return err
	}
	return l.submit(ctx, func(tx *Tx) *decide.Error {
		boot, move := tx.get(claimKey(instanceID, false)), tx.get(claimKey(instanceID, true))
		if boot == nil || move == nil {
			return noClaim(instanceID)
		}
		next := boot.revised()
		next.Host, next.Weight, next.Local = move.Host, move.Weight, move.Local
		next.AlsoHeld, next.Alternates, next.Holding = nil, move.Alternates, move.Holding
		tx.delete(move.key())
		tx.Put(next)
		return nil
	})
}
