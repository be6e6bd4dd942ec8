package openstack

import (
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// PluginCapability is what the plug-in in cinder-scheduler adds to each pool that it lists: "serve" or "shadow".
const PluginCapability = "berth_scheduler"

func asksBerth(pools []hoststate.Pool) bool {
	return slices.ContainsFunc(pools, func(pool hoststate.Pool) bool { return pool.Capabilities[PluginCapability] == "serve" })
}

// AsksBerth reports whether, by the latest list of pools, cinder-scheduler follows Berth's choices.
func (s *Source) AsksBerth() bool { return s.cinderAsks.Load() }

// SnapshotOrigin returns the volume of a snapshot of any project, at the snapshot's size.
func (s *Source) SnapshotOrigin(ctx context.Context, id string) (*hoststate.Volume, error) {
	if !isUUID(id) {
		return nil, notFound("snapshot", id)
	}
	snapshot, err := openstack.Get[struct {
		VolumeID string  `json:"volume_id"`
		Size     float64 `json:"size"`
	}](ctx, s.api.Cinder("snapshots", id), "snapshot")
	if err != nil {
		return nil, lookupError("snapshot", id, err)
	}
	origin, err := s.Volume(ctx, snapshot.VolumeID)
	if err == nil {
		origin.SizeGB = snapshot.Size
	}
	return origin, err
}
