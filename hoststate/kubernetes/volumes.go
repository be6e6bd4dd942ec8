package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/wait"
)

// watchLag is how long an object is waited for that kube-scheduler has seen first.
const watchLag = time.Second

// Volumes returns those of a pod's volumes that bear on its node, each with its
// mode and its type. It fails while the claims are not all known.
func (s *Source) Volumes(ctx context.Context, p *Pod) (volumes []hoststate.VolumeRequest, err error) {
	if len(p.Claims) == 0 {
		return nil, nil
	}
	if !s.loaded.Load() {
		return nil, errNotLoaded
	}
	err = retryWhileMissing(ctx, watchLag, func() (err error) {
		volumes, err = s.cluster.volumesOf(p)
		return err
	})
	return volumes, err
}

func retryWhileMissing(ctx context.Context, timeout time.Duration, look func() error) error {
	for deadline := time.Now().Add(timeout); ; {
		err := look()
		if !errors.Is(err, hoststate.ErrNotFound) || time.Now().After(deadline) || !wait.Sleep(ctx, 5*time.Millisecond) {
			return err
		}
	}
}

func (c *cluster) volumesOf(p *Pod) (volumes []hoststate.VolumeRequest, _ error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, name := range p.Claims {
		if request, err := c.requestFor(p, name, c.claims.rows[namespaced(p.Namespace, name)]); err != nil {
			return nil, err
		} else if request != nil {
			volumes = append(volumes, *request)
		}
	}
	return volumes, nil
}

// requestFor returns nil for a claim that asks nothing of the pod's node.
func (c *cluster) requestFor(p *Pod, claimName string, pvc *claim) (*hoststate.VolumeRequest, error) {
	if pvc == nil {
		return nil, fmt.Errorf("persistentvolumeclaim %q: %w", claimName, hoststate.ErrNotFound)
	}
	pv := c.persistentVolumes.rows[pvc.volume]
	if pv == nil && pvc.volume != "" {
		return nil, fmt.Errorf("persistentvolume %q: %w", pvc.volume, hoststate.ErrNotFound)
	}
	mode, err := c.annotatedMode(p, claimName, pvc)
	if err != nil || mode == hoststate.LocalityDisabled {
		return nil, err
	}
	of := orZero(c.classes.rows[pvc.class])
	name := orZero(pv).longhornName
	if pv == nil && of.longhorn {
		name = pvc.newVolumeID()
	}
	switch v := c.volumes.rows[name]; {
	case v != nil:
		request := c.longhornRequest(name, v, mode)
		// An evicted pod is meant to leave, and its volume is detached only some seconds later.
		if request != nil && v.exclusive && c.evictedFrom[namespaced(p.Namespace, claimName)] != v.attachedTo {
			request.AttachedOn = v.attachedTo
		}
		return request, nil
	case name != "":
		return c.longhornRequest(name, c.plannedVolume(pvc, of.parameters), mode), nil
	case of.longhorn:
		return nil, nil
	}
	return c.csiRequest(pvc, pv, mode), nil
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
		return s.cluster.typeOf(s.cluster.plannedVolume(&claim{}, of.parameters)), nil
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
