package volumes

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
)

const (
	// tagKey is the volume metadata that holds a record's key.
	tagKey = "berth_claim"
	// sinceAttachments is the Cinder microversion that brought their API.
	sinceAttachments = "3.27"
)

type object = map[string]any

// OpenStack is the [Cloud] behind a session.
type OpenStack struct{ Session *openstack.Session }

// Create returns a [*boot.Fault] if Cinder refuses the caller.
func (o OpenStack) Create(ctx context.Context, call *boot.Call, spec Spec) (string, error) {
	volume := object{"name": spec.Name, "size": spec.SizeGB, "metadata": object{tagKey: spec.Claim}}
	for key, value := range map[string]string{"imageRef": spec.ImageID, "volume_type": spec.Type, "availability_zone": spec.Zone} {
		if value != "" {
			volume[key] = value
		}
	}
	query, err := json.Marshal([]string{"=", "$backend_id", spec.Pool})
	if err != nil {
		return "", err
	}
	var answer struct{ Volume struct{ ID string } }
	err = o.post(ctx, call, "volumes", object{"volume": volume, "OS-SCH-HNT:scheduler_hints": object{"query": string(query)}}, &answer)
	if err == nil && answer.Volume.ID == "" {
		err = errors.New("the answer to a create names no volume")
	}
	return answer.Volume.ID, refusal(err)
}

// refusal relays Cinder's words, with the status that Nova has for such a cause.
func refusal(err error) error {
	status, final := map[int]int{
		http.StatusBadRequest: http.StatusBadRequest, http.StatusNotFound: http.StatusBadRequest,
		http.StatusForbidden: http.StatusForbidden, http.StatusRequestEntityTooLarge: http.StatusForbidden,
	}[openstack.Status(err)]
	if refused, _ := errors.AsType[*openstack.StatusError](err); final {
		return &boot.Fault{Status: status, Message: "A new volume was refused: " + boot.FaultMessage(refused.Body()), Cause: err}
	}
	return err
}

// SetBootable marks a blank volume as one to boot from.
func (o OpenStack) SetBootable(ctx context.Context, call *boot.Call, id string) error {
	return o.post(ctx, call, "volumes/"+url.PathEscape(id)+"/action", object{"os-set_bootable": object{"bootable": true}}, nil)
}

type volume struct {
	ID, Status string
	Pool       string                          `json:"os-vol-host-attr:host"`
	ProjectID  string                          `json:"os-vol-tenant-attr:tenant_id"`
	UpdatedAt  gophercloud.JSONRFC3339MilliNoZ `json:"updated_at"`
	Metadata   map[string]string
}

func (v volume) model() Volume {
	return Volume{ID: v.ID, Status: v.Status, Pool: v.Pool, UpdatedAt: time.Time(v.UpdatedAt)}
}

// Volume needs the service account, since only an admin sees the pool.
func (o OpenStack) Volume(ctx context.Context, id string) (Volume, error) {
	var answer struct{ Volume volume }
	err := o.ask(ctx, openstack.Cinder, http.MethodGet, "volumes/"+url.PathEscape(id), &answer)
	return answer.Volume.model(), err
}

// Tagged checks the answer, because Cinder drops in silence a filter that it does not allow.
func (o OpenStack) Tagged(ctx context.Context, projectID, claim string) (tagged []Volume, err error) {
	tag, err := json.Marshal(object{tagKey: claim})
	if err != nil {
		return nil, err
	}
	var answer struct{ Volumes []volume }
	query := url.Values{"all_tenants": {"1"}, "project_id": {projectID}, "metadata": {string(tag)}}
	err = o.ask(ctx, openstack.Cinder, http.MethodGet, "volumes/detail?"+query.Encode(), &answer)
	for _, v := range answer.Volumes {
		if v.ProjectID == projectID && v.Metadata[tagKey] == claim {
			tagged = append(tagged, v.model())
		}
	}
	return tagged, err
}

