package hoststate

// Used is what instances take of the three standard resources.
type Used struct{ VCPUs, MemoryMB, DiskGB int64 }

// load is how large and how full a host is.
type load struct {
	vcpus, memory, disk Resource
	instances           int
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
	its := load{h.VCPUs, h.MemoryMB, h.DiskGB, len(h.Instances)}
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
	l.used.VCPUs += sign * c.vcpus.Used
	l.used.MemoryMB += sign * c.memory.Used
	l.used.DiskGB += sign * c.disk.Used
}

// Loads gives, by Host.Index, a number below classes. Two hosts share one if they have the
// same VCPUs, MemoryMB and DiskGB, and as many instances. The caller must not change the list.
func (s *Snapshot) Loads() (classOf []int32, classes int) {
	return s.loads.classOf, len(s.loads.classes)
}

// Used returns the sum over all hosts.
func (s *Snapshot) Used() Used { return s.loads.used }
