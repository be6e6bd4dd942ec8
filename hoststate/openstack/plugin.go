package openstack

import (
	"context"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// PluginServes is the [PluginMode] in which cinder-scheduler follows Berth's choices.
const PluginServes = "serve"

// PluginMode returns the mode that Berth's plug-in adds to each pool that cinder-scheduler lists, or "".
func PluginMode(pools []hoststate.Pool) string {
	if len(pools) == 0 {
		return ""
	}
	return capabilities(pools[0].Capabilities).text("berth_scheduler")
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
