package weighers

import (
	"context"
	"math"

	"github.com/berth/berth/hoststate"
)

// The parts of a packing score, in vCPUs. docs/simulation.md says what they achieve.
const (
	// strandingCost is for each vCPU that the typical instance can no longer use.
	strandingCost = 3
	// skewCost is for each vCPU's worth by which the resources drift apart.
	skewCost = 0.5
	// slackCost is for a wholly empty host, and so mostly breaks ties.
	slackCost = 1
	// likenessGain is for a host whose instances are as large as the request.
	likenessGain = 64
	// emptyLikeness puts an empty host before one with instances of half or twice the size.
	emptyLikeness = 2.0 / 3
)

// newPacking scores a host by how usable its room stays once it has the
// instance. It reads only the request and the present state.
func newPacking(options Options) (Weigher, error) {
	return func(_ context.Context, req *hoststate.Request) (Scorer, error) {
		p := &packer{
			pools: newPoolScorer(req, options),
			ask: amounts{
				float64(req.Resources[hoststate.ClassVCPU]), float64(req.Resources[hoststate.ClassMemoryMB]),
				float64(req.Resources[hoststate.ClassDiskGB]),
			},
		}
		if !p.asksForCompute() && p.pools == nil {
			return nil, nil
		}
		return p, nil
	}, nil
}

type amounts struct{ vcpus, memory, disk float64 }

// shape is the vCPUs that go with one unit of memory, and of disk if that counts.
type shape struct{ perMemory, perDisk float64 }

// usable is how many vCPUs of this shape fit in the room.
func (s shape) usable(room amounts) float64 {
	vcpus := lesser(room.vcpus, room.memory*s.perMemory)
	if s.perDisk > 0 {
		return lesser(vcpus, room.disk*s.perDisk)
	}
	return vcpus
}

type packer struct {
	ask amounts
	// own is the request's shape, and typical that of all that the cloud runs.
	own, typical shape
	// pools is nil unless a volume needs room.
	pools *poolScorer
}

func (p *packer) asksForCompute() bool { return p.ask.vcpus > 0 && p.ask.memory > 0 }

func (p *packer) Bind(s *hoststate.Snapshot) error {
	if p.asksForCompute() {
		used := s.Used()
		p.own = p.shapeOf(p.ask)
		p.typical = p.shapeOf(amounts{
			float64(used.VCPUs) + p.ask.vcpus, float64(used.MemoryMB) + p.ask.memory, float64(used.DiskGB) + p.ask.disk,
		})
	}
	if p.pools != nil {
		return p.pools.Bind(s)
	}
	return nil
}

func (p *packer) shapeOf(a amounts) shape {
	if p.ask.disk == 0 {
		return shape{perMemory: a.vcpus / a.memory}
	}
	return shape{a.vcpus / a.memory, a.vcpus / a.disk}
}

func (p *packer) ByLoad() bool { return p.pools == nil }

func (p *packer) Score(h *hoststate.Host) float64 {
	var free balance
	if p.pools != nil {
		p.addPool(&free, h)
	}
	if !p.asksForCompute() {
		return -slackCost * free.mean()
	}
	size := amounts{vcpus: float64(h.VCPUs.Capacity()), memory: float64(h.MemoryMB.Capacity())}
	before := amounts{vcpus: size.vcpus - float64(h.VCPUs.Used), memory: size.memory - float64(h.MemoryMB.Used)}
	free.add(before.vcpus, p.ask.vcpus, size.vcpus)
	free.add(before.memory, p.ask.memory, size.memory)
	if p.ask.disk > 0 {
		size.disk = float64(h.DiskGB.Capacity())
		before.disk = size.disk - float64(h.DiskGB.Used)
		free.add(before.disk, p.ask.disk, size.disk)
	}
	after := amounts{before.vcpus - p.ask.vcpus, before.memory - p.ask.memory, before.disk - p.ask.disk}

	score := strandingCost*(p.typical.usable(after)-p.typical.usable(before)) -
		skewCost*size.vcpus*free.drift() - slackCost*free.mean()
	if p.typical.usable(size) < size.vcpus { // The host will not run out of vCPUs first.
		return score + holes(p.own.usable(after)) - holes(p.own.usable(before))
	}
	return score + holes(p.typical.usable(after)) - holes(p.typical.usable(before)) + likenessGain*p.likeness(h)
}

// addPool counts the pool that the volume would get: the roomiest that suits it.
func (p *packer) addPool(free *balance, h *hoststate.Host) {
	var room, size float64
	need := p.pools.need
	for _, pool := range need.PoolsOf(h) {
		if its := need.Room(pool); its.Kind == hoststate.CapacityKnown && its.GB > room && need.Suits(pool) {
			room, size = its.GB, its.GB+pool.ProvisionedGB+pool.HeldGB
		}
	}
	if room >= need.SizeGB {
		free.add(room, need.SizeGB, size)
	}
}

// holes values room by the vCPUs that it holds in whole instances of 1, 2, 4 … 32.
// So a small instance costs little in an odd corner, and much where it breaks a large hole.
func holes(vcpus float64) float64 {
	n := int64(vcpus + 1e-6) // A shape times its own amounts may fall just short.
	return float64(n+n&^1+n&^3+n&^7) + float64(n&^15+n&^31)/4
}

// likeness is from 0 to 1. An instance that leaves a host of its like frees a
// hole that the next of that size can use, and no odd remainder.
func (p *packer) likeness(h *hoststate.Host) float64 {
	if len(h.Instances) == 0 {
		return emptyLikeness
	}
	used, alike := float64(h.VCPUs.Used), p.ask.vcpus*float64(len(h.Instances))
	return lesser(used, alike) / greater(used, alike)
}

// balance compares the free shares of the resources that a request takes.
type balance struct {
	count, sum    float64
	before, after span
}

type span struct{ low, high float64 }

func (b *balance) add(room, ask, size float64) {
	if size <= 0 {
		return
	}
	before, after := room/size, (room-ask)/size
	if b.count == 0 {
		b.before, b.after = span{before, before}, span{after, after}
	}
	b.before = span{lesser(b.before.low, before), greater(b.before.high, before)}
	b.after = span{lesser(b.after.low, after), greater(b.after.high, after)}
	b.count, b.sum = b.count+1, b.sum+before
}

// drift is how much further apart the shares are afterwards.
func (b *balance) drift() float64 {
	return (b.after.high - b.after.low) - (b.before.high - b.before.low)
}

// mean is NaN, which ranks a host last, if it has nothing that was measured.
func (b *balance) mean() float64 {
	if b.count == 0 {
		return math.NaN()
	}
	return b.sum / b.count
}

// lesser and greater skip the care for NaN and -0 that makes min and max slow.
func lesser(a, b float64) float64 {
	if a < b {
		return a
	}
	return b
}

func greater(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}
