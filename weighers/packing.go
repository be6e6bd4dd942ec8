package weighers

import (
	"context"
	"math"

	"github.com/berth/berth/hoststate"
)

// The parts of a packing score, counted in instances of the demand's mean size. They were tuned
// together; docs/simulation.md says how, and what they achieve.
const (
	// churnDiscount is how much less holes count on a host of 1-vCPU instances, where
	// the next departure reshapes them anyway.
	churnDiscount = 0.8
	// alignedGain is for room that the largest common size would use up.
	alignedGain = 0.3
	// fullGain is for leaving no room. With less than highMemoryWeight, a request that
	// fits a host's last hole could open an empty host instead.
	fullGain = 0.5
	// highMemoryWeight is for each vCPU that stays open to large high-memory instances.
	highMemoryWeight = 0.5
	// likenessGain is for a host whose instances are as large as the request.
	likenessGain = 0.9
	// emptyLikeness puts an empty host before one with instances of half or twice the size.
	emptyLikeness = 0.85
	// skewCost is for each instance's worth by which the resources drift apart.
	skewCost = 0.1
	// slackCost is for a wholly empty host, and so mostly breaks ties.
	slackCost = 0.02
)

// newPacking scores a host by the sizes in demand that it could still take once it has the
// instance. It reads only the request and the present state, and remembers nothing.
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

type packer struct {
	ask    amounts
	demand demand
	// own is the request's shape.
	own shape
	// pools is nil unless a volume needs room.
	pools *poolScorer
}

func (p *packer) asksForCompute() bool { return p.ask.vcpus > 0 && p.ask.memory > 0 }

func (p *packer) Bind(s *hoststate.Snapshot) error {
	if p.asksForCompute() {
		p.demand, p.own = demandOf(s, p.ask), shapeOf(p.ask)
	}
	if p.pools != nil {
		return p.pools.Bind(s)
	}
	return nil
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

	d := &p.demand
	common := d.common
	if common.usable(size) < int64(size.vcpus) {
		// RAM or disk runs out first. Holes in those are exact only in the request's own shape.
		common = p.own
	}
	left := common.usable(after)
	vcpus := (d.holes(left)-d.holes(common.usable(before))+p.ask.vcpus)*(1-churnDiscount*churn(h)) +
		highMemoryWeight*(d.highMemoryRoom(after)-d.highMemoryRoom(before)) -
		skewCost*size.vcpus*free.drift()
	score := vcpus/d.meanVCPUs + likenessGain*p.likeness(h) - slackCost*free.mean()
	if left == 0 {
		score += fullGain
	}
	return score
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

// churn is a host's instances per vCPU in use, at most 1.
func churn(h *hoststate.Host) float64 {
	instances := float64(len(h.Instances))
	return instances / greater(greater(instances, 1), float64(h.VCPUs.Used))
}

// likeness is from 0 to 1, and falls slowly at first. An instance that leaves a host of
// its like frees a hole that the next of that size can use, and no odd remainder.
func (p *packer) likeness(h *hoststate.Host) float64 {
	alike := emptyLikeness
	if instances := float64(len(h.Instances)); instances > 0 {
		ratio := func(used int64, ask float64) float64 {
			return lesser(float64(used), ask*instances) / greater(float64(used), ask*instances)
		}
		alike = (ratio(h.VCPUs.Used, p.ask.vcpus) + ratio(h.MemoryMB.Used, p.ask.memory)) / 2
	}
	return alike * (2 - alike)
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
