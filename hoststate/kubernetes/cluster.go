package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/hoststate"
)

const hostsPerChange = 500

// cluster is what is kept of the API's objects, and which hosts each bears on.
type cluster struct {
	mu sync.RWMutex

	nodes             *table[node]
	pods              *table[pod]
	claims            *table[claim]
	persistentVolumes *table[persistentVolume]
	classes           *table[class]
	capacities        *table[capacity]
	storageNodes      *table[storageNode]
	volumes           *table[volume]
	replicas          *table[replica]
	settings          *table[string]
	backingImages     *table[diskKind]
	snapshots         *table[snapshot]
	csiDrivers        *table[csiDriver]
	// driversHidden reports whether Berth may not list CSIDrivers.
	driversHidden  func() bool
	topologyLabels []string

	// By node.
	podsOn     listIndex[string]
	claimsFor  listIndex[*claim]
	segmentsOn listIndex[*segment]
	// By claim. evictedFrom has the node that its last pod was evicted from.
	unplacedUsers listIndex[*pod]
	evictedFrom   map[string]string
	// By label.
	nodesWith, segmentsWith setIndex
	// By class.
	segmentsOfClass map[string]segmentCounts
	unboundVolumes  map[string]int

	replicasOf   listIndex[*replica]
	segments     map[string]*segment
	capabilities map[diskKind]map[string]any

	arrivals arrivalLog
	// dirty nodes and gone pods have yet to be published. changed signals that there may be some.
	dirty   map[string]struct{}
	gone    []string
	changed chan struct{}
}

func newCluster() *cluster {
	c := &cluster{
		podsOn: listIndex[string]{}, claimsFor: listIndex[*claim]{}, segmentsOn: listIndex[*segment]{},
		unplacedUsers: listIndex[*pod]{}, evictedFrom: map[string]string{},
		nodesWith: setIndex{}, segmentsWith: setIndex{},
		segmentsOfClass: map[string]segmentCounts{}, unboundVolumes: map[string]int{},
		replicasOf: listIndex[*replica]{}, segments: map[string]*segment{}, capabilities: map[diskKind]map[string]any{},
		arrivals: arrivalLog{grown: make(chan struct{})}, dirty: map[string]struct{}{}, changed: make(chan struct{}, 1),
	}
	c.nodes = newTable(c.locked, func(name string, old, next *node) {
		c.relabel(name, orZero(old).labels, orZero(next).labels)
		c.markDirty(name)
	})
	c.pods = newTable(c.locked, c.podChanged)
	c.claims = newTable(c.locked, func(key string, old, next *claim) {
		if next == nil {
			delete(c.evictedFrom, key)
		}
		c.noteClaim(key, orZero(old), orZero(next))
		c.claimsFor.remove(orZero(old).selectedNode, old)
		c.claimsFor.add(orZero(next).selectedNode, next)
	})
	c.persistentVolumes = newTable(c.locked, c.persistentVolumeChanged)
	c.classes = newTable(c.locked, c.classChanged)
	c.capacities = newTable(c.locked, c.capacityChanged)
	c.storageNodes = newTable(c.locked, func(name string, _, _ *storageNode) { c.markDirty(name) })
	c.volumes = newTable[volume](c.locked, nil)
	c.backingImages = newTable[diskKind](c.locked, nil)
	c.snapshots = newTable[snapshot](c.locked, nil)
	c.csiDrivers = newTable[csiDriver](c.locked, nil)
	c.replicas = newTable(c.locked, c.replicaChanged)
	c.settings = newTable(c.locked, func(string, *string, *string) {
		for name := range c.storageNodes.rows {
			c.markDirty(name)
		}
	})
	return c
}

func (c *cluster) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	if len(c.dirty)+len(c.gone) > 0 {
		select {
		case c.changed <- struct{}{}:
		default:
		}
	}
}

func (c *cluster) markDirty(nodeName string) {
	if nodeName != "" {
		c.dirty[nodeName] = struct{}{}
	}
}

