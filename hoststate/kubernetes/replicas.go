package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

// LonghornVolume is what a drain must know of a volume.
type LonghornVolume struct {
	ID     string
	SizeGB float64
	// Locality is Longhorn's own setting, whatever an annotation says.
	Locality hoststate.Locality
	// Type picks the pools that can take a replica.
	Type *hoststate.VolumeType
	// Wanted is how many replicas it should have.
	Wanted int
	// Replicas is in the order of their pools.
	Replicas []LonghornReplica
	// AttachedOn is empty while it is detached.
	AttachedOn string
	// Transient says that it is deleted once no pod uses it: its claim is ephemeral, or is gone.
	Transient bool
}

// LonghornReplica is one that has a node. If it is neither Healthy nor Failed, it is empty or being built.
type LonghornReplica struct {
	Host, Pool      string
	Healthy, Failed bool
	// Unusable says that Longhorn is not ready on its node, or is removing it. It may still be the only copy.
	Unusable bool
}

// LonghornVolumes returns every Longhorn volume, with its healthy replicas.
func (s *Source) LonghornVolumes() (volumes []hoststate.Volume) {
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	for name, v := range s.cluster.volumes.rows {
		volumes = append(volumes, *s.cluster.locate(name, v))
	}
	return volumes
}

// LonghornReplicas returns every Longhorn volume, in id order, with its replicas in any state.
func (s *Source) LonghornReplicas() []LonghornVolume {
	c := s.cluster
	c.mu.RLock()
	volumes := make([]LonghornVolume, 0, len(c.volumes.rows))
	transient := c.transientVolumes()
	types := map[[2]any]*hoststate.VolumeType{}
	for name, v := range c.volumes.rows {
		kind := [2]any{v.wants, v.backingImage}
		if types[kind] == nil {
			types[kind] = c.typeOf(v)
		}
		found := LonghornVolume{
			ID: name, SizeGB: inGB(v.bytes), Locality: v.locality, Type: types[kind],
			Wanted: cmp.Or(v.replicaCount, len(c.replicasOf[name])), AttachedOn: v.attachedTo, Transient: transient[name],
		}
		for _, r := range c.replicasOf[name] {
			node := r.node.Value()
			found.Replicas = append(found.Replicas, LonghornReplica{
				Host: node, Pool: diskName(node, r.disk.Value()), Healthy: r.filled && !r.failed, Failed: r.failed,
				Unusable: r.leaving || !orZero(c.storageNodes.rows[node]).ready,
			})
		}
		slices.SortFunc(found.Replicas, func(a, b LonghornReplica) int { return strings.Compare(a.Pool, b.Pool) })
		volumes = append(volumes, found)
	}
	c.mu.RUnlock()
	slices.SortFunc(volumes, func(a, b LonghornVolume) int { return strings.Compare(a.ID, b.ID) })
	return volumes
}

// transientVolumes is by Longhorn's name.
func (c *cluster) transientVolumes() map[string]bool {
	lasting, transient := make(map[string]bool, len(c.claims.rows)), map[string]bool{}
	for _, pvc := range c.claims.rows {
		lasting[pvc.uid] = !pvc.ephemeral
	}
	for _, pv := range c.persistentVolumes.rows {
		if pv.deletedWith != "" && !lasting[pv.deletedWith] {
			transient[pv.longhornName] = true
		}
	}
	return transient
}
