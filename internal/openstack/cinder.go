package openstack

import (
	"context"
	"net/http"
	"slices"
)

// The first of Cinder's microversions that have each thing.
const (
	// CinderServiceClusters is where a service names its cluster, under which its pools are listed.
	CinderServiceClusters = "3.7"
	// CinderAttachments is where the attachments API begins.
	CinderAttachments = "3.27"
	// CinderVolumeClusters is where a volume names its cluster.
	CinderVolumeClusters = "3.61"
)

// ReadVolumes applies read, which is [Get] or [List], at [CinderVolumeClusters]. If Cinder is
// too old for that, this call and all later ones go at the call's own microversion.
func ReadVolumes[T any](
	ctx context.Context, c Call, key string, read func(context.Context, Call, string) (T, error),
) (T, error) {
	if !c.session.oldCinder.Load() {
		found, err := read(ctx, c.At(CinderVolumeClusters), key)
		if Status(err) != http.StatusNotAcceptable {
			return found, err
		}
		c.session.oldCinder.Store(true)
	}
	return read(ctx, c, key)
}

// Attachment is an entry in Cinder's list of attachments.
type Attachment struct {
	ID, Status, Instance string
	VolumeID             string `json:"volume_id"`
}

// VolumeAttachments lists a volume's attachments in any project, reservations too. It checks
// the answer, because Cinder silently drops a filter that it does not allow.
func (s *Session) VolumeAttachments(ctx context.Context, volumeID string) ([]Attachment, error) {
	query := s.Cinder("attachments").At(CinderAttachments).With("all_tenants", "1").With("volume_id", volumeID)
	found, err := Get[[]Attachment](ctx, query, "attachments")
	return slices.DeleteFunc(found, func(a Attachment) bool { return a.VolumeID != volumeID }), err
}
