package openstack

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/texts"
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

// apiReader reads the hosts from Nova's API and Placement. Its parts remember what they
// last saw, so that a refresh asks only for what may have changed.
type apiReader struct {
	api            *openstack.Session
	providers      providers
	nodes          nodes
	migrations     migrations
	pendingChecker pendingChecker
}

func newAPIReader(a *openstack.Session, options Options) *apiReader {
	return &apiReader{
		api:            a,
		providers:      providers{api: a, concurrency: options.Concurrency},
		nodes:          nodes{api: a, logger: options.Logger},
		migrations:     migrations{api: a},
		pendingChecker: pendingChecker{api: a, concurrency: options.Concurrency, logger: options.Logger},
	}
}

func (r *apiReader) read(ctx context.Context, pending func() []hoststate.Pending) (*hoststate.Cloud, error) {
	cloud := &hoststate.Cloud{Live: true, ObservedAt: time.Now(), Unknown: unknownFacts}
	listing, err := listProviders(ctx, r.api.Placement("resource_providers"))
	if err != nil {
		return nil, err
	}
	err = concurrently(ctx,
		func(ctx context.Context) error { return r.providers.refresh(ctx, listing) },
		func(ctx context.Context) error { return r.nodes.refresh(ctx, listing) },
	)
	if err != nil {
		return nil, err
	}
	// Nova records a migration or a group's member before it allocates for it,
	// so these, read second, cover every allocation that was just seen.
	err = concurrently(ctx,
		func(ctx context.Context) error {
			return r.migrations.refresh(ctx, consumersOf(slices.Collect(maps.Values(r.providers.byID))))
		},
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

// hosts joins each service with its hypervisor and its tree of providers.
func (r *apiReader) hosts() []hoststate.Host {
	trees := r.providers.trees()
	hosts := make([]hoststate.Host, 0, len(r.nodes.services))
	for _, service := range r.nodes.services {
		node := r.nodes.byHost[service.Host]
		if node == nil || r.providers.byID[node.ID] == nil {
			continue
		}
		host := hoststate.Host{
			Name: service.Host, HypervisorHostname: node.Hostname, ProviderID: node.ID, Up: service.up(),
			HostIP: node.HostIP, HypervisorType: node.Type, HypervisorVersion: node.Version, CPUInfo: node.CPUInfo,
		}
		host.Instances = texts.Set(convert(consumersOf(trees[node.ID]), r.migrations.instanceOf))
		addResources(&host, trees[node.ID], r.providers.sharedWith[node.ID])
		host.Enabled = service.Status == "enabled" && !host.HasTrait(hoststate.TraitDisabled)
		hosts = append(hosts, host)
	}
	slices.SortStableFunc(hosts, func(a, b hoststate.Host) int { return strings.Compare(a.Name, b.Name) })
	// A host that was moved between cells can have a service in each.
	return slices.CompactFunc(hosts, func(a, b hoststate.Host) bool { return a.Name == b.Name })
}

// concurrently runs the steps at once, and ends them all if one fails.
func concurrently(ctx context.Context, steps ...func(context.Context) error) error {
	return wait.Each(ctx, len(steps), steps, func(ctx context.Context, step func(context.Context) error) error {
		return step(ctx)
	})
}
