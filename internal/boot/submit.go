package boot

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
)

// submit sends a call, and then hands its claims to Nova's servers or frees them.
func (l *Live) submit(ctx context.Context, call *Call, o *createCall) (*Answer, error) {
	o.request = o.request.withVolumes(o.volumes().IDs())
	answer, err := l.send(ctx, call, o)

	ctx, cancel := l.detach(ctx)
	defer cancel()
	switch {
	case errors.Is(err, openstack.ErrNoAnswer), err == nil && answer.fromGateway():
		// The servers may exist, so the claims stay until they expire.
	case err == nil && answer.accepted():
		l.handOver(ctx, call, o.placements, answer)
		o.volumes().HandOver(ctx, answer.created().ID)
	default:
		l.abandon(ctx, o)
	}
	return answer, err
}

// send makes the call, and hides from the caller that it was upgraded and pinned.
func (l *Live) send(ctx context.Context, call *Call, o *createCall) (*Answer, error) {
	create, err := o.encode()
	if err != nil {
		return nil, err
	}
	if l.novaCreates && len(o.placements) == 1 && l.placesVolumes(o.placements[0]) {
		// The caller's id may be that of other boots too, and Cinder knows a boot by nothing else.
		own := scheduler.OwnRequestID(o.placements[0].InstanceID)
		l.log(ctx).InfoContext(ctx, "a server has a global request id of its own", "global_request_id", own)
		ctx = requestid.WithRequestID(ctx, own)
	}
	answer, err := l.Cloud.Create(ctx, call, create)
	if errors.Is(err, openstack.ErrNoAnswer) {
		return nil, &Fault{
			Status: http.StatusGatewayTimeout, Message: "Nova did not answer. The server may have been created.",
			Cause: err,
		}
	}
	if err != nil {
		return nil, unavailable("Nova cannot be reached. No server was created.", err)
	}
	if create.Version != o.request.Version && answer.Header.Get(openstack.VersionHeader) != "" {
		o.request.Version.SetHeaders(answer.Header)
	}
	if create.ServiceToken && refusesPin(answer, o.host) {
		return nil, unavailable("Nova does not accept the host that Berth chose. The operator's log has the cause.",
			errors.New(answer.message()))
	}
	return answer, nil
}

// refusesPin recognises the refusals that are no fault of the caller's: Nova
// lacks Berth's policy lines, or does not know the host.
func refusesPin(answer *Answer, host string) bool {
	message := answer.message()
	switch answer.Status {
	case http.StatusForbidden:
		return strings.Contains(message, "create:requested_destination") ||
			strings.Contains(message, "create:forced_host")
	case http.StatusBadRequest:
		return strings.HasPrefix(message, "Compute host "+host+" ")
	}
	return false
}

// handOver gives the claims the ids of Nova's servers. A claim that keeps its
// provisional id is only counted twice until it expires, so the boot stands.
func (l *Live) handOver(ctx context.Context, call *Call, placements []scheduler.Placement, answer *Answer) {
	created := answer.created()
	ids := []string{created.ID}
	if len(placements) > 1 || created.ID == "" {
		var err error
		created.Count = len(placements)
		if ids, err = l.Cloud.ListReservation(ctx, call, created); err != nil {
			l.log(ctx).WarnContext(ctx, "the servers of a boot could not be listed, so its claims will expire",
				"error", err)
			return
		}
	}
	l.reportIDs(ctx, ids, placements)
	if err := l.Scheduler.HandOver(ctx, instanceIDs(placements), ids); err != nil {
		l.log(ctx).WarnContext(ctx, "the claims of a boot could not be given its servers' ids, so they will expire",
			"error", err)
	}
}

// reportIDs calls [Live.Named].
func (l *Live) reportIDs(ctx context.Context, ids []string, placements []scheduler.Placement) {
	if l.Named == nil {
		return
	}
	servers := make(map[string]string, len(ids))
	for i, id := range ids {
		if servers[id] = ""; i < len(placements) {
			servers[id] = placements[i].InstanceID
		}
	}
	delete(servers, "") // Nova answered with a reservation's id.
	l.Named(requestid.RequestID(ctx), servers)
}

func (l *Live) release(ctx context.Context, placements []scheduler.Placement) {
	ctx, cancel := l.detach(ctx)
	defer cancel()
	for _, placement := range placements {
		l.releaseID(ctx, placement.InstanceID)
	}
}

func (l *Live) releaseID(ctx context.Context, id string) {
	if err := l.Scheduler.Release(ctx, id); err != nil && scheduler.CodeOf(err) != scheduler.NotFound {
		l.log(ctx).WarnContext(ctx, "a claim could not be freed, so it will expire", "claim", id, "error", err)
	}
}
