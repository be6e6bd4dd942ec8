package attach

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/attachments"

	"github.com/berth/berth/internal/openstack"
)

// cinderVersion is the first at which an attachment has a mode of its own.
const cinderVersion = "3.54"

type object = map[string]any

// OpenStack is the [Cinder] and the [Nova] behind a session.
type OpenStack struct {
	Session *openstack.Session
	// NovaTimeout bounds a call to Nova, which may wait for the server's lock.
	NovaTimeout time.Duration
}

// Volume acts as the caller.
func (o OpenStack) Volume(ctx context.Context, as Caller, id string) (Volume, error) {
	type shown struct {
		Status      string
		Multiattach bool
		Attachments []struct {
			ID string `json:"attachment_id"`
		}
	}
	found, err := openstack.Get[shown](ctx, o.cinder("volumes", id).As(as.Token, as.ProjectID), "volume")
	volume := Volume{Status: found.Status, Multiattach: found.Multiattach}
	for _, attachment := range found.Attachments {
		volume.AttachmentIDs = append(volume.AttachmentIDs, attachment.ID)
	}
	return volume, asFailure(err)
}

// Create acts as the caller. The mark stands where a server's id would: Cinder
// shows no other field by which to tell whose an unfinished attachment is.
func (o OpenStack) Create(ctx context.Context, request *Request, mark string) (Attachment, error) {
	var body struct{ Attachment Attachment }
	call := o.cinder("attachments").As(request.Caller.Token, request.Caller.ProjectID)
	err := call.Do(ctx, http.MethodPost, object{"attachment": attachments.CreateOpts{
		VolumeUUID: request.VolumeID, InstanceUUID: mark,
		Mode: request.Options.Mode, Connector: request.Options.Connector,
	}}, &body)
	return body.Attachment, asFailure(err)
}

// Find compares the marks itself, since Cinder may be set to ignore a filter.
func (o OpenStack) Find(ctx context.Context, volumeID, mark string) (Attachment, error) {
	all, err := o.Session.VolumeAttachments(ctx, volumeID)
	for _, found := range all {
		if found.Instance == mark {
			return Attachment{ID: found.ID, Status: found.Status}, nil
		}
	}
	return Attachment{}, asFailure(err)
}

// Attachment reads one attachment.
func (o OpenStack) Attachment(ctx context.Context, id string) (Attachment, error) {
	found, err := openstack.Get[Attachment](ctx, o.cinder("attachments", id), "attachment")
	return found, asFailure(err)
}

// Complete may be repeated.
func (o OpenStack) Complete(ctx context.Context, id string) error {
	return asFailure(o.cinder().Use(ctx, func(cinder *gophercloud.ServiceClient) error {
		return attachments.Complete(ctx, cinder, url.PathEscape(id)).ExtractErr()
	}))
}

// Delete shows a service token, which spares Cinder asking Nova about the mark.
func (o OpenStack) Delete(ctx context.Context, id string) error {
	token, err := o.Session.Token(ctx)
	if err != nil {
		return err
	}
	return asFailure(o.cinder().Use(ctx, func(cinder *gophercloud.ServiceClient) error {
		cinder.MoreHeaders = map[string]string{"X-Service-Token": token}
		return attachments.Delete(ctx, cinder, url.PathEscape(id)).ExtractErr()
	}))
}

func (o OpenStack) cinder(path ...string) openstack.Call {
	return o.Session.Cinder(path...).At(cinderVersion)
}

// asFailure makes Cinder's own refusal a [*Failure]. After any other error Cinder may still be at work.
func asFailure(err error) error {
	if status, message := openstack.Refused(err); status != 0 {
		return failuref(status, codeRefused, "Cinder answered %d: %s", status, message)
	}
	return err
}

// Call adds no token of Berth's.
func (o OpenStack) Call(ctx context.Context, request *Request, method, volumeID string, body []byte) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, o.NovaTimeout)
	defer cancel()
	answer, err := o.Session.Relay(ctx, openstack.Relayed{
		Method: method, Body: body,
		Path:   []string{request.Nova.ProjectInPath, "servers", request.Target.Name, "os-volume_attachments", volumeID},
		Header: request.Nova.Version.Header(request.Nova.Header, request.Caller.Token, request.Caller.ServiceToken),
	})
	return (*Reply)(answer), err
}
