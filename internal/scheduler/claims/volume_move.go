package claims

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler/decide"
)

// poolReportLag covers the time that Cinder takes to begin a migration, and to stamp a report.
const poolReportLag = 3 * time.Second

// HoldPool claims room for a volume that is about to be copied into a pool. On a
// live cloud the claim ends by itself, with the first report that can count the copy.
func (tx *Tx) HoldPool(host string, hold decide.PoolHold) {
	hold.CreatedAt = tx.now.Add(poolReportLag)
	tx.Put(&Claim{
		InstanceID: hold.VolumeID, Host: host, Move: true, VolumeMove: true, Pools: []decide.PoolHold{hold},
		CreatedAt: tx.now, SettledAt: tx.now, ExpiresAt: tx.expiry(),
	})
}

// VolumeMovingTo returns a volume for whose move room is counted on one of some hosts, or "".
func (tx *Tx) VolumeMovingTo(hosts []string) string {
	for _, e := range tx.entries {
		if e.VolumeMove && len(e.takenIn) > 0 && slices.Contains(hosts, e.Host) {
			return e.InstanceID
		}
	}
	return ""
}
