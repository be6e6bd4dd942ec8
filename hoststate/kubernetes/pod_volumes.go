package kubernetes

import (
	"cmp"

	"github.com/berth/berth/hoststate"
)

// PodVolume is a Longhorn volume as one pod uses it. Its holders are its healthy replicas.
type PodVolume struct {
	hoststate.Volume
	// Locality is its mode for this pod.
	Locality hoststate.Locality
	// Shared says that it is equally far from any node.
	Shared bool
}

// StorageOf returns a pod's Longhorn volumes, whatever their modes, and names a persistent volume of
// the pod's that has a node affinity. Unlike [Source.Volumes] it skips what is unknown or unbound, and never waits.
func (s *Source) StorageOf(p *Pod) (volumes []PodVolume, pinned string) {
	c := s.cluster
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, claimName := range p.Claims {
		pvc := orZero(c.claims.rows[namespaced(p.Namespace, claimName)])
		pv := orZero(c.persistentVolumes.rows[pvc.volume])
		if pv.pinned {
			pinned = pvc.volume
		}
		v := c.volumes.rows[pv.longhornName]
		if v == nil {
			continue
		}
		annotated, _ := c.annotatedMode(p, claimName, pvc) // The extender reports a bad one.
		found := PodVolume{
			Volume: *c.locate(pv.longhornName, v), Locality: cmp.Or(annotated, v.locality), Shared: v.shared,
		}
		if v.shared {
			found.Locality = hoststate.LocalityDisabled
		}
		volumes = append(volumes, found)
	}
	return volumes, pinned
}

// LonghornVolumesOf names the Longhorn volumes that a pod uses, whatever their locality.
func (s *Source) LonghornVolumesOf(p *Pod) (names []string) {
	c := s.cluster
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, claimName := range p.Claims {
		pvc := orZero(c.claims.rows[namespaced(p.Namespace, claimName)])
		if name := orZero(c.persistentVolumes.rows[pvc.volume]).longhornName; name != "" {
			names = append(names, name)
		}
	}
	return names
}