func (c *cluster) podChanged(_ string, old, next *pod) {
	old, next = orZero(old), orZero(next)
	if old.UID != "" && old.UID != next.UID {
		c.gone = append(c.gone, old.UID)
	}
	c.notePod(old, next)
	for _, name := range next.Claims {
		if key := namespaced(next.Namespace, name); next.evicted && c.claims.rows[key] != nil {
			c.evictedFrom[key] = next.node
		} else if next.node != "" {
			delete(c.evictedFrom, key)
		}
	}
	c.podsOn.remove(old.node, old.UID)
	c.podsOn.add(next.node, next.UID)
	c.markDirty(old.node)
	c.markDirty(next.node)
}

func (c *cluster) persistentVolumeChanged(_ string, old, next *persistentVolume) {
	if old != nil && old.unbound {
		c.unboundVolumes[old.class]--
	}
	if next != nil && next.unbound {
		c.unboundVolumes[next.class]++
	}
}

func (c *cluster) classChanged(name string, old, next *class) {
	if orZero(old).longhorn == orZero(next).longhorn {
		return
	}
	for _, s := range c.segments {
		if s.class == name {
			c.markDirty(s.node)
		}
	}
}

func (c *cluster) replicaChanged(_ string, old, next *replica) {
	if old != nil {
		c.replicasOf.remove(old.volume.Value(), old)
		c.markDirty(old.node.Value())
	}
	if next != nil {
		c.replicasOf.add(next.volume.Value(), next)
		c.markDirty(next.node.Value())
	}
}

// publish sends what has changed since the last call. It sends batches, which keeps the locks
// brief and avoids a copy of a whole large cluster. Only the last batch has the time of observation.
func (c *cluster) publish(send func(hoststate.Change), observedAt time.Time) {
	c.mu.Lock()
	dirty, gone := c.dirty, c.gone
	c.dirty, c.gone = map[string]struct{}{}, nil
	c.mu.Unlock()

	names := slices.Sorted(maps.Keys(dirty))
	for ; len(names) > hostsPerChange; names = names[hostsPerChange:] {
		send(c.changeOf(names[:hostsPerChange]))
	}
	last := c.changeOf(names)
	last.Gone, last.ObservedAt = gone, observedAt
	send(last)
}

func (c *cluster) changeOf(names []string) hoststate.Change {
	c.mu.Lock()
	defer c.mu.Unlock()
	change := hoststate.Change{Hosts: make([]hoststate.HostUpdate, 0, len(names))}
	for _, name := range names {
		if n := c.nodes.rows[name]; n != nil {
			change.Hosts = append(change.Hosts, c.host(name, n))
		} else {
			change.Removed = append(change.Removed, name)
		}
	}
	return change
}

// host has no CPU or memory, which kube-scheduler checks itself.
func (c *cluster) host(name string, n *node) hoststate.HostUpdate {
	update := hoststate.HostUpdate{Host: hoststate.Host{
		Name: name, ProviderID: n.uid, Enabled: !n.cordoned, Up: n.ready, Instances: slices.Clone(c.podsOn[name]),
		Domains: n.domains(c.topologyLabels),
	}}
	storage := orZero(c.storageNodes.rows[name])
	update.Pools = make([]hoststate.Pool, 0, len(storage.disks)+len(c.segmentsOn[name]))
	c.addLonghorn(&update, n, storage)
	for _, s := range c.segmentsOn[name] {
		// Longhorn may publish capacities too, which its own objects tell better.
		if !orZero(c.classes.rows[s.class]).longhorn {
			update.Pools = append(update.Pools, c.segmentPool(s))
		}
	}
	slices.SortFunc(update.Pools, func(a, b hoststate.Pool) int { return strings.Compare(a.Name, b.Name) })
	for i := range update.Pools {
		if !n.ready {
			update.Pools[i].Closed = cmp.Or(update.Pools[i].Closed, nodeNotReady)
		}
	}
	return update
}
