package explain

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/scheduler"
)

const statusError = "ERROR"

// Nova is the [Servers] of a live cloud.
type Nova struct {
	Session *openstack.Session
	Source  *openstacksource.Source
	Catalog hoststate.Catalog
}

// Named is [Servers.Named].
func (n Nova) Named(ctx context.Context, name string) ([]string, error) {
	return named(ctx, n.Session, name, nil)
}

// named quotes the name, which Nova takes for a regular expression and may match in any case.
func named(
	ctx context.Context, session *openstack.Session, name string, filters map[string]string,
) (ids []string, _ error) {
	query := session.Nova("servers").With("all_tenants", "True").With("name", "^"+regexp.QuoteMeta(name)+"$")
	for key, value := range filters {
		query = query.With(key, value)
	}
	found, err := openstack.Get[[]struct{ ID, Name string }](ctx, query, "servers")
	for _, server := range found {
		if server.Name == name {
			ids = append(ids, server.ID)
		}
	}
	return ids, err
}

// Server also puts together the request that Nova would schedule for it.
func (n Nova) Server(ctx context.Context, id string) (*Server, error) {
	s, err := n.Source.Server(ctx, id)
	if err != nil {
		return nil, err
	}
	more, err := openstack.Get[struct {
		Fault  struct{ Message string }
		Groups []string `json:"server_groups"`
	}](ctx, n.Session.Nova("servers", id), "server")
	if err != nil {
		return nil, err
	}
	request, err := n.requestOf(ctx, s)
	if err != nil {
		return nil, err
	}
	if s.PinnedZone != nil {
		request.AvailabilityZone = *s.PinnedZone
	} else if s.Host == "" {
		request.AvailabilityZone = s.AvailabilityZone // With no host it is the one that was asked for.
	}
	if len(more.Groups) > 0 {
		request.Hints[hoststate.HintGroup] = more.Groups[:1]
	}
	return &Server{
		ID: s.ID, Name: s.Name, Status: s.Status, Host: s.Host, Fault: more.Fault.Message,
		FailedAction: n.failedAction(ctx, id), request: request,
	}, nil
}

func (n Nova) requestOf(ctx context.Context, s *openstacksource.Server) (*scheduler.Request, error) {
	request := &scheduler.Request{InstanceIDs: []string{s.ID}, Request: hoststate.Request{
		Flavor: s.Flavor, ProjectID: s.ProjectID, BootFromVolume: s.ImageID == "", Move: s.Host != "",
		Hints: hoststate.Hints{},
	}}
	request.Move = request.Move || s.Status == "SHELVED_OFFLOADED"
	maps.Copy(request.Hints, s.Hints)
	delete(request.Hints, scheduler.HintClaim)
	if s.Hints == nil {
		request.Delegated = []scheduler.Delegation{{
			Name: "scheduler hints", Why: "Nova shows them only from microversion 2.100, so they were not judged",
		}}
	}
	for _, id := range s.VolumeIDs {
		request.Volumes = append(request.Volumes, hoststate.VolumeRequest{ID: id})
		// The scheduler reports a volume that cannot be looked up.
		if volume, err := n.Catalog.Volume(ctx, id); err == nil && request.Image.Properties == nil {
			request.Image.Properties = volume.ImageProperties
		}
	}
	if s.ImageID == "" {
		return request, nil
	}
	image, err := n.Catalog.Image(ctx, s.ImageID)
	if errors.Is(err, hoststate.ErrNotFound) {
		image, err = &hoststate.Image{ID: s.ImageID}, nil
		request.Delegated = append(request.Delegated,
			scheduler.Delegation{Name: "image properties", Why: "the image is gone"})
	}
	if err != nil {
		return nil, err
	}
	request.Image = *image
	return request, nil
}

// failedAction finds a move that Nova refused, which leaves the server as it was and with no fault.
func (n Nova) failedAction(ctx context.Context, id string) string {
	query := n.Session.Nova("servers", id, "os-instance-actions").With("limit", "1")
	newest, _ := openstack.Get[[]struct{ Action, Message string }](ctx, query, "instanceActions") // It is only an extra.
	if len(newest) == 0 || newest[0].Message == "" {
		return ""
	}
	return newest[0].Action
}

// Offline is the [Servers] of an inventory, where a server is a claim.
type Offline struct{ Ledger *boot.Ledger }

// Named is [Servers.Named].
func (o Offline) Named(ctx context.Context, name string) (ids []string, _ error) {
	found, err := o.Ledger.Servers(ctx, "", "", scheduler.MaxClaimsPage, func(s boot.Server) bool {
		return s.Name == name
	})
	for _, server := range found {
		ids = append(ids, server.ID)
	}
	return ids, err
}

// Server is [Servers.Server].
func (o Offline) Server(ctx context.Context, id string) (*Server, error) {
	s, err := o.Ledger.Server(ctx, id, "")
	if fault, is := errors.AsType[*boot.Fault](err); is && fault.Status == http.StatusNotFound {
		return nil, hoststate.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return &Server{ID: s.ID, Name: s.Name, Status: "ACTIVE", Host: s.Host}, nil
}
