package provisioning

import (
	"context"
	"fmt"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// Allocations is the [Servers] of a live cloud. One read of Placement tells both owner and
// host, also of a server that has moved since the last refresh.
type Allocations struct {
	Placement interface {
		Get(ctx context.Context, id string) (placement.Consumer, error)
	}
	Scheduler *scheduler.Scheduler
}

// Locate gives the target of a server that is moving.
func (a Allocations) Locate(ctx context.Context, id string) (server Server, _ error) {
	if !texts.IsUUID(id) {
		return server, onNoHost(id)
	}
	consumer, err := a.Placement.Get(ctx, id)
	if err != nil {
		return server, err
	}
	server.ProjectID = consumer.ProjectID
	err = a.Scheduler.View(func(s *hoststate.Snapshot) {
		for h := range s.Hosts() {
			// An evacuated server keeps its allocation on the host that is down.
			if consumer.Resources[h.ProviderID] != nil && (server.Host == "" || h.Up) {
				server.Host = h.Name
			}
		}
	})
	if err == nil && server.Host == "" {
		err = onNoHost(id)
	}
	return server, err
}

func onNoHost(id string) error {
	return fmt.Errorf("a host of server %s: %w", id, hoststate.ErrNotFound)
}

// Claims is the [Servers] of an inventory, where a server that the file lists is any project's.
type Claims struct{ Scheduler *scheduler.Scheduler }

// Locate is [Servers.Locate].
func (c Claims) Locate(ctx context.Context, id string) (server Server, _ error) {
	claim, err := c.Scheduler.Claim(ctx, id)
	if err == nil && !claim.VolumeMove {
		return Server{ProjectID: claim.ProjectID, Host: claim.Host}, nil
	} else if err != nil && scheduler.CodeOf(err) != scheduler.NotFound {
		return server, err
	}
	err = c.Scheduler.View(func(s *hoststate.Snapshot) {
		for _, index := range s.ReportedOn(id) {
			server.Host = s.At(index).Name
		}
	})
	if err == nil && server.Host == "" {
		err = onNoHost(id)
	}
	return server, err
}
