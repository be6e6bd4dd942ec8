package selection

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/allocation"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/openstack/segments"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
)

// lookUpInstances asks Nova's databases about the instances, and so learns whether anyone still waits for the answer.
func (s *search) lookUpInstances(ctx context.Context) (novadb.Instance, error) {
	ids := s.request.InstanceIDs
	if len(ids) == 0 {
		return novadb.Instance{}, nil
	}
	instances, err := s.Nova.Instances(ctx, ids)
	if err != nil {
		return novadb.Instance{}, unavailable("the server could not be looked up", err)
	}
	if time.Since(s.call.NotBefore) <= s.call.CallerTimeout {
		return instances[ids[0]], nil
	}
	for _, id := range ids {
		if p, err := s.progressOf(ctx, id, requestid.RequestID(ctx), instances[id]); err != nil || p.awaited() {
			return instances[ids[0]], unavailable("the server's actions could not be looked up", err)
		}
	}
	return novadb.Instance{}, ErrAbandoned
}

// prepare completes the request with all that stays the same from one attempt to the next.
func (s *search) prepare(ctx context.Context, instance novadb.Instance) (err error) {
	spec, req := s.call.Spec, &s.request
	if err := s.awaitFreshState(ctx); err != nil {
		return err
	}
	req.Move = spec.Rebuild || spec.Cell != "" || instance.Host != "" && !instance.Building
	if spec.Rebuild {
		req.Hints = nil // They chose the host that it stays on.
		return nil
	}
	req.CinderPlaces, req.GlobalRequestID = instance.NewVolumes && !req.Final.Forced, s.call.GlobalRequestID
	for _, v := range instance.ToCreate {
		req.NewVolumes = append(req.NewVolumes,
			hoststate.VolumeRequest{SizeGB: v.SizeGB, TypeName: v.Type, ImageID: v.ImageID, SnapshotID: v.SnapshotID})
	}
	for _, id := range instance.VolumeIDs[:min(len(instance.VolumeIDs), scheduler.MaxVolumes)] {
		req.Volumes = append(req.Volumes, hoststate.VolumeRequest{ID: id})
	}
	asked := allocation.Spec{
		Request: &spec.Request, Groups: spec.Groups, SameSubtree: spec.SameSubtree,
		RootRequired: spec.RootRequired, RootForbidden: spec.RootForbidden,
		MemberOf: spec.Destination.MemberOf, ForbiddenAggregates: spec.Destination.ForbiddenAggregates,
	}
	if s.chain.HasFilter(scheduler.RoutedNetworks) {
		reaching, err := s.Segments(ctx, spec.Networks)
		if refusal, is := errors.AsType[*segments.Refusal](err); is {
			return scheduler.Errorf(scheduler.NoValidHost, "%v", refusal)
		} else if err != nil {
			return unavailable("the networks' segments could not be looked up", err)
		}
		asked.MemberOf = slices.Concat(asked.MemberOf, reaching)
	}
	if req.Final.Allocation, err = allocation.New(asked, s.chain.Allocation); err != nil {
		return scheduler.Errorf(scheduler.NoValidHost, "%v", err)
	}
	return s.refreshGroupHosts(ctx)
}

// refreshGroupHosts reads again the hosts on which Nova has seen a member of the group, and the host state has none.
func (s *search) refreshGroupHosts(ctx context.Context) error {
	spec := s.call.Spec
	if spec.ServerGroup == nil {
		return nil
	}
	var stale []string
	err := s.Scheduler.View(func(cloud *hoststate.Snapshot) {
		for _, name := range spec.GroupHosts {
			if h := cloud.Host(name); h != nil && !slices.ContainsFunc(spec.ServerGroup.Members, h.HasInstance) {
				stale = append(stale, name)
			}
		}
	})
	if err != nil || stale == nil {
		return err
	}
	return unavailable("the hosts of the server group could not be read", s.Source.RefreshHosts(ctx, stale...))
}

// resolveHosts turns the services and nodes that the call names into hosts of the present state.
func (s *search) resolveHosts() error {
	spec, req := s.call.Spec, &s.request
	to := &spec.Destination
	confined := to.Host != "" || to.Node != "" || req.Final.Forced
	if req.Hosts, req.IgnoreHosts = nil, slices.Clone(s.failed); confined {
		req.Hosts = []string{}
	} else if len(spec.IgnoreHosts)+len(s.downCells) == 0 {
		return nil
	}
	return s.Scheduler.View(func(cloud *hoststate.Snapshot) {
		for h := range cloud.Hosts() {
			service, node := h.ServiceHost(), h.HypervisorHostname
			switch {
			case containsHost(spec.IgnoreHosts, service), slices.Contains(s.downCells, h.Cell):
				req.IgnoreHosts = append(req.IgnoreHosts, h.Name)
			case !confined,
				to.Host != "" && !strings.EqualFold(to.Host, service),
				to.Node != "" && !strings.EqualFold(to.Node, node),
				len(spec.ForceHosts) > 0 && !containsHost(spec.ForceHosts, service),
				len(spec.ForceNodes) > 0 && !slices.Contains(spec.ForceNodes, node):
			default:
				req.Hosts = append(req.Hosts, h.Name)
			}
		}
	})
}

// containsHost ignores case, as Nova does with hosts.
func containsHost(list []string, host string) bool {
	return slices.ContainsFunc(list, func(name string) bool { return strings.EqualFold(name, host) })
}
