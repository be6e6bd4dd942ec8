// Package packing answers whether volumes fit on a host's pools. The capacity
// filter, the pool weigher and the locality stage all ask here.
package packing

import (
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

// Need is the room that one volume asks of a pool. It serves one goroutine, and
// one look at a snapshot.
type Need struct {
	Volume *hoststate.VolumeRequest
	SizeGB float64

	dataGB float64
	thick  bool
	zones  []string
	specs  []capabilitySpec
	// A volume that is made from a snapshot can only be in origins, which lacks any pool that is not listed.
	snapshotID string
	origins    []string
	// sameZone says that a host can use only the pools of its own zone.
	sameZone bool
	// maxFill is the percentage of real use past which a thin pool is refused.
	maxFill float64
	// unfinished names the pools that already count the volume.
	unfinished []string
	// matched remembers the latest answers, as like pools often share their capabilities.
	matched [4]capabilityMatch
	oldest  int
}

type capabilityMatch struct {
	capabilities uintptr
	matches      bool
}

type capabilitySpec struct {
	path []string
	want specmatch.Requirement
}

// NewNeed describes a volume that is to be created, or copied if it exists.
// maxThinFillPercent is 0 for no limit.
func NewNeed(s *hoststate.Snapshot, req *hoststate.Request, v *hoststate.VolumeRequest, maxThinFillPercent float64) *Need {
	n := &Need{Volume: v, SizeGB: v.SizeGB, dataGB: v.DataGB, maxFill: maxThinFillPercent, sameZone: req.SameZone}
	if v.Existing != nil {
		n.SizeGB, n.dataGB, n.unfinished = v.Existing.SizeGB, v.Existing.DataGB, v.Existing.Unfinished
	}
	if v.Origin != nil {
		n.snapshotID, n.origins = v.SnapshotID, slices.Clip(v.Origin.Replicas)
		if pool := s.Locate(v.Origin.Host, v.Origin.Cluster).Pool; pool != nil {
			n.origins = append(n.origins, pool.Name)
		}
	}
	// Many clouds give their storage no zones to match those of the hosts.
	if s.HasStorageZone(req.AvailabilityZone) {
		n.zones = []string{req.AvailabilityZone}
	}
	if v.Type == nil {
		return n
	}
	n.thick = v.Type.ExtraSpecs["provisioning:type"] == "thick"
	if list, limited := v.Type.ExtraSpecs["RESKEY:availability_zones"]; limited {
		allowed := strings.Split(list, ",")
		for i, zone := range allowed {
			allowed[i] = strings.TrimSpace(zone)
		}
		if n.zones == nil {
			n.zones = allowed
		} else {
			n.zones = slices.DeleteFunc(n.zones, func(zone string) bool { return !slices.Contains(allowed, zone) })
		}
	}
	for key, value := range v.Type.ExtraSpecs {
		// Keys in any other scope are addressed to the driver.
		if key, scoped := strings.CutPrefix(key, "capabilities:"); scoped || !strings.Contains(key, ":") {
			n.specs = append(n.specs, capabilitySpec{strings.Split(key, ":"), specmatch.Parse(value)})
		}
	}
	return n
}

// DataGB is how much would have to be copied into the pool.
func (n *Need) DataGB() float64 { return n.dataGB }

// PoolsOf returns the host's own pools, less those whose volumes it could not attach.
func (n *Need) PoolsOf(h *hoststate.Host) []*hoststate.Pool {
	foreign := func(pool *hoststate.Pool) bool { return pool.Zone != "" && !slices.Contains(h.Zones, pool.Zone) }
	if !n.sameZone || !slices.ContainsFunc(h.Pools, foreign) {
		return h.Pools
	}
	return slices.DeleteFunc(slices.Clone(h.Pools), foreign)
}

// Zones returns the zones in which some pool suits the volume. It returns nil
// if that sets no limit: no pool suits it, or one that fits every zone does.
func (n *Need) Zones(s *hoststate.Snapshot) map[string]bool {
	zones := map[string]bool{}
	add := func(pools []*hoststate.Pool) {
		for _, pool := range pools {
			if !zones[pool.Zone] && n.Suits(pool) {
				zones[pool.Zone] = true
			}
		}
	}
	add(s.NonLocalPools())
	for h := range s.Hosts() {
		add(h.Pools)
	}
	if len(zones) == 0 || zones[""] {
		return nil
	}
	return zones
}

// Suits reports whether the pool is of the volume's type and zone, room aside.
func (n *Need) Suits(pool *hoststate.Pool) bool {
	if !n.besideOrigin(pool) {
		return false
	}
	if n.zones != nil && pool.Zone != "" && !slices.Contains(n.zones, pool.Zone) {
		return false
	}
	if len(n.specs) == 0 || pool.Capabilities == nil {
		return len(n.specs) == 0
	}
	identity := reflect.ValueOf(pool.Capabilities).Pointer()
	for i := range n.matched {
		if known := &n.matched[i]; known.capabilities == identity {
			return known.matches
		}
	}
	matches := n.matches(pool.Capabilities)
	n.matched[n.oldest], n.oldest = capabilityMatch{identity, matches}, (n.oldest+1)%len(n.matched)
	return matches
}

func (n *Need) besideOrigin(pool *hoststate.Pool) bool {
	return n.snapshotID == "" || slices.Contains(n.origins, pool.Name)
}

func (n *Need) matches(capabilities map[string]any) bool {
	for _, spec := range n.specs {
		var capability any = capabilities
		for _, key := range spec.path {
			nested, _ := capability.(map[string]any)
			capability = nested[key]
		}
		if len(spec.path) == 1 && spec.path[0] == "storage_protocol" {
			capability = spellings(capability)
		}
		if !spec.want.MatchesCapability(capability) {
			return false
		}
	}
	return true
}

var protocols = [][]any{
	{"iSCSI", "iscsi"}, {"FC", "fibre_channel", "fc"}, {"NFS", "nfs"}, {"NVMe-oF", "NVMeOF", "nvmeof"},
}

// spellings returns all the names under which Cinder's scheduler knows a protocol. Its API shows only one.
func spellings(protocol any) any {
	for _, names := range protocols {
		if slices.Contains(names, protocol) {
			return names
		}
	}
	return protocol
}

// Room is the largest volume of this kind that a pool which suits it takes.
func (n *Need) Room(pool *hoststate.Pool) hoststate.Capacity {
	if pool.Limits != nil && pool.Free.GB-pool.HeldDataGB-n.dataGB <= pool.Limits.KeepFreeGB {
		return hoststate.GB(0)
	}
	measured := pool.Total.Kind == hoststate.CapacityKnown && pool.Free.Kind == hoststate.CapacityKnown
	if n.maxFill > 0 && pool.Thin && measured && (pool.Total.GB-pool.Free.GB)*100 > pool.Total.GB*n.maxFill {
		return hoststate.GB(0)
	}
	return pool.Room(n.thick)
}

func (n *Need) countedIn(pool *hoststate.Pool) bool { return slices.Contains(n.unfinished, pool.Name) }

// charge takes the volume's room in a copy of a pool.
func (n *Need) charge(trial *hoststate.Pool) {
	if !n.countedIn(trial) {
		trial.HeldGB, trial.HeldDataGB = trial.HeldGB+n.SizeGB, trial.HeldDataGB+n.dataGB
	}
}

func (n *Need) takenBy(pool *hoststate.Pool) bool { return n.FitsIn(pool) && n.Suits(pool) }

// FitsIn reports whether a pool has room for the volume, whatever its type and zone.
func (n *Need) FitsIn(pool *hoststate.Pool) bool {
	if n.countedIn(pool) {
		return true
	}
	room := n.Room(pool)
	return room.Kind != hoststate.CapacityAbsent && (room.Kind != hoststate.CapacityKnown || room.GB >= n.SizeGB)
}

// LargestRoom returns the best room among the host's pools that suit the
// volume, a measured one if there is any. It is absent if none suits.
func (n *Need) LargestRoom(h *hoststate.Host) hoststate.Capacity {
	var best hoststate.Capacity
	for _, pool := range n.PoolsOf(h) {
		if !n.Suits(pool) {
			continue
		}
		room := n.Room(pool)
		if best.Kind == hoststate.CapacityAbsent ||
			room.Kind == hoststate.CapacityKnown && (best.Kind != hoststate.CapacityKnown || room.GB > best.GB) {
			best = room
		}
	}
	return best
}

// OnlyShared reports whether the volume can live only on storage that is local
// to no host, in which case it constrains none.
func (n *Need) OnlyShared(s *hoststate.Snapshot) bool { return n.OnlySharedAmong(s, n.Suits) }

// OnlySharedAmong is [Need.OnlyShared] for a caller that knows better which pools are possible.
func (n *Need) OnlySharedAmong(s *hoststate.Snapshot, possible func(*hoststate.Pool) bool) bool {
	if !slices.ContainsFunc(s.NonLocalPools(), possible) {
		return false
	}
	for h := range s.Hosts() {
		if slices.ContainsFunc(n.PoolsOf(h), possible) {
			return false
		}
	}
	return true
}
