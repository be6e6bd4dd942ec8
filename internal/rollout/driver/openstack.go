package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/services"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
)

// OpenStack is the [rollout.Cloud] of Nova and Cinder, as the service account.
type OpenStack struct {
	Session *openstack.Session
	Source  *openstacksource.Source
	// Forget drops a volume that has moved from the scheduler's cache.
	Forget func(volumeID string)
	// Poll is the pause between looks at something that moves.
	Poll time.Duration
}

var (
	_ rollout.ServerMover = OpenStack{}
	_ rollout.VolumeMover = OpenStack{}
)

const disabledReason = "berth: host rollout"

type computeService struct {
	ID        string `json:"id"`
	Host      string `json:"host"`
	Status    string `json:"status"`
	State     string `json:"state"`
	UpdatedAt string `json:"updated_at"`
}

// service is empty for a host that Nova does not know.
func (d OpenStack) service(ctx context.Context, host string) (computeService, error) {
	query := d.Session.Nova("os-services").With("binary", "nova-compute").With("host", host)
	found, err := openstack.Get[[]computeService](ctx, query, "services")
	if at := slices.IndexFunc(found, func(s computeService) bool { return s.Host == host && s.ID != "" }); at >= 0 {
		return found[at], err
	}
	return computeService{}, err
}

// SetEnabled leaves a service that is so already, and its reason, alone.
func (d OpenStack) SetEnabled(ctx context.Context, host string, enabled bool) error {
	want := services.UpdateOpts{Status: services.ServiceEnabled}
	if !enabled {
		want = services.UpdateOpts{Status: services.ServiceDisabled, DisabledReason: disabledReason}
	}
	service, err := d.service(ctx, host)
	if err != nil || service.Status == string(want.Status) {
		return err
	}
	if service.ID == "" {
		return fmt.Errorf("there is no nova-compute service on %s", host)
	}
	return refusal(d.Session.Nova().Use(ctx, func(nova *gophercloud.ServiceClient) error {
		return services.Update(ctx, nova, url.PathEscape(service.ID), want).Err
	}))
}

// Heartbeat is the time of the service's last heartbeat.
func (d OpenStack) Heartbeat(ctx context.Context, host string) (string, error) {
	service, err := d.service(ctx, host)
	return service.UpdatedAt, err
}

// Redundancy is empty: Cinder does not tell where replicas are.
func (OpenStack) Redundancy(context.Context, []string) (rollout.Redundancy, error) {
	return rollout.Redundancy{}, nil
}

// Volumes lists those of all projects.
func (d OpenStack) Volumes(ctx context.Context) ([]hoststate.Volume, error) {
	volumes, err := d.Source.Volumes(ctx)
	if slices.ContainsFunc(volumes, func(v hoststate.Volume) bool { return v.HostHidden }) {
		return nil, rollout.Refusal("Cinder does not show Berth's account where volumes are; it needs the admin role")
	}
	return volumes, err
}

// Servers leaves out those that have no host.
func (d OpenStack) Servers(ctx context.Context, host string) ([]rollout.Server, error) {
	found, err := d.Source.Servers(ctx, host)
	if err != nil {
		return nil, err
	}
	volume := d.Source.Volume
	if host == "" {
		if volume, err = d.volumeIndex(ctx); err != nil {
			return nil, err
		}
	}
	var servers []rollout.Server
	for i := range found {
		if found[i].Host == "" {
			continue
		}
		server, err := d.describe(ctx, &found[i], volume)
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	slices.SortFunc(servers, byID)
	return servers, nil
}

type volumeLookup func(ctx context.Context, id string) (*hoststate.Volume, error)

func (d OpenStack) volumeIndex(ctx context.Context) (volumeLookup, error) {
	volumes, err := d.Volumes(ctx)
	index := make(map[string]*hoststate.Volume, len(volumes))
	for i := range volumes {
		index[volumes[i].ID] = &volumes[i]
	}
	return func(_ context.Context, id string) (*hoststate.Volume, error) {
		if index[id] == nil {
			return nil, hoststate.ErrNotFound
		}
		return index[id], nil
	}, err
}

// Server reads a server and its volumes afresh.
func (d OpenStack) Server(ctx context.Context, id string) (rollout.Server, error) {
	found, err := d.Source.Server(ctx, id)
	if err != nil {
		return rollout.Server{}, err
	}
	return d.describe(ctx, found, d.Source.Volume)
}

func (d OpenStack) describe(ctx context.Context, s *openstacksource.Server, lookUp volumeLookup) (rollout.Server, error) {
	server := rollout.Server{ID: s.ID, Host: s.Host, Request: hoststate.Request{
		Flavor: s.Flavor, ProjectID: s.ProjectID, BootFromVolume: s.ImageID == "", Hints: s.Hints,
	}}
	if s.Hints == nil {
		server.Unseen = []scheduler.Delegation{{
			Name: "scheduler hints", Why: "Nova shows them only from microversion 2.100",
		}}
	}
	if busy(s) {
		server.Busy = "Nova is working on it (" + cmp.Or(s.TaskState, s.Status) + ")"
	} else if migration(s, nil) == nil {
		server.Stuck = "Nova does not migrate a server that is " + s.Status
	}
	for _, id := range s.VolumeIDs {
		volume, err := lookUp(ctx, id)
		if errors.Is(err, hoststate.ErrNotFound) {
			continue
		} else if err != nil {
			return server, err
		}
		server.Volumes = append(server.Volumes, *volume)
		if s.ImageID == "" && server.Request.Image.Properties == nil {
			server.Request.Image.Properties = volume.ImageProperties
		}
	}
	if s.ImageID != "" {
		image, err := d.Source.Image(ctx, s.ImageID)
		if err == nil {
			server.Request.Image = *image
		} else if !errors.Is(err, hoststate.ErrNotFound) {
			return server, err
		}
	}
	return server, nil
}

func busy(s *openstacksource.Server) bool { return s.TaskState != "" || s.Status == "BUILD" }