// Delete never forces.
func (o OpenStack) Delete(ctx context.Context, id string) error {
	return unlessGone(o.ask(ctx, openstack.Cinder, http.MethodDelete, "volumes/"+url.PathEscape(id), nil))
}

// Attachments includes reservations, which a volume's own list leaves out.
func (o OpenStack) Attachments(ctx context.Context, volumeID string) (found []Attachment, err error) {
	var answer struct {
		Attachments []struct {
			ID, Status, Instance string
			VolumeID             string `json:"volume_id"`
		}
	}
	err = o.ask(ctx, openstack.Cinder, http.MethodGet, "attachments?all_tenants=1&volume_id="+url.QueryEscape(volumeID), &answer)
	for _, a := range answer.Attachments {
		if a.VolumeID == volumeID {
			found = append(found, Attachment{ID: a.ID, ServerID: a.Instance, Reserved: a.Status == "reserved"})
		}
	}
	return found, err
}

// DeleteAttachment sends no service token, so Cinder still guards one that a server uses.
func (o OpenStack) DeleteAttachment(ctx context.Context, id string) error {
	return unlessGone(o.ask(ctx, openstack.Cinder, http.MethodDelete, "attachments/"+url.PathEscape(id), nil))
}

type server struct {
	ID, Status string
	Host       string    `json:"OS-EXT-SRV-ATTR:host"`
	TaskState  string    `json:"OS-EXT-STS:task_state"`
	LaunchedAt string    `json:"OS-SRV-USG:launched_at"`
	Updated    time.Time `json:"updated"`
}

func (s server) model(deleted bool) Server {
	model := Server{Deleted: deleted, UpdatedAt: s.Updated}
	switch {
	case !deleted && s.TaskState == "deleting":
	case s.LaunchedAt != "":
		model.Fate = Launched
	case deleted, s.Status == "ERROR" && s.Host == "" && s.TaskState == "":
		model.Fate = Failed
	}
	return model
}

// Server looks among the deleted servers if it is not among the others.
func (o OpenStack) Server(ctx context.Context, id string) (Server, error) {
	var answer struct {
		Server  server
		Servers []server
	}
	err := o.ask(ctx, openstack.Nova, http.MethodGet, "servers/"+url.PathEscape(id), &answer)
	if openstack.Status(err) != http.StatusNotFound {
		return answer.Server.model(false), err
	}
	if err := o.ask(ctx, openstack.Nova, http.MethodGet, "servers/detail?all_tenants=1&deleted=true&uuid="+url.QueryEscape(id), &answer); err != nil {
		return Server{}, err
	}
	for _, s := range answer.Servers {
		if s.ID == id && s.Status == "DELETED" {
			return s.model(true), nil
		}
	}
	return Server{Fate: Unknown}, nil
}

func (o OpenStack) post(ctx context.Context, call *boot.Call, path string, body, into any) error {
	cinder, err := o.Session.ClientAs(ctx, openstack.Cinder, call.Token, call.ProjectID)
	if err != nil {
		return err
	}
	return request(ctx, cinder, http.MethodPost, path, body, into)
}

func (o OpenStack) ask(ctx context.Context, service openstack.Service, method, path string, into any) error {
	client, err := o.Session.Client(ctx, service)
	if err != nil {
		return err
	}
	if service == openstack.Cinder {
		client.Microversion = sinceAttachments
	}
	return request(ctx, client, method, path, nil, into)
}

func request(ctx context.Context, client *gophercloud.ServiceClient, method, path string, body, into any) error {
	_, err := client.Request(ctx, method, client.ServiceURL(path), &gophercloud.RequestOpts{ //nolint:bodyclose // closed once decoded
		JSONBody: body, JSONResponse: into, OkCodes: []int{http.StatusOK, http.StatusAccepted},
	})
	return err
}

func unlessGone(err error) error {
	if openstack.Status(err) == http.StatusNotFound {
		return nil
	}
	return err
}
