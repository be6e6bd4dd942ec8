package packing

import (
	"fmt"
	"math"

	"github.com/berth/berth/hoststate"
)

// roundingGB is more than Cinder's rounding can take from a pool's room as that fills.
const roundingGB = 2

// KeepRoomy keeps the hosts that are sure to pass [Fits] for all or some of one request's volumes: each
// has a pool there that would take them all. It visits only the hosts that have changed since it was last
// asked about such volumes. A host that it removes may fit them too.
func KeepRoomy(s *hoststate.Snapshot, set *hoststate.Set, needs []*Need) {
	total := float64(roundingGB)
	for _, need := range needs {
		if total += max(need.SizeGB, need.dataGB); need.snapshotID != "" {
			set.Clear()
			return
		}
	}
	for _, need := range needs {
		s.KeepByPools(set, need.kind(), need.sureRoom, total)
	}
}

// kind is equal for volumes that have the same sureRoom on every host.
func (n *Need) kind() string {
	var specs map[string]string
	if n.Volume.Type != nil {
		specs = n.Volume.Type.ExtraSpecs
	}
	return fmt.Sprintf("%#v %#v %t %v", specs, n.zones, n.sameZone, n.maxFill)
}

// sureRoom is the most that one of the host's pools takes of such volumes, even if they are full of data.
func (n *Need) sureRoom(h *hoststate.Host) (most float64) {
	empty := Need{thick: n.thick, maxFill: n.maxFill}
	for _, pool := range n.PoolsOf(h) {
		room := empty.Room(pool)
		if room.Kind == hoststate.CapacityAbsent || !n.Suits(pool) {
			continue
		}
		if room.Kind != hoststate.CapacityKnown {
			room.GB = math.Inf(1)
		}
		if pool.Limits != nil {
			room.GB = min(room.GB, pool.Free.GB-pool.HeldDataGB-pool.Limits.KeepFreeGB)
		}
		if room.GB > most {
			most = room.GB
		}
	}
	return most
}
