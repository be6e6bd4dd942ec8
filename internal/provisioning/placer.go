// Package provisioning places Cinder's volumes, and follows each until its pool's own figures can count it.
package provisioning

import (
	"context"
	"errors"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
)

// refreshTimeout is short because Berth reads the pools from the very scheduler that is waiting for its answer.
const refreshTimeout = 1500 * time.Millisecond

// Server is a server that has a host.
type Server struct{ ProjectID, Host string }

// Servers tells where a server is now. It wraps [hoststate.ErrNotFound] for one that is on no host.
type Servers interface {
	Locate(ctx context.Context, id string) (Server, error)
}

// Placer is safe for concurrent use.
type Placer struct {
	Scheduler *scheduler.Scheduler
	Servers   Servers
	// Refresh, unless nil, has the host state read again.
	Refresh func(context.Context) error
	// Observe is told of each call to Place.
	Observe func(scheduler.Outcome)
}

// Place chooses a pool and holds the room. Its errors are the scheduler's.
func (p Placer) Place(ctx context.Context, req *scheduler.PoolRequest) (decision *scheduler.Decision, err error) {
	began := time.Now()
	server, err := p.serverOf(ctx, req)
	if err == nil {
		decision, err = p.Scheduler.PlaceVolume(ctx, req, server)
	}
	// Cinder hears of a deleted volume before Berth does.
	if err != nil && len(req.Offered) > 0 && isNoRoom(err) && p.refreshed(ctx) {
		decision, err = p.Scheduler.PlaceVolume(ctx, req, server)
	}
	outcome := scheduler.Outcome{
		RequestID: requestid.RequestID(ctx), At: began, Took: time.Since(began),
		Request: loggedRequest(req, server.ID), VolumeOperation: string(req.Operation), Decision: decision,
	}
	if errors.As(err, &outcome.Err) {
		outcome.Decision = outcome.Err.Decision
	}
	p.Observe(outcome)
	return decision, err
}

func isNoRoom(err error) bool {
	refusal, is := errors.AsType[*scheduler.Error](err)
	return is && refusal.Decision != nil
}

func (p Placer) refreshed(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	return p.Refresh != nil && p.Refresh(ctx) == nil
}

// serverOf finds the server that a volume is for. If a boot's cannot be looked up, its claim tells the host.
func (p Placer) serverOf(ctx context.Context, req *scheduler.PoolRequest) (scheduler.ServerAt, error) {
	if req.LocalTo != "" {
		return p.hintedServer(ctx, req)
	}
	id, err := p.Scheduler.ServerOf(req)
	at := scheduler.ServerAt{ID: id}
	if id != "" {
		server, _ := p.Servers.Locate(ctx, id)
		at.Host = server.Host
	}
	return at, err
}

func (p Placer) hintedServer(ctx context.Context, req *scheduler.PoolRequest) (scheduler.ServerAt, error) {
	server, err := p.Servers.Locate(ctx, req.LocalTo)
	foreign := server.ProjectID != "" && server.ProjectID != req.ProjectID && !req.Admin
	switch {
	case errors.Is(err, hoststate.ErrNotFound) || foreign:
		return scheduler.ServerAt{}, scheduler.Errorf(scheduler.NoValidHost,
			"local_to_instance: the volume's project has no server %s that is on a host", req.LocalTo)
	case err != nil:
		return scheduler.ServerAt{}, scheduler.Failure(scheduler.Unavailable,
			"server "+req.LocalTo+" could not be looked up", err)
	}
	return scheduler.ServerAt{ID: req.LocalTo, Host: server.Host}, nil
}

// loggedRequest is the request for the log of decisions, where it is found by the volume's id or the server's.
func loggedRequest(req *scheduler.PoolRequest, serverID string) *scheduler.Request {
	asked := &scheduler.Request{InstanceIDs: []string{req.VolumeID}, DryRun: req.Shadow, Request: hoststate.Request{
		ProjectID: req.ProjectID, AvailabilityZone: req.Zone,
		Volumes: []hoststate.VolumeRequest{{ID: req.VolumeID, SizeGB: req.SizeGB}},
	}}
	if serverID != "" {
		asked.InstanceIDs = append(asked.InstanceIDs, serverID)
	}
	if req.LocalTo != "" {
		asked.Hints = hoststate.Hints{"local_to_instance": {req.LocalTo}}
	}
	if req.Shadow && len(req.Offered) > 0 {
		asked.Labels = map[string]string{"cinder_choice": req.Offered[0]}
	}
	return asked
}
