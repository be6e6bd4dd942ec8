package hoststate

import (
	"math"
	"strconv"
	"time"
)

// CapacityKind tells a measured capacity from the answers that are not numbers.
type CapacityKind uint8

// The kinds of [Capacity]. The zero value is absent, not empty.
const (
	CapacityAbsent CapacityKind = iota
	CapacityKnown
	CapacityUnknown
	CapacityInfinite
)

// Capacity is an amount of storage as a backend reports it.
type Capacity struct {
	Kind CapacityKind
	// GB counts GiB, and means something only for CapacityKnown.
	GB float64
}

// GB returns a known capacity.
func GB(amount float64) Capacity { return Capacity{Kind: CapacityKnown, GB: amount} }

func (c Capacity) String() string {
	switch c.Kind {
	case CapacityKnown:
		return strconv.FormatFloat(math.Round(c.GB*100)/100, 'f', -1, 64) + " GB"
	case CapacityUnknown:
		return "unknown"
	case CapacityInfinite:
		return "infinite"
	}
	return "not reported"
}

// Pool is one disk or storage pool. A volume never spans two.
type Pool struct {
	// Name has Cinder's form, service@backend#pool.
	Name            string
	Total           Capacity
	Free            Capacity
	ProvisionedGB   float64
	ReservedPercent float64
	Thin            bool
	// OverSubscription is the ratio to which a thin pool may be promised.
	OverSubscription float64
	// Limits, if set, replaces Cinder's rule for room.
	Limits *PoolLimits
	// Closed says why the pool takes no new volume; it is empty if it does.
	Closed string

	// Zone is the storage availability zone; empty fits every zone.
	Zone         string
	Protocol     string
	LocationInfo string
	// Capabilities is what volume types are matched against, as encoding/json
	// decodes it.
	Capabilities map[string]any

	// ReportedAt is when the figures were taken, by the cloud's clock, and
	// Volumes lists the ids that they count. A source gives whichever it has,
	// so that a claim on the pool ends just when the figures include it.
	ReportedAt time.Time
	Volumes    []string

	// HeldGB is what Berth's claims take that the figures do not show yet, and
	// HeldDataGB how much of that is data to be copied in. The Snapshot keeps both.
	HeldGB     float64
	HeldDataGB float64
}

// DefaultOverSubscription is Cinder's ratio for a thin pool that states none.
const DefaultOverSubscription = 20

// AutoOverSubscription returns the ratio that Cinder takes "auto" for: it
// extrapolates from how densely the pool's volumes are packed so far.
func (p *Pool) AutoOverSubscription() float64 {
	switch {
	case !p.Thin || p.Total.Kind != CapacityKnown || p.Free.Kind != CapacityKnown:
		return 1
	case p.ProvisionedGB == 0:
		return DefaultOverSubscription
	}
	return 1 + p.ProvisionedGB/(max(p.Total.GB-p.Free.GB, 0)+1)
}

// PoolLimits states a pool's room the way Longhorn does.
type PoolLimits struct {
	// PromiseGB is the most that the sizes of all volumes may add up to.
	PromiseGB float64
	// KeepFreeGB is the real space that must still be exceeded once a
	// volume's data has been copied in.
	KeepFreeGB float64
	// MaxVolumeGB, unless 0, is the largest that one volume may be.
	MaxVolumeGB float64
}

// Room returns the size of the largest volume that the pool takes, by the rule
// of Cinder's CapacityFilter. Unknown and infinite room take any volume; absent
// room takes none. thick says that the volume's type forbids thin provisioning.
func (p *Pool) Room(thick bool) Capacity {
	promised := p.ProvisionedGB + p.HeldGB
	switch {
	case p.Closed != "":
		return GB(0)
	case p.Limits != nil && p.Limits.MaxVolumeGB > 0:
		return GB(min(p.Limits.PromiseGB-promised, p.Limits.MaxVolumeGB))
	case p.Limits != nil:
		return GB(p.Limits.PromiseGB - promised)
	case p.Free.Kind != CapacityKnown:
		return p.Free
	case p.Total.Kind == CapacityAbsent:
		return p.Total
	case p.Total.Kind != CapacityKnown && p.ReservedPercent == 0:
		return p.Total
	case p.Total.Kind != CapacityKnown || p.Total.GB <= 0:
		return GB(0)
	}
	usable := p.Total.GB - math.Floor(p.Total.GB*(p.ReservedPercent/100))
	switch {
	case !p.Thin || thick:
		return GB(hundredths(min(usable-promised, p.Free.GB-p.HeldGB)))
	case p.OverSubscription < 1:
		return GB(0)
	}
	limit := float64(usable * p.OverSubscription)
	room := hundredths(limit - promised)
	// Cinder also checks the ratio, unrounded, which at 1 can refuse the last gigabyte.
	if largest := math.Floor(room); largest > 0 && (promised+largest)/hundredths(limit) > p.OverSubscription {
		room = largest - 0.01
	}
	return GB(room)
}

// hundredths rounds as Cinder does before it compares: by the exact value, so
// that 0.995, which is stored as a little less, goes down.
func hundredths(gb float64) float64 {
	scaled := float64(gb * 100)
	rounded := math.Round(scaled)
	if rounded-scaled == 0.5 && math.FMA(gb, 100, -scaled) < 0 {
		rounded--
	}
	return rounded / 100
}
