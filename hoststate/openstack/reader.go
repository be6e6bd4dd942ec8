package openstack

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/wait"
)

// unknownFacts are what compute nodes tell Nova's scheduler but not its API.
var unknownFacts = []hoststate.Fact{
	hoststate.FactSupportedInstances, hoststate.FactIOOps, hoststate.FactFailedBuilds,
	hoststate.FactMetrics, hoststate.FactImageProperties, hoststate.FactStats,
	hoststate.FactTopology, hoststate.FactCells,
}

// Exposes reports whether OpenStack's APIs give a fact about hosts. [Options.Cells] gives the rest.
func Exposes(fact hoststate.Fact) bool { return !slices.Contains(unknownFacts, fact) }

// reader reads the compute side of a cloud. Its parts remember what they last
// saw, so that a refresh asks only for what may have changed.
type reader struct {
	api            *openstack.Session
	providers      providers
	nodes          nodes
	migrations     migrations
	pendingChecker pendingChecker
}

func newReader(a *openstack.Session, options Options) *reader {
	return &reader{
		api:            a,
		providers:      providers{api: a, concurrency: options.Concurrency},
		nodes:          nodes{api: a, logger: options.Logger},
		migrations:     migrations{api: a},
		pendingChecker: pendingChecker{api: a, concurrency: options.Concurrency, logger: options.Logger},
	}
}

func (r *reader) read(ctx context.Context, pending func() []hoststate.Pending) (*hoststate.Cloud, error) {
	cloud := &hoststate.Cloud{Live: true, ObservedAt: time.Now(), Unknown: unknownFacts}
	listing, err := listProviders(ctx, r.api.Placement("resource_providers"))
	if err != nil {
		return nil, err
	}
	err = together(ctx,
		func(ctx context.Context) error { return r.providers.refresh(ctx, listing) },
		func(ctx context.Context) error { return r.nodes.refresh(ctx, listing) },
	)
	if err != nil {
		return nil, err
	}
	// Nova records a migration or a group's member before it allocates for it,
	// so these, read second, cover every allocation that was just seen.
	err = together(ctx,
		func(ctx context.Context) error { return r.migrations.refresh(ctx, r.providers.consumers()) },
		func(ctx context.Context) (err error) {
			cloud.Groups, err = readGroups(ctx, r.api)
			return err
		},
		func(ctx context.Context) (err error) {
			cloud.Aggregates, err = readAggregates(ctx, r.api)
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	cloud.Hosts = r.hosts()
	cloud.Gone = r.pendingChecker.gone(ctx, pending(), cloud.Hosts)
	return cloud, nil
}

// together runs the steps at once, and ends them all if one fails.
func together(ctx context.Context, steps ...func(context.Context) error) error {
	return wait.Each(ctx, len(steps), steps, func(ctx context.Context, step func(context.Context) error) error {
		return step(ctx)
	})
}
