package boot

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// Cloud is what a boot needs of OpenStack. [OpenStack] is the real one.
type Cloud interface {
	// Create returns Nova's answer, whatever its status.
	Create(ctx context.Context, call *Call, create Create) (*Answer, error)
	Delete(ctx context.Context, call *Call, serverID string) error
	// ListReservation lists the ids of all the servers that one call created.
	ListReservation(ctx context.Context, call *Call, created Created) ([]string, error)
	// RemainingQuota is how many more servers of the flavor the caller's quota allows.
	RemainingQuota(ctx context.Context, call *Call, flavor *hoststate.Flavor) (int, error)
	// CheckFlavor wraps hoststate.ErrNotFound if the caller cannot see the flavor.
	CheckFlavor(ctx context.Context, call *Call) error
	Port(ctx context.Context, id string) (Port, error)
}

// Port is what a Neutron port asks of a host.
type Port struct {
	WantsResources bool
	// RequiredTraits are those of its resource request.
	RequiredTraits []string
	// BindsToHost says that the port needs a device or a network segment.
	BindsToHost bool
}

// Answer is Nova's answer to a create.
type Answer openstack.Answer

// Created is what an accepted create tells: the first server, or the reservation.
type Created struct {
	ID            string
	AdminPass     string
	ReservationID string
	// Count is how many servers were asked for, or 0 if that is not known.
	Count int
}

func (a *Answer) accepted() bool { return a.Status/100 == 2 }

// fromGateway says that something in front of Nova gave up waiting for it.
func (a *Answer) fromGateway() bool {
	return a.Status == http.StatusBadGateway || a.Status == http.StatusGatewayTimeout
}

func (a *Answer) overQuota() bool {
	return a.Status == http.StatusForbidden && strings.Contains(strings.ToLower(a.message()), "quota")
}

func (a *Answer) created() Created {
	var body struct {
		Server        Created `json:"server"`
		ReservationID string  `json:"reservation_id"`
	}
	_ = json.Unmarshal(a.Body, &body) // Any other shape has neither.
	body.Server.ReservationID = body.ReservationID
	return body.Server
}

func (a *Answer) message() string { return openstack.FaultMessage(a.Body) }
