package boot

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// OpenStack is the [Cloud] behind a session.
type OpenStack struct {
	Session *openstack.Session
}

// Create sends the caller's token, and Berth's beside it if the create asks for that.
func (o OpenStack) Create(ctx context.Context, call *Call, create Create) (*Answer, error) {
	if !create.ServiceToken {
		return o.post(ctx, call, create, "")
	}
	token, err := o.Session.Token(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := o.post(ctx, call, create, token)
	if err != nil || answer.Status != http.StatusUnauthorized {
		return answer, err
	}
	// Nova does not say which of the two tokens it refused.
	if token, err = o.Session.RenewToken(ctx, token); err != nil {
		return nil, err
	}
	return o.post(ctx, call, create, token)
}

func (o OpenStack) post(ctx context.Context, call *Call, create Create, serviceToken string) (*Answer, error) {
	path := []string{"servers"}
	if call.ProjectInPath {
		path = []string{call.ProjectID, "servers"}
	}
	answer, err := o.Session.Relay(ctx, openstack.Relayed{
		Method: http.MethodPost, Path: path, Header: create.Version.Header(call.Header, call.Token, serviceToken),
		Body: create.Body,
	})
	return (*Answer)(answer), err
}

// Delete acts as the caller.
func (o OpenStack) Delete(ctx context.Context, call *Call, serverID string) error {
	return o.Session.Nova().As(call.Token, call.ProjectID).Use(ctx, func(nova *gophercloud.ServiceClient) error {
		return servers.Delete(ctx, nova, url.PathEscape(serverID)).ExtractErr()
	})
}

type reservedServer struct {
	ID, Name      string
	ReservationID string `json:"OS-EXT-SRV-ATTR:reservation_id"`
}

func (s reservedServer) Check() error   { return openstack.Need(s.ID) }
func (s reservedServer) Marker() string { return s.ID }

// ListReservation needs the service account, since only an admin sees a server's reservation.
func (o OpenStack) ListReservation(ctx context.Context, call *Call, created Created) (ids []string, err error) {
	first := reservedServer{ReservationID: created.ReservationID}
	if created.ID != "" {
		if first, err = openstack.Get[reservedServer](ctx, o.Session.Nova("servers", created.ID), "server"); err != nil {
			return nil, err
		}
	}
	if first.ReservationID == "" {
		return nil, errors.New("the answer names no reservation")
	}
	query := o.Session.Nova("servers").With("all_tenants", "1").With("project_id", call.ProjectID).
		With("reservation_id", first.ReservationID)
	found, err := openstack.ListServers[reservedServer](ctx, query, created.Count)
	// In the order of their names, NAME-1 and up, so that the nth server gets the nth placement.
	slices.SortStableFunc(found, func(a, b reservedServer) int {
		return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name))
	})
	for _, server := range found {
		ids = append(ids, server.ID)
	}
	return ids, err
}

// RemainingQuota reads the caller's limits. A limit of 0 is left for Nova to judge: with
// unified limits it also stands for one that is not registered, and so not enforced.
func (o OpenStack) RemainingQuota(ctx context.Context, call *Call, flavor *hoststate.Flavor) (int, error) {
	query := o.Session.Nova("limits").As(call.Token, call.ProjectID)
	limits, err := openstack.Get[struct{ Absolute map[string]int64 }](ctx, query, "limits")
	if err != nil {
		return 0, err
	}
	room := int64(math.MaxInt32)
	for _, quota := range []struct {
		limit, used string
		each        int64
	}{
		{"maxTotalInstances", "totalInstancesUsed", 1},
		{"maxTotalCores", "totalCoresUsed", flavor.VCPUs},
		{"maxTotalRAMSize", "totalRAMUsed", flavor.MemoryMB},
	} {
		if limit := limits.Absolute[quota.limit]; limit > 0 && quota.each > 0 {
			room = min(room, (limit-limits.Absolute[quota.used])/quota.each)
		}
	}
	return int(max(room, 0)), nil
}

// CheckFlavor acts as the caller.
func (o OpenStack) CheckFlavor(ctx context.Context, call *Call) error {
	query := o.Session.Nova("flavors", call.Request.FlavorID).As(call.Token, call.ProjectID)
	err := query.Do(ctx, http.MethodGet, nil, nil)
	if openstack.Missing(err) {
		return hoststate.ErrNotFound
	}
	return err
}

// Port needs the service account, since only an admin sees a resource request.
func (o OpenStack) Port(ctx context.Context, id string) (Port, error) {
	type shownPort struct {
		Request *struct {
			Resources object
			Required  []string
			Groups    []struct{ Required []string } `json:"request_groups"`
		} `json:"resource_request"`
		VNICType      string `json:"binding:vnic_type"`
		DeviceProfile string `json:"device_profile"`
		IPAllocation  string `json:"ip_allocation"`
	}
	shown, err := openstack.Get[shownPort](ctx, o.Session.Call(openstack.Neutron, "ports", id), "port")
	port := Port{
		BindsToHost: shown.VNICType != "" && shown.VNICType != "normal" || shown.DeviceProfile != "" ||
			shown.IPAllocation == "deferred",
	}
	if request := shown.Request; request != nil {
		port.WantsResources, port.RequiredTraits = len(request.Resources)+len(request.Groups) > 0, request.Required
		for _, group := range request.Groups {
			port.RequiredTraits = append(port.RequiredTraits, group.Required...)
		}
	}
	return port, err
}
