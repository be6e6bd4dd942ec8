package attach

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/berth/berth/internal/boot"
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
	var body struct {
		Volume struct {
			Status      string
			Multiattach bool
			Attachments []struct {
				ID string `json:"attachment_id"`
			}
		}
	}
	err := o.cinder(ctx, &as, http.MethodGet, "volumes/"+url.PathEscape(id), gophercloud.RequestOpts{JSONResponse: &body})
	volume := Volume{Status: body.Volume.Status, Multiattach: body.Volume.Multiattach}
	for _, attachment := range body.Volume.Attachments {
		volume.AttachmentIDs = append(volume.AttachmentIDs, attachment.ID)
	}
	return volume, err
}

// Create acts as the caller. The mark stands where a server's id would: Cinder
// shows no other field by which to tell whose an unfinished attachment is.
func (o OpenStack) Create(ctx context.Context, request *Request, mark string) (Attachment, error) {
	var body struct{ Attachment Attachment }
	err := o.cinder(ctx, &request.Caller, http.MethodPost, "attachments", gophercloud.RequestOpts{
		JSONResponse: &body,
		JSONBody: object{"attachment": object{
			"volume_uuid": request.VolumeID, "instance_uuid": mark,
			"mode": request.Options.Mode, "connector": request.Options.Connector,
		}},
	})
	return body.Attachment, err
}

// Find compares the marks itself, since Cinder may be set to ignore a filter.
func (o OpenStack) Find(ctx context.Context, volumeID, mark string) (Attachment, error) {
	var body struct {
		Attachments []struct{ ID, Status, Instance string }
	}
	query := url.Values{"all_tenants": {"1"}, "volume_id": {volumeID}}
	err := o.cinder(ctx, nil, http.MethodGet, "attachments?"+query.Encode(), gophercloud.RequestOpts{JSONResponse: &body})
	for _, found := range body.Attachments {
		if found.Instance == mark {
			return Attachment{ID: found.ID, Status: found.Status}, nil
		}
	}
	return Attachment{}, err
}

// Attachment reads one attachment.
func (o OpenStack) Attachment(ctx context.Context, id string) (Attachment, error) {
	var body struct{ Attachment Attachment }
	err := o.cinder(ctx, nil, http.MethodGet, "attachments/"+url.PathEscape(id), gophercloud.RequestOpts{JSONResponse: &body})
	return body.Attachment, err
}

// Complete may be repeated.
func (o OpenStack) Complete(ctx context.Context, id string) error {
	return o.cinder(ctx, nil, http.MethodPost, "attachments/"+url.PathEscape(id)+"/action", gophercloud.RequestOpts{JSONBody: object{"os-complete": nil}})
}

// Delete shows a service token, which spares Cinder asking Nova about the mark.
func (o OpenStack) Delete(ctx context.Context, id string) error {
	token, err := o.Session.Token(ctx)
	if err != nil {
		return err
	}
	return o.cinder(ctx, nil, http.MethodDelete, "attachments/"+url.PathEscape(id), gophercloud.RequestOpts{MoreHeaders: map[string]string{"X-Service-Token": token}})
}

// cinder acts as Berth if as is nil.
func (o OpenStack) cinder(ctx context.Context, as *Caller, method, path string, options gophercloud.RequestOpts) (err error) {
	var client *gophercloud.ServiceClient
	if as == nil {
		client, err = o.Session.Client(ctx, openstack.Cinder)
	} else {
		client, err = o.Session.ClientAs(ctx, openstack.Cinder, as.Token, as.ProjectID)
	}
	if err != nil {
		return err
	}
	client.Microversion, options.OkCodes = cinderVersion, []int{http.StatusOK, http.StatusAccepted, http.StatusNoContent}
	_, err = client.Request(ctx, method, client.ServiceURL(path), &options) //nolint:bodyclose // closed by gophercloud
	// Past 500 it is a gateway that speaks, and Cinder may still be at work.
	if answer, ok := errors.AsType[*openstack.StatusError](err); ok && answer.Status <= http.StatusInternalServerError {
		return failuref(answer.Status, codeRefused, "Cinder answered %d: %s", answer.Status, faultMessage(answer.Body()))
	}
	return err
}

// Call adds no token of Berth's.
func (o OpenStack) Call(ctx context.Context, request *Request, method, volumeID string, body []byte) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, o.NovaTimeout)
	defer cancel()
	address, err := o.Session.NovaURL(ctx)
	if err != nil {
		return nil, err
	}
	address = address.JoinPath(url.PathEscape(request.Nova.ProjectInPath), "servers", url.PathEscape(request.Target.Name),
		"os-volume_attachments", url.PathEscape(volumeID))
	call, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	call.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json"}, "Via": {boot.Via}, "X-Auth-Token": {request.Caller.Token},
	}
	maps.Copy(call.Header, request.Nova.Header)
	request.Nova.Version.Stamp(call.Header)
	if token := request.Caller.ServiceToken; token != "" {
		call.Header.Set("X-Service-Token", token)
	}
	answer, err := o.Session.Transport(openstack.Nova).RoundTrip(call)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	body, err = io.ReadAll(answer.Body)
	return &Reply{Status: answer.StatusCode, Header: answer.Header, Body: body}, err
}
