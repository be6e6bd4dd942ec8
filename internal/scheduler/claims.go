package scheduler

import (
	"context"
	"slices"
	"strings"
)

func noClaim(instanceID string) *Error {
	return errorf(NotFound, "instance %q has no claim", instanceID[:min(len(instanceID), maxIDLength)])
}

// Release frees all that is held for an instance.
func (s *Scheduler) Release(ctx context.Context, instanceID string) error {
	return s.release(ctx, instanceID, false, true)
}

// ReleaseMove frees what is held for an instance's move, and nothing else.
func (s *Scheduler) ReleaseMove(ctx context.Context, instanceID string) error {
	return s.release(ctx, instanceID, true)
}

func (s *Scheduler) release(ctx context.Context, instanceID string, kinds ...bool) error {
	if !validID(instanceID) {
		return mustBe("instance_id", idRule)
	}
	return plain(s.submit(ctx, func(tx *transaction) *Error {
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
	}))
}

// HandOver gives the claims of one boot, made under provisional ids, the ids of
// the instances that the cloud created: in order, but for those that a request
// with HintClaim has paired already. Claims that are left over are freed.
func (s *Scheduler) HandOver(ctx context.Context, provisional, instanceIDs []string) error {
	if slices.ContainsFunc(instanceIDs, func(id string) bool { return !validID(id) }) {
		return mustBe("instance_id", idRule)
	}
	return plain(s.submit(ctx, func(tx *transaction) *Error {
		unpaired := slices.DeleteFunc(slices.Clone(instanceIDs), func(id string) bool { return tx.get(claimKey(id, false)) != nil })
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
	}))
}

// accept moves a provisional claim to the id that the cloud gave its instance.
func (tx *transaction) accept(c *Claim, instanceID string) *Claim {
	accepted := c.revised()
	accepted.InstanceID, accepted.Accepted, accepted.ExpiresAt = instanceID, true, tx.expiry()
	tx.delete(c.key())
	tx.put(accepted)
	return accepted
}

// Amend adds to the claim of an instance's boot.
func (s *Scheduler) Amend(ctx context.Context, instanceID string, a Amendment) error {
	if !validID(instanceID) {
		return mustBe("instance_id", idRule)
	}
	return plain(s.submit(ctx, func(tx *transaction) *Error {
		c := tx.get(claimKey(instanceID, false))
		if c == nil {
			return noClaim(instanceID)
		}
		next := c.amended(a)
		next.ExpiresAt = tx.expiry()
		tx.put(next)
		return nil
	}))
}

func (c *Claim) amended(a Amendment) *Claim {
	next := c.revised()
	for _, v := range a.Volumes {
		at := slices.IndexFunc(next.Pools, func(hold PoolHold) bool { return hold.Volume == v.Volume })
		if at >= 0 && v.Elsewhere {
			next.Pools = slices.Delete(next.Pools, at, at+1)
		} else if at >= 0 {
			next.Pools[at].VolumeID, next.Pools[at].CreatedAt = v.ID, v.At
		}
	}
	return next
}

// Claim returns an instance's claim: that of its move, if it has one.
func (s *Scheduler) Claim(ctx context.Context, instanceID string) (Claim, error) {
	var found Claim
	if !validID(instanceID) {
		return found, mustBe("instance_id", idRule)
	}
	err := s.submit(ctx, func(tx *transaction) *Error {
		c := tx.current(instanceID)
		if c == nil {
			return noClaim(instanceID)
		}
		found = *c
		return nil
	})
	return found, plain(err)
}

func (l *ledger) current(instanceID string) *Claim {
	for _, move := range [...]bool{true, false} {
		if c := l.get(claimKey(instanceID, move)); c != nil && c.open() {
			return c
		}
	}
	return nil
}

// Claims returns, as Claim does, those of up to limit instances whose ids are
// after marker, in id order. keep, unless nil, selects among them.
func (s *Scheduler) Claims(ctx context.Context, marker string, limit int, keep func(*Claim) bool) ([]Claim, error) {
	if limit <= 0 || limit > MaxClaimsPage {
		limit = MaxClaimsPage
	}
	var page []*Claim
	trim := func() {
		slices.SortFunc(page, func(a, b *Claim) int { return strings.Compare(a.InstanceID, b.InstanceID) })
		page = page[:min(len(page), limit)]
	}
	err := s.submit(ctx, func(tx *transaction) *Error {
		page = nil
		var beyond string // Once the page is full, no id from here on can be in it.
		for _, e := range tx.entries {
			id := e.InstanceID
			if id <= marker || beyond != "" && id >= beyond || tx.current(id) != e.Claim || keep != nil && !keep(e.Claim) {
				continue
			}
			if page = append(page, e.Claim); len(page) == 2*limit {
				trim()
				beyond = page[limit-1].InstanceID
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	trim()
	claims := make([]Claim, len(page))
	for i, c := range page {
		claims[i] = *c
	}
	return claims, nil
}
