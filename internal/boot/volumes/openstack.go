package volumes

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/attachments"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"

	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
)

// tagKey is the volume metadata that holds a record's key.
const tagKey = "berth_claim"

// OpenStack is the [Cloud] behind a session.
type OpenStack struct{ Session *openstack.Session }

func (o OpenStack) cinder(path ...string) openstack.Call {
	return o.Session.Cinder(path...).At(openstack.CinderAttachments)
}

// Create returns a [*boot.Fault] if Cinder refuses the caller.
func (o OpenStack) Create(ctx context.Context, call *boot.Call, spec Spec) (string, error) {
	onPool, err := json.Marshal([]string{"=", "$backend_id", spec.Pool})
	if err != nil {
		return "", err
	}
	var created struct{ ID string }
	err = o.Session.Cinder().As(call.Token, call.ProjectID).Use(ctx, func(cinder *gophercloud.ServiceClient) error {
		return volumes.Create(ctx, cinder, volumes.CreateOpts{
			Name: spec.Name, Size: spec.SizeGB, Metadata: map[string]string{tagKey: spec.Claim},
			ImageID: spec.ImageID, VolumeType: spec.Type, AvailabilityZone: spec.Zone,
		}, volumes.SchedulerHintOpts{Query: string(onPool)}).ExtractInto(&created)
	})
	if err == nil && created.ID == "" {
		err = errors.New("the answer to a create names no volume")
	}
	return created.ID, callerFault(err)
}

// callerFault relays Cinder's message, with the status that Nova has for such a cause.
func callerFault(err error) error {
	refused, message := openstack.Refused(err)
	status, final := map[int]int{
		http.StatusBadRequest: http.StatusBadRequest, http.StatusNotFound: http.StatusBadRequest,
		http.StatusForbidden: http.StatusForbidden, http.StatusRequestEntityTooLarge: http.StatusForbidden,
	}[refused]
	if final {
		return &boot.Fault{Status: status, Message: "A new volume was refused: " + message, Cause: err}
	}
	return err
}

// SetBootable marks a blank volume as one to boot from.
func (o OpenStack) SetBootable(ctx context.Context, call *boot.Call, id string) error {
	return o.Session.Cinder().As(call.Token, call.ProjectID).Use(ctx, func(cinder *gophercloud.ServiceClient) error {
		return volumes.SetBootable(ctx, cinder, url.PathEscape(id), volumes.BootableOpts{Bootable: true}).ExtractErr()
	})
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
	found, err := openstack.Get[volume](ctx, o.cinder("volumes", id), "volume")
	return found.model(), err
}

// Tagged checks the answer, because Cinder silently drops a filter that it does not allow.
func (o OpenStack) Tagged(ctx context.Context, projectID, claim string) (tagged []Volume, err error) {
	tag, err := json.Marshal(map[string]string{tagKey: claim})
	if err != nil {
		return nil, err
	}
	query := o.cinder("volumes", "detail").With("all_tenants", "1").With("project_id", projectID)
	found, err := openstack.Get[[]volume](ctx, query.With("metadata", string(tag)), "volumes")
	for _, v := range found {
		if v.ProjectID == projectID && v.Metadata[tagKey] == claim {
			tagged = append(tagged, v.model())
		}
	}
	return tagged, err
}

// Delete never forces.
func (o OpenStack) Delete(ctx context.Context, id string) error {
	return openstack.IgnoreMissing(o.cinder().Use(ctx, func(cinder *gophercloud.ServiceClient) error {
		return volumes.Delete(ctx, cinder, url.PathEscape(id), nil).ExtractErr()
	}))
}

// Attachments includes reservations, which a volume's own list leaves out.
func (o OpenStack) Attachments(ctx context.Context, volumeID string) (found []Attachment, err error) {
	all, err := o.Session.VolumeAttachments(ctx, volumeID)
	for _, a := range all {
		found = append(found, Attachment{ID: a.ID, ServerID: a.Instance, Reserved: a.Status == "reserved"})
	}
	return found, err
}

// DeleteAttachment sends no service token, so Cinder still guards one that a server uses.
func (o OpenStack) DeleteAttachment(ctx context.Context, id string) error {
	return openstack.IgnoreMissing(o.cinder().Use(ctx, func(cinder *gophercloud.ServiceClient) error {
		return attachments.Delete(ctx, cinder, url.PathEscape(id)).ExtractErr()
	}))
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
		model.Outcome = Launched
	case deleted, s.Status == "ERROR" && s.Host == "" && s.TaskState == "":
		model.Outcome = Failed
	}
	return model
}

// Server looks among the deleted servers if it is not among the others.
func (o OpenStack) Server(ctx context.Context, id string) (Server, error) {
	found, err := openstack.Get[server](ctx, o.Session.Nova("servers", id), "server")
	if !openstack.Missing(err) {
		return found.model(false), err
	}
	query := o.Session.Nova("servers", "detail").With("all_tenants", "1").With("deleted", "true").With("uuid", id)
	deleted, err := openstack.Get[[]server](ctx, query, "servers")
	if err != nil {
		return Server{}, err
	}
	for _, s := range deleted {
		if s.ID == id && s.Status == "DELETED" {
			return s.model(true), nil
		}
	}
	return Server{Outcome: Unknown}, nil
}
