package hoststate

import "math"

// load is how large and how full a host is. With no float in it, it is hashed in one piece.
type load struct {
	used      Used
	sizes     [3]size
	instances int
}

type size struct {
	total, reserved, maxUnit int64
	ratioBits                uint64
}

func loadOf(h *Host) load {
	sizeOf := func(r *Resource) size {
		return size{r.Total, r.Reserved, r.MaxUnit, math.Float64bits(r.AllocationRatio)}
	}
	return load{
		used:  Used{h.VCPUs.Used, h.MemoryMB.Used, h.DiskGB.Used},
		sizes: [...]size{sizeOf(&h.VCPUs), sizeOf(&h.MemoryMB), sizeOf(&h.DiskGB)}, instances: len(h.Instances),
	}
}

// loads sorts hosts into classes of equal load. Unlike a [Facet], a load changes with every claim.
type loads struct {
	// classOf is by Host.Index. Class 0 is for an index without a host.
	classOf []int32
	classes []loadClass
	byLoad  map[load]int32
	vacant  []int32
	used    Used
}

type loadClass struct {
	load
	hosts int
}

func newLoads() loads { return loads{classes: make([]loadClass, 1), byLoad: map[load]int32{}} }

func (l *loads) put(h *Host) {
	if h.Index == len(l.classOf) {
		l.classOf = append(l.classOf, 0)
	}
	l.remove(h.Index)
	its := loadOf(h)
	class, known := l.byLoad[its]
	if !known {
		if last := len(l.vacant) - 1; last >= 0 {
			class, l.vacant = l.vacant[last], l.vacant[:last]
		} else {
			class, l.classes = int32(len(l.classes)), append(l.classes, loadClass{})
		}
		l.byLoad[its], l.classes[class].load = class, its
	}
	l.classOf[h.Index] = class
	l.count(class, 1)
}

func (l *loads) remove(index int) {
	class := l.classOf[index]
	if class == 0 {
		return
	}
	l.classOf[index] = 0
	if l.count(class, -1); l.classes[class].hosts == 0 {
		delete(l.byLoad, l.classes[class].load)
		l.vacant = append(l.vacant, class)
	}
}

func (l *loads) count(class int32, sign int64) {
	c := &l.classes[class]
	c.hosts += int(sign)
	l.used.VCPUs += sign * c.used.VCPUs
	l.used.MemoryMB += sign * c.used.MemoryMB
	l.used.DiskGB += sign * c.used.DiskGB
}

// Loads gives, by Host.Index, a number below classes. Two hosts share one if they have the
// same VCPUs, MemoryMB and DiskGB, and as many instances. The caller must not change the list.
func (s *Snapshot) Loads() (classOf []int32, classes int) {
	return s.loads.classOf, len(s.loads.classes)
}

// Used returns the sum over all hosts.
func (s *Snapshot) Used() Used { return s.loads.used }
