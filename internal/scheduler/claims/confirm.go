package claims

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler/decide"
)

// renewalLimit is how long after it was made a claim can be renewed. Cinder and Nova can be stuck for ever.
const renewalLimit = 4 * time.Hour

// Unconfirmed is a claim with pool space that no report of a pool can end yet: that of
// a volume on which Cinder is working, or of a boot that has not asked for its volumes.
type Unconfirmed struct {
	*Claim
	// ExpiresSoon says that it must be renewed, if the work is still going on.
	ExpiresSoon bool
}

func unconfirmed(hold decide.PoolHold) bool { return hold.CreatedAt.IsZero() && hold.EndedAt.IsZero() }

// Unconfirmed lists such claims. It leaves out the boots that Nova has given no id.
func (l *Ledger) Unconfirmed() (found []Unconfirmed) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	now := l.options.Now()
	for _, e := range l.state.entries {
		named := e.Expects != nil && (e.Accepted || e.BootFingerprint == "")
		if (e.VolumeMove || named) && slices.ContainsFunc(e.Pools, unconfirmed) {
			soon := e.ExpiresAt.Sub(now) < l.options.ClaimTTL/2 && now.Sub(e.CreatedAt) < renewalLimit
			found = append(found, Unconfirmed{e.Claim, soon})
		}
	}
	return found
}

// Renew restarts the time that a claim has before it expires.
func (l *Ledger) Renew(ctx context.Context, u Unconfirmed) error {
	return l.revise(ctx, u, func(tx *Tx, c *Claim) { c.ExpiresAt = tx.expiry() })
}

// Confirm says in which pools the volume has had its room since a time, by the cloud's clock.
// The holds there last until a later report of the pool, and the others end now.
func (l *Ledger) Confirm(ctx context.Context, u Unconfirmed, at time.Time, pools ...string) error {
	return l.revise(ctx, u, func(_ *Tx, c *Claim) {
		c.Pools = slices.DeleteFunc(c.Pools, func(hold decide.PoolHold) bool {
			return unconfirmed(hold) && !slices.Contains(pools, hold.Pool)
		})
		for i, hold := range c.Pools {
			if unconfirmed(hold) {
				c.Pools[i].CreatedAt = at.Add(PoolReportLag)
			}
		}
	})
}

// revise leaves alone a claim that was made anew since it was listed, as what was seen may be older than that.
func (l *Ledger) revise(ctx context.Context, u Unconfirmed, change func(*Tx, *Claim)) error {
	return l.submit(ctx, func(tx *Tx) *decide.Error {
		if c := tx.get(u.key()); c != nil && c.CreatedAt.Equal(u.CreatedAt) {
			next := c.revised()
			change(tx, next)
			tx.Put(next)
		}
		return nil
	})
}
