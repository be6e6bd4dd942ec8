package claims

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/scheduler/pools"
)

// PoolReportLag covers Cinder's whole seconds, and the time that it takes to begin a migration or to stamp a report.
const PoolReportLag = 3 * time.Second

// HoldPool claims room for a volume that is about to be copied into a pool. On a
// live cloud the claim ends by itself, with the first report that can count the copy.
func (tx *Tx) HoldPool(host string, hold decide.PoolHold) {
	hold.CreatedAt = tx.now.Add(PoolReportLag)
	tx.FreeVolume(hold.VolumeID, func(pool string) bool { return pool == hold.Pool })
	tx.HoldVolume("", host, hold, nil)
}

// HoldVolume adds a hold to the claim under its volume's id. host is empty for a pool that is local to none.
func (tx *Tx) HoldVolume(projectID, host string, hold decide.PoolHold, forBoot *pools.Locality) {
	c := &Claim{
		InstanceID: hold.VolumeID, ProjectID: projectID, Host: host, Move: true, VolumeMove: true, ForBoot: forBoot,
		CreatedAt: tx.now, SettledAt: tx.now, ExpiresAt: tx.expiry(),
	}
	if old := tx.volumeClaim(hold.VolumeID); old != nil {
		// The pools may not count an earlier operation yet.
		ended := func(h decide.PoolHold) bool { return tx.readAfter(h.EndedAt) }
		c.Pools = slices.DeleteFunc(slices.Clone(old.Pools), ended)
		if len(c.Pools) > 0 {
			c.AlsoHeld = slices.DeleteFunc(old.hosts(), func(name string) bool { return name == host || name == "" })
		}
	}
	hold.Volume = len(c.Pools)
	c.Pools = append(c.Pools, hold)
	tx.Put(c)
}

// FreeVolume ends a volume's holds in some pools.
func (tx *Tx) FreeVolume(volumeID string, in func(pool string) bool) {
	if c := tx.volumeClaim(volumeID); c != nil {
		next := c.revised()
		next.Pools = slices.DeleteFunc(next.Pools, func(hold decide.PoolHold) bool { return in(hold.Pool) })
		tx.Put(next)
	}
}

// EarlierAttempt returns what a boot asked of a volume that Cinder is trying to create again, or nil.
func (tx *Tx) EarlierAttempt(req *pools.Request) *pools.Locality {
	if c := tx.volumeClaim(req.VolumeID); c != nil && req.Operation == pools.Create {
		return c.ForBoot
	}
	return nil
}

func (tx *Tx) volumeClaim(volumeID string) *Claim {
	if c := tx.get(claimKey(volumeID, true)); c != nil && c.VolumeMove {
		return c
	}
	return nil
}

// VolumeArrivingOn returns a volume for which room is counted on a host, or "".
func (tx *Tx) VolumeArrivingOn(host string) string {
	for _, e := range tx.entries {
		if e.VolumeMove && len(e.takenIn) > 0 && e.Host == host {
			return e.InstanceID
		}
	}
	return ""
}
