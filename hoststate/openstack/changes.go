package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// ServersChangedSince lists the servers of all projects that Nova has updated since a time, by its own
// clock and in whole seconds. A deleted one has the status DELETED. An attach or a detach updates no server.
func (s *Source) ServersChangedSince(ctx context.Context, since time.Time) ([]Server, error) {
	query := s.api.Nova("servers", "detail").With("all_tenants", "True").With("changes-since", wholeSeconds(since))
	found, err := openstack.ListServers[server](ctx, s.withHints(ctx, query), 0)
	return convert(found, server.model), err
}

// VolumesChangedSince is the same for Cinder, which updates a volume at each attach, detach and migration,
// and lists no deleted one. It wraps [errors.ErrUnsupported] if Cinder is so old that it would ignore the time.
func (s *Source) VolumesChangedSince(ctx context.Context, since time.Time) ([]hoststate.Volume, error) {
	const version = openstack.CinderVolumeClusters
	query := s.api.Cinder("volumes", "detail").At(version).With("all_tenants", "True")
	found, err := openstack.List[volume](ctx, query.With("updated_at", "gte:"+wholeSeconds(since)), "volumes")
	if openstack.Status(err) == http.StatusNotAcceptable {
		return nil, fmt.Errorf("listing changed volumes needs microversion %s: %w", version, errors.ErrUnsupported)
	}
	return convert(found, volume.model), openstack.IgnoreNoService(err)
}

func wholeSeconds(t time.Time) string { return t.UTC().Format(time.RFC3339) }
