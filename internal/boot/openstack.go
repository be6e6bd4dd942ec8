package boot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// Via marks a request that Berth sent on, so that one which comes back is known.
const Via = "1.1 berth-boot-api"

// OpenStack is the [Cloud] behind a session.
type OpenStack struct {
	Session *openstack.Session
}

// Create sends the caller's token, and Berth's beside it if the create is vouched for.
func (o OpenStack) Create(ctx context.Context, call *Call, create Create) (*Answer, error) {
	if !create.Vouched {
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
	address, err := o.Session.NovaURL(ctx)
	if err != nil {
		return nil, err
	}
	if call.ProjectInPath {
		address = address.JoinPath(url.PathEscape(call.ProjectID))
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address.JoinPath("servers").String(), bytes.NewReader(create.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, call.Header)
	create.Version.Stamp(req.Header)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Via", Via)
	req.Header.Set("X-Auth-Token", call.Token)
	if serviceToken != "" {
		req.Header.Set("X-Service-Token", serviceToken)
	}
	answer, err := read(o.Session.Transport(openstack.Nova), req)
	if err != nil && connected.Load() {
		return nil, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	return answer, err
}

func read(transport http.RoundTripper, req *http.Request) (*Answer, error) {
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	return &Answer{Status: resp.StatusCode, Header: resp.Header, Body: body}, nil
}

// Delete acts as the caller.
func (o OpenStack) Delete(ctx context.Context, call *Call, serverID string) error {
	nova, err := o.Session.ClientAs(ctx, openstack.Nova, call.Token, call.ProjectID)
	if err != nil {
		return err
	}
	_, err = nova.Delete(ctx, nova.ServiceURL("servers", url.PathEscape(serverID)), nil) //nolint:bodyclose // closed by gophercloud
	return err
}

// Siblings needs the service account, since only an admin sees a server's reservation.
func (o OpenStack) Siblings(ctx context.Context, call *Call, created Created) ([]string, error) {
	nova, err := o.Session.Client(ctx, openstack.Nova)
	if err != nil {
		return nil, err
	}
	var first struct {
		Server struct {
			ReservationID string `json:"OS-EXT-SRV-ATTR:reservation_id"`
		}
	}
	if first.Server.ReservationID = created.ReservationID; created.ID != "" {
		if err := get(ctx, nova, "servers/"+url.PathEscape(created.ID), &first); err != nil {
			return nil, err
		}
	}
	if first.Server.ReservationID == "" {
		return nil, errors.New("the answer names no reservation")
	}
	query := url.Values{"reservation_id": {first.Server.ReservationID}, "all_tenants": {"1"}, "project_id": {call.ProjectID}}
	var ids []string
	for {
		var page struct {
			Servers []struct{ ID string }
			Links   []struct{} `json:"servers_links"`
		}
		if err := get(ctx, nova, "servers?"+query.Encode(), &page); err != nil {
			return nil, err
		}
		for _, server := range page.Servers {
			ids = append(ids, server.ID)
			query.Set("marker", server.ID)
		}
		if len(page.Links) == 0 || len(page.Servers) == 0 {
			return ids, nil
		}
	}
}

// Headroom reads the caller's limits. A limit of 0 is left for Nova to judge: with
// unified limits it also stands for one that is not registered, and so not enforced.
func (o OpenStack) Headroom(ctx context.Context, call *Call, flavor *hoststate.Flavor) (int, error) {
	var body struct {
		Limits struct{ Absolute map[string]int64 }
	}
	if err := o.getAs(ctx, call, "limits", &body); err != nil {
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
		if limit := body.Limits.Absolute[quota.limit]; limit > 0 && quota.each > 0 {
			room = min(room, (limit-body.Limits.Absolute[quota.used])/quota.each)
		}
	}
	return int(max(room, 0)), nil
}

// CheckFlavor acts as the caller.
func (o OpenStack) CheckFlavor(ctx context.Context, call *Call) error {
	err := o.getAs(ctx, call, "flavors/"+url.PathEscape(call.Request.FlavorID), &struct{}{})
	if openstack.Status(err) == http.StatusNotFound {
		return hoststate.ErrNotFound
	}
	return err
}

// Port needs the service account, since only an admin sees a resource request.
func (o OpenStack) Port(ctx context.Context, id string) (Port, error) {
	neutron, err := o.Session.Client(ctx, openstack.Neutron)
	if err != nil {
		return Port{}, err
	}
	var body struct {
		Port struct {
			Request *struct {
				Resources object
				Required  []string
				Groups    []struct{ Required []string } `json:"request_groups"`
			} `json:"resource_request"`
			VNICType      string `json:"binding:vnic_type"`
			DeviceProfile string `json:"device_profile"`
			IPAllocation  string `json:"ip_allocation"`
		}
	}
	err = get(ctx, neutron, "ports/"+url.PathEscape(id), &body)
	shown := body.Port
	port := Port{
		BindsToHost: shown.VNICType != "" && shown.VNICType != "normal" || shown.DeviceProfile != "" || shown.IPAllocation == "deferred",
	}
	if request := shown.Request; request != nil {
		port.WantsResources, port.RequiredTraits = len(request.Resources)+len(request.Groups) > 0, request.Required
		for _, group := range request.Groups {
			port.RequiredTraits = append(port.RequiredTraits, group.Required...)
		}
	}
	return port, err
}

func (o OpenStack) getAs(ctx context.Context, call *Call, path string, into any) error {
	nova, err := o.Session.ClientAs(ctx, openstack.Nova, call.Token, call.ProjectID)
	if err != nil {
		return err
	}
	return get(ctx, nova, path, into)
}

func get(ctx context.Context, client *gophercloud.ServiceClient, path string, into any) error {
	_, err := client.Get(ctx, client.ServiceURL(path), into, nil) //nolint:bodyclose // closed once decoded
	return err
}
