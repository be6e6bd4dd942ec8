package kubernetes

import "github.com/berth/berth/hoststate"

// LonghornVolumes returns every Longhorn volume, with its healthy replicas.
func (s *Source) LonghornVolumes() (volumes []hoststate.Volume) {
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	for name, v := range s.cluster.volumes.rows {
		volumes = append(volumes, *s.cluster.locate(name, v))
	}
	return volumes
}

// LonghornVolumesOf names those that a pod uses, whatever their locality.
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
