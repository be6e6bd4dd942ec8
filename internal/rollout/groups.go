package rollout

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

func groupOf(s *hoststate.Snapshot, server *Server) *hoststate.Group {
	if group := s.Group(server.Request.Hints.First(hoststate.HintGroup)); group != nil {
		return group
	}
	return s.GroupOf(server.ID)
}

// affinityGroup is the members of a hard affinity group that are yet to move.
type affinityGroup struct {
	id      string
	members []Server
	// target is where the others have gone, if any has.
	target string
}

// members returns a server's hard affinity group, if it has one, with those of some servers
// that are in it. One that is moving counts on its target already, and is left out.
func (c chooser) members(server *Server, among []Server) (group *affinityGroup, _ error) {
	err := c.scheduler.View(func(s *hoststate.Snapshot) {
		own := groupOf(s, server)
		if own == nil || own.Policy != hoststate.Affinity {
			return
		}
		group = &affinityGroup{id: own.ID, members: slices.DeleteFunc(slices.Clone(among), func(other Server) bool {
			return other.Request.Hints.First(hoststate.HintGroup) != own.ID && !slices.Contains(own.Members, other.ID) ||
				slices.Contains(c.moving, other.ID)
		})}
	})
	return group, err
}

// groupToMove returns the group that a server leaves with, or nil if it goes alone. Forcing one member forces all.
func (c chooser) groupToMove(
	ctx context.Context, server *Server, forced bool, leaving []Server, earlier []Move,
) (*affinityGroup, error) {
	group, err := c.members(server, leaving)
	if group == nil {
		return nil, err
	}
	forced = forced || slices.ContainsFunc(group.members, func(s Server) bool { return c.spec.forServer(s.ID) == Force })
	present, err := c.cloud.Servers(ctx, server.Host)
	if err == nil {
		group, err = c.members(server, present)
	}
	if group == nil || err != nil {
		return nil, err
	}
	for _, move := range earlier {
		if move.Group == group.id && move.Error == "" {
			group.target = move.To
		}
	}
	if group.target == "" && (!forced || len(group.members) < 2) {
		return nil, nil
	}
	for _, member := range group.members {
		if !slices.ContainsFunc(leaving, func(s Server) bool { return s.ID == member.ID }) {
			return nil, Refusef("%s, of its affinity group, stays", member.Ref)
		}
	}
	return group, nil
}

// withGroup takes a server to a host that has room for the rest of its group too.
func (c chooser) withGroup(ctx context.Context, server *Server, group *affinityGroup) (candidate, error) {
	t := terms{relaxed: true, group: group.id}
	if group.target != "" {
		t.hosts = []string{group.target}
	}
	for i := range group.members {
		member := &group.members[i]
		if member.Stuck != "" {
			return candidate{}, Refusef("%s, of its affinity group, cannot move: %s", member.Ref, member.Stuck)
		} else if member.Cold != "" {
			return candidate{}, Refusef("%s, of its affinity group, is %s, and Nova can force only a live migration",
				member.Ref, member.Cold)
		}
		hosts, err := c.allowed(ctx, member, t)
		if err != nil {
			return candidate{}, err
		}
		t.hosts = hosts
	}
	whole, err := c.bestIdle(ctx, merged(server, group.members), t)
	if err != nil {
		return candidate{}, err
	}
	t.hosts = []string{whole.To}
	return c.best(ctx, server, t)
}

// allowed lists the hosts that would take a server alone, wherever its data is.
func (c chooser) allowed(ctx context.Context, server *Server, t terms) (hosts []string, _ error) {
	req, err := c.request(server, t)
	if err != nil {
		return nil, err
	}
	req.Verdicts = true
	plan, err := c.scheduler.Schedule(ctx, req)
	if err != nil {
		return nil, asRefusal(err)
	}
	for _, verdict := range plan.Hosts {
		if verdict.Passed || verdict.RejectedBy == scheduler.StageLocality {
			hosts = append(hosts, verdict.Name)
		}
	}
	return hosts, nil
}

// merged is one server as large as all of a group's members.
func merged(server *Server, members []Server) *Server {
	whole := &Server{Ref: server.Ref, Host: server.Host}
	whole.Request = hoststate.Request{ProjectID: server.Request.ProjectID, Image: server.Request.Image}
	whole.Request.Hints = hoststate.Hints{}
	if group, hinted := server.Request.Hints[hoststate.HintGroup]; hinted {
		whole.Request.Hints[hoststate.HintGroup] = group
	}
	sums := map[string]int64{}
	for i := range members {
		for class, amount := range scheduler.Resources(&members[i].Request) {
			sums[class] += amount
		}
		for _, v := range members[i].Volumes {
			if !slices.ContainsFunc(whole.Volumes, func(other hoststate.Volume) bool { return other.ID == v.ID }) {
				whole.Volumes = append(whole.Volumes, v)
			}
		}
	}
	specs := map[string]string{}
	maps.Copy(specs, server.Request.Flavor.ExtraSpecs)
	for class, amount := range sums {
		specs["resources:"+class] = strconv.FormatInt(amount, 10)
	}
	whole.Request.Flavor = hoststate.Flavor{ExtraSpecs: specs}
	return whole
}

// moveGroupBack takes a member to the host that its whole group returns to.
func (c chooser) moveGroupBack(ctx context.Context, server *Server, away *Move) (*Move, error) {
	if server.Host == away.Homes[0] {
		return nil, nil
	}
	present, err := c.cloud.Servers(ctx, server.Host)
	if err != nil {
		return nil, err
	}
	group, err := c.members(server, present)
	if group == nil {
		return nil, err
	}

	group.target = away.Homes[0]
	best, err := c.withGroup(ctx, server, group)
	return &best.Move, err
}
