package kubernetes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
)

// segment is the storage of one topology segment: a CSIStorageCapacity, and what follows from it.
type segment struct {
	*capacity
	key string
	// node is the only one that reaches the storage, and multiNode says that several do.
	node      string
	multiNode bool

	// counted has the ids of the volumes that the figure is taken to include,
	// and countedAt the figure when that was decided, or -1 before.
	counted   []string
	countedAt int64
}

// segmentCounts counts a class's segments.
type segmentCounts struct{ all, multiNode int }

// onNodes reports whether all of a class's storage is on single nodes. Any other is left to Kubernetes.
func (c *cluster) onNodes(class string) bool {
	return c.segmentsOfClass[class].all > 0 && c.segmentsOfClass[class].multiNode == 0
}

func (c *cluster) capacityChanged(key string, old, next *capacity) {
	s := c.segments[key]
	if old != nil {
		c.detach(s)
		delete(c.segments, key)
		for _, l := range old.topology {
			c.segmentsWith.remove(l.Value(), key)
		}
	}
	if next != nil {
		s = cmp.Or(s, &segment{key: key, countedAt: -1})
		s.capacity, c.segments[key] = next, s
		for _, l := range next.topology {
			c.segmentsWith.add(l.Value(), key)
		}
		c.attach(s)
	}
}

// relabel follows a change of a node's labels: each segment that selects by one of them is matched again.
func (c *cluster) relabel(name string, old, next []label) {
	affected := map[string]struct{}{}
	apply := func(labels, except []label, change func(key, name string)) {
		for _, l := range labels {
			if !slices.Contains(except, l) {
				change(l.Value(), name)
				maps.Copy(affected, c.segmentsWith[l.Value()])
			}
		}
	}
	apply(old, next, c.nodesWith.remove)
	apply(next, old, c.nodesWith.add)
	for key := range affected {
		if s := c.segments[key]; matches(old, s.topology) != matches(next, s.topology) {
			c.detach(s)
			c.attach(s)
		}
	}
}

func matches(labels, topology []label) bool {
	return !slices.ContainsFunc(topology, func(l label) bool { return !slices.Contains(labels, l) })
}

func (c *cluster) attach(s *segment) {
	s.node, s.multiNode = c.onlyNode(s.topology)
	c.segmentsOn.add(s.node, s)
	c.countSegment(s, 1)
}

func (c *cluster) detach(s *segment) {
	c.segmentsOn.remove(s.node, s)
	c.countSegment(s, -1)
}

func (c *cluster) countSegment(s *segment, sign int) {
	counts := c.segmentsOfClass[s.class]
	if counts.all += sign; s.multiNode {
		counts.multiNode += sign
	}
	if c.segmentsOfClass[s.class] = counts; counts.all == 0 {
		delete(c.segmentsOfClass, s.class)
	}
	c.markDirty(s.node)
}

func (c *cluster) onlyNode(topology []label) (only string, several bool) {
	if len(topology) == 0 {
		return "", true
	}
	rarest := slices.MinFunc(topology, func(a, b label) int {
		return len(c.nodesWith[a.Value()]) - len(c.nodesWith[b.Value()])
	})
	for name := range c.nodesWith[rarest.Value()] {
		if !matches(c.nodes.rows[name].labels, topology) {
			continue
		}
		if only != "" {
			return "", true
		}
		only = name
	}
	return only, false
}

func segmentName(node, key string) string { return node + "@csi#" + key }

func classKind(class string) diskKind { return diskKind{engine: "class/" + class} }

func classType(class string) *hoststate.VolumeType {
	return &hoststate.VolumeType{Name: class, ExtraSpecs: map[string]string{capabilityStorage: classKind(class).engine}}
}

func (c *cluster) segmentPool(s *segment) hoststate.Pool {
	c.recount(s)
	free := hoststate.GB(inGB(s.bytes))
	return hoststate.Pool{
		Name: segmentName(s.node, s.key), Total: free, Free: free, Volumes: s.counted,
		Capabilities: c.capabilitiesOf(classKind(s.class)),
		Limits:       &hoststate.PoolLimits{PromiseGB: free.GB, MaxVolumeGB: inGB(s.largest)},
	}
}

// recount decides which volumes a new figure includes, which CSI does not say:
// those whose claims are bound by now, and the rest too if it fell by enough for all.
func (c *cluster) recount(s *segment) {
	if s.countedAt == s.bytes {
		return
	}
	var counted, unbound []string
	var added int64
	for _, pvc := range c.claimsFor[s.node] {
		id := pvc.newVolumeID()
		switch {
		case pvc.class != s.class:
		case slices.Contains(s.counted, id):
			counted = append(counted, id)
		case pvc.volume != "":
			counted, added = append(counted, id), added+pvc.bytes
		default:
			unbound, added = append(unbound, id), added+pvc.bytes
		}
	}
	if s.countedAt-s.bytes >= added {
		counted = append(counted, unbound...)
	}
	s.counted, s.countedAt = counted, s.bytes
}

// csiRequest returns nil for a volume that asks nothing of the pod's node. pv is nil until the claim
// is bound. What CSI does not tell is only advice, unless an annotation gives the volume a mode.
func (c *cluster) csiRequest(pvc *claim, pv *persistentVolume, annotated hoststate.Locality) *hoststate.VolumeRequest {
	driver := c.csiDrivers.rows[orZero(c.classes.rows[pvc.class]).driver]
	if !c.onNodes(pvc.class) || pv != nil && pv.pinned || driver != nil && !driver.tracksCapacity {
		return nil
	}
	id := pvc.newVolumeID()
	request := &hoststate.VolumeRequest{
		Locality: cmp.Or(annotated, hoststate.BestEffort), Advisory: annotated == "", Type: classType(pvc.class),
	}
	if pv == nil {
		request.NewID, request.SizeGB = id, inGB(max(pvc.bytes, 1))
		// The claim needs room unless Kubernetes can give it a volume that exists, or disregards the figures.
		if request.Advisory && c.unboundVolumes[pvc.class] == 0 && (driver != nil || c.driversHidden()) {
			request.Locality, request.Advisory = hoststate.StrictLocal, false
		}
		return request
	}
	request.ID, request.Existing = id, &hoststate.Volume{ID: id, SizeGB: inGB(pv.bytes), Follows: true}
	// CSI does not tell where the data is now, only where it was made.
	for _, s := range c.segmentsOn[pvc.selectedNode] {
		if s.class == pvc.class {
			request.Existing.Host = segmentName(s.node, s.key)
		}
	}
	if request.Existing.Host == "" { // Waiting would not tell where.
		request.Locality = hoststate.BestEffort
	}
	return request
}
