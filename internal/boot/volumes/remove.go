package volumes

import (
	"context"
	"errors"
	"time"
)

// copyTime is how long past its boot's deadline a volume may still be filled. A
// later change was made by its owner, while no Berth was running.
const copyTime = time.Hour

// removeAll deletes those of a discarded record's volumes that can be deleted now. done
// says that each is gone, or is in use and so is its owner's to delete.
func (m *Maker) removeAll(ctx context.Context, r record) (done bool, err error) {
	volumes, err := m.Cloud.Tagged(ctx, r.ProjectID, r.Claim)
	done = err == nil
	for _, volume := range volumes {
		if volume.Status == "available" && volume.UpdatedAt.After(r.Deadline.Add(copyTime)) {
			continue
		}
		inUse, failure := m.remove(ctx, volume)
		done, err = done && inUse, errors.Join(err, failure)
	}
	return done, err
}

func (m *Maker) remove(ctx context.Context, volume Volume) (inUse bool, err error) {
	switch volume.Status {
	case "creating", "downloading", "deleting":
		return false, nil
	case "error_deleting":
		m.Log.ErrorContext(ctx, "Cinder cannot delete the volume of a failed boot", "volume", volume.ID)
		return true, nil
	case "available", "error":
	default:
		if free, inUse, err := m.unreserve(ctx, volume); !free {
			return inUse, err
		}
	}
	if err := m.Cloud.Delete(ctx, volume.ID); err != nil {
		return false, err
	}
	m.Log.InfoContext(ctx, "deleting the volume of a failed boot", "volume", volume.ID)
	return false, nil
}

// unreserve ends the reservations that Nova leaves for a server which never ran.
func (m *Maker) unreserve(ctx context.Context, volume Volume) (free, inUse bool, err error) {
	attachments, err := m.Cloud.Attachments(ctx, volume.ID)
	if err != nil {
		return false, false, err
	}
	for _, attachment := range attachments {
		if attachment.ServerID == "" {
			return false, true, nil
		}
		switch server, err := m.Cloud.Server(ctx, attachment.ServerID); {
		case err != nil:
			return false, false, err
		case server.Outcome == Launched && !server.Deleted:
			return false, true, nil
		case server.Outcome == Undecided || !attachment.Reserved:
			return false, false, nil
		}
		if err := m.Cloud.DeleteAttachment(ctx, attachment.ID); err != nil {
			return false, false, err
		}
	}
	return len(attachments) > 0, false, nil
}
