package filters

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
)

// groupAffinity keeps the hosts of the group's other members, if there are any.
func groupAffinity(_ context.Context, req *hoststate.Request) (Check, error) {
	if req.Group == nil || req.Group.Policy != hoststate.Affinity {
		return nil, nil
	}
	return affinityCheck{req}, nil
}

type affinityCheck struct{ req *hoststate.Request }

func (c affinityCheck) Passes(h *hoststate.Host) bool {
	return len(c.req.GroupHosts) == 0 || c.req.GroupHosts[h.Index] > 0
}

func (c affinityCheck) Narrow(_ *hoststate.Snapshot, set *hoststate.Set) {
	if len(c.req.GroupHosts) > 0 {
		set.KeepOnly(slices.Collect(maps.Keys(c.req.GroupHosts)))
	}
}

func (c affinityCheck) Reason(*hoststate.Host) string {
	return fmt.Sprintf("has no member of the affinity group, which is on %d other host(s)", len(c.req.GroupHosts))
}

// groupAntiAffinity keeps hosts that have fewer members than the group allows.
func groupAntiAffinity(_ context.Context, req *hoststate.Request) (Check, error) {
	if req.Group == nil || req.Group.Policy != hoststate.AntiAffinity {
		return nil, nil
	}
	return antiAffinityCheck{req, max(req.Group.MaxServersPerHost, 1)}, nil
}

type antiAffinityCheck struct {
	req   *hoststate.Request
	limit int
}

// Passes lets an instance stay where it is, as a resize may.
func (c antiAffinityCheck) Passes(h *hoststate.Host) bool {
	return c.req.GroupHosts[h.Index] < c.limit || c.req.Move && h.HasInstance(c.req.InstanceID)
}

func (c antiAffinityCheck) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	for index := range c.req.GroupHosts {
		if !c.Passes(s.At(index)) {
			set.Remove(index)
		}
	}
}

func (c antiAffinityCheck) Reason(h *hoststate.Host) string {
	return fmt.Sprintf("has %d member(s) of the anti-affinity group, which allows %d a host",
		c.req.GroupHosts[h.Index], c.limit)
}
