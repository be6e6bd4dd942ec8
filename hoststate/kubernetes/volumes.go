package kubernetes

import (
	"context"
	"fmt"
	"time"

	"github.com/berth/berth/hoststate"
)

// lagAllowance is how long an object is waited for that kube-scheduler has seen first.
const lagAllowance = time.Second

// Volumes returns those of a pod's volumes that bear on its node, each with its
// mode and its type. It fails while the claims are not all known.
func (s *Source) Volumes(ctx context.Context, p *Pod) ([]hoststate.VolumeRequest, error) {
	if len(p.Claims) == 0 {
		return nil, nil
	}
	if !s.loaded.Load() {
		return nil, errNotLoaded
	}
	for deadline := time.Now().Add(lagAllowance); ; {
		volumes, err := s.cluster.volumesOf(p)
		if err == nil || time.Now().After(deadline) {
			return volumes, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (c *cluster) volumesOf(p *Pod) (volumes []hoststate.VolumeRequest, _ error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, name := range p.Claims {
		pvc := c.claims.rows[namespaced(p.Namespace, name)]
		if pvc == nil {
			return nil, fmt.Errorf("persistentvolumeclaim %q: %w", name, hoststate.ErrNotFound)
		}
		pv := c.persistentVolumes.rows[pvc.volume]
		if pv == nil && pvc.volume != "" {
			return nil, fmt.Errorf("persistentvolume %q: %w", pvc.volume, hoststate.ErrNotFound)
		}
		if request := c.requestFor(pvc, pv); request != nil {
			volumes = append(volumes, *request)
		}
	}
	return volumes, nil
}

func (c *cluster) requestFor(pvc *claim, pv *persistentVolume) *hoststate.VolumeRequest {
	of := orZero(c.classes.rows[pvc.class])
	name := orZero(pv).longhornName
	if pv == nil && of.longhorn {
		name = pvc.newVolumeID()
	}
	switch v := c.volumes.rows[name]; {
	case v != nil:
		return c.longhornRequest(name, v)
	case name != "":
		return c.longhornRequest(name, c.plannedVolume(pvc, of.parameters))
	case of.longhorn:
		return nil
	}
	return c.csiRequest(pvc, pv)
}

// Volume returns a Longhorn volume, by name.
func (s *Source) Volume(_ context.Context, id string) (*hoststate.Volume, error) {
	if !s.loaded.Load() {
		return nil, errNotLoaded
	}
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	if v := s.cluster.volumes.rows[id]; v != nil {
		return s.cluster.locate(id, v), nil
	}
	return nil, fmt.Errorf("volume %s: %w", id, hoststate.ErrNotFound)
}

// VolumeType returns a storage class. There is no default.
func (s *Source) VolumeType(_ context.Context, name string) (*hoststate.VolumeType, error) {
	if name == "" {
		return nil, nil
	}
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	of := s.cluster.classes.rows[name]
	if of == nil {
		return nil, fmt.Errorf("storage class %s: %w", name, hoststate.ErrNotFound)
	}
	if of.longhorn {
		return s.cluster.typeOf(s.cluster.plannedVolume(&claim{}, of.parameters).wants), nil
	}
	return classType(name), nil
}

// Group finds nothing: Kubernetes has no server groups.
func (*Source) Group(context.Context, string) (*hoststate.Group, error) {
	return nil, hoststate.ErrNotFound
}

// Flavor finds nothing.
func (*Source) Flavor(context.Context, string) (*hoststate.Flavor, error) {
	return nil, hoststate.ErrNotFound
}

// Image finds nothing.
func (*Source) Image(context.Context, string) (*hoststate.Image, error) {
	return nil, hoststate.ErrNotFound
}
