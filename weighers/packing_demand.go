package weighers

import (
	"math"
	"math/bits"

	"github.com/berth/berth/hoststate"
)

const (
	// sizeClasses is how many sizes are told apart: 1, 2, 4 … 256 vCPUs.
	sizeClasses = 9
	// A size is common if it has at least one in commonShare of the vCPUs in use.
	commonShare = 32
	// highMemoryFactor is a high-memory flavor's RAM per vCPU, over a common one's.
	highMemoryFactor = 4
)

type amounts struct{ vcpus, memory, disk float64 }

// shape is the vCPUs that go with one unit of memory, and of disk if that counts.
type shape struct{ perMemory, perDisk float64 }

func shapeOf(a amounts) shape {
	if a.disk == 0 {
		return shape{perMemory: a.vcpus / a.memory}
	}
	return shape{a.vcpus / a.memory, a.vcpus / a.disk}
}

// vcpusIn is how many vCPUs of this shape fit in the room.
func (s shape) vcpusIn(room amounts) float64 {
	vcpus := lesser(room.vcpus, room.memory*s.perMemory)
	if s.perDisk > 0 {
		vcpus = lesser(vcpus, room.disk*s.perDisk)
	}
	return greater(vcpus, 0) + 0.01 // A shape times its own amounts may fall just short.
}

// usable is how many whole vCPUs of this shape fit in the room.
func (s shape) usable(room amounts) int64 { return int64(s.vcpusIn(room)) }

// demand is the mix of sizes that a cloud runs. A size's part in it is its rate of arrival
// times its mean lifetime, so the mix reflects both and needs no history.
//
// A host reports only its totals, so its instances are taken to be of their mean size.
// Packing keeps like with like, which makes that nearly true.
type demand struct {
	// weights sum to 1. That of class k is for instances of 2^k vCPUs.
	weights []float64
	// meanVCPUs is the mean size by those weights, and largest the largest common size.
	meanVCPUs float64
	largest   int64
	// common is the shape of the hosts that use no more RAM per vCPU than the cloud does.
	common, highMemory shape
}

// demandOf counts the request in. It sums whole numbers, so the order of the hosts does not matter.
func demandOf(s *hoststate.Snapshot, ask amounts) demand {
	used := s.Used()
	all := amounts{vcpus: float64(used.VCPUs) + ask.vcpus, memory: float64(used.MemoryMB) + ask.memory}
	if ask.disk > 0 {
		all.disk = float64(used.DiskGB) + ask.disk
	}
	var vcpusOf [sizeClasses]int64
	vcpusOf[sizeClass(int64(ask.vcpus), 1)] = int64(ask.vcpus)
	var lean hoststate.Used
	for _, group := range groupByLoad(s) {
		if group.hosts == 0 {
			continue
		}
		h, hosts := s.At(int(group.member)), int64(group.hosts)
		vcpus, memory := h.VCPUs.Used, h.MemoryMB.Used
		if len(h.Instances) == 0 || vcpus <= 0 {
			continue
		}
		vcpusOf[sizeClass(vcpus, len(h.Instances))] += hosts * vcpus
		if float64(memory)*all.vcpus <= float64(vcpus)*all.memory {
			lean.VCPUs, lean.MemoryMB = lean.VCPUs+hosts*vcpus, lean.MemoryMB+hosts*memory
		}
	}
	d := demand{common: shapeOf(all)}
	if lean.MemoryMB > 0 {
		d.common.perMemory = float64(lean.VCPUs) / float64(lean.MemoryMB)
	}
	d.highMemory = shape{d.common.perMemory / highMemoryFactor, d.common.perDisk}
	d.weigh(vcpusOf[:])
	return d
}

// sizeClass is the exponent of the power of two that is about the instances' mean size.
func sizeClass(vcpus int64, instances int) int {
	mean := float64(vcpus) / float64(instances)
	return bits.Len(uint(lesser(1.5*mean, 1<<(sizeClasses-1))) >> 1)
}

// weigh takes square roots, so that a rare size still keeps some room.
func (d *demand) weigh(vcpusOf []int64) {
	var total, sum float64
	for class, vcpus := range vcpusOf {
		if vcpus > 0 {
			total, sum = total+float64(vcpus), sum+math.Sqrt(float64(vcpus))
			d.weights = append(d.weights, make([]float64, class+1-len(d.weights))...)
		}
	}
	for class := range d.weights {
		vcpus := float64(vcpusOf[class])
		d.weights[class] = math.Sqrt(vcpus) / sum
		d.meanVCPUs += d.weights[class] * float64(int64(1)<<class)
		if vcpus*commonShare >= total {
			d.largest = 1 << class
		}
	}
}

// holes values room by the vCPUs that it holds in whole instances of each size. So a
// small instance costs little in an odd corner, and much where it breaks a large hole.
func (d *demand) holes(vcpus int64) (value float64) {
	for class, weight := range d.weights {
		value += weight * float64(vcpus>>class<<class)
	}
	if vcpus&(d.largest-1) == 0 {
		value += alignedGain * d.meanVCPUs
	}
	return value
}

// highMemoryRoom values room, in vCPUs, by the high-memory instances of the largest common size that
// it holds. Room for nearly one more counts in part, as a departure or two would complete it. So
// requests go to hosts that are far from having such room, and the others get it back.
func (d *demand) highMemoryRoom(room amounts) float64 {
	instances := d.highMemory.vcpusIn(room) / float64(d.largest)
	whole := math.Floor(instances)
	part := instances - whole
	return (whole + part*part*part*part) * float64(d.largest)
}

// loadGroup is the hosts of one of the snapshot's classes of load; member is the index of one.
type loadGroup struct{ member, hosts int32 }

func groupByLoad(s *hoststate.Snapshot) []loadGroup {
	classOf, classes := s.Loads()
	groups := make([]loadGroup, classes)
	for index, class := range classOf {
		groups[class] = loadGroup{int32(index), groups[class].hosts + 1}
	}
	return groups[1:] // Class 0 is for an index without a host.
}
