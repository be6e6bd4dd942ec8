package scheduler

import (
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Cinder is what the scheduler needs to know of it for a boot's new volumes.
type Cinder interface {
	// AsksBerth reports whether cinder-scheduler has the plug-in, and follows it. It must not block.
	AsksBerth() bool
	// SnapshotOrigin returns the volume of a snapshot, at the snapshot's size.
	SnapshotOrigin(ctx context.Context, id string) (*hoststate.Volume, error)
}

// PlacesVolumes reports whether the volumes that Nova creates will get the pools that their boot claims.
func (s *Scheduler) PlacesVolumes() bool {
	return s.options.Cinder != nil && s.options.Cinder.AsksBerth()
}

// withNewVolumes returns a request that has a GlobalRequestID only if its NewVolumes are among its Volumes.
func (s *Scheduler) withNewVolumes(ctx context.Context, asked *Request) (*Request, *Error) {
	if asked.GlobalRequestID == "" {
		return asked, nil
	}
	req := *asked
	if len(req.NewVolumes) == 0 || req.Move || !s.PlacesVolumes() {
		req.GlobalRequestID = ""
		return &req, nil
	}
	req.CinderPlaces, req.Volumes = false, slices.Clone(req.Volumes)
	for _, v := range req.NewVolumes[:min(len(req.NewVolumes), MaxVolumes-len(req.Volumes))] {
		if err := s.findOrigin(ctx, &v, req.ProjectID); err != nil {
			return nil, err
		}
		if v.SizeGB > 0 { // Nova refuses the boot otherwise.
			req.Volumes = append(req.Volumes, v)
		}
	}
	return &req, nil
}

// findOrigin gives a volume from a snapshot that the project does not have an origin in no pool.
func (s *Scheduler) findOrigin(ctx context.Context, v *hoststate.VolumeRequest, projectID string) *Error {
	if v.SnapshotID == "" {
		return nil
	}
	origin, err := s.options.Cinder.SnapshotOrigin(ctx, v.SnapshotID)
	if errors.Is(err, hoststate.ErrNotFound) || err == nil && origin.ProjectID != projectID {
		origin = &hoststate.Volume{}
	} else if err != nil {
		return decide.Failure(Unavailable, "snapshot "+v.SnapshotID+" could not be looked up", err)
	}
	if v.Origin = origin; v.SizeGB == 0 {
		v.SizeGB = origin.SizeGB
	}
	if v.TypeName == "" {
		v.TypeName = origin.Type
	}
	return nil
}
