package rollout

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// chooser decides where servers and volumes go, and changes nothing. Work and
// plans share it; a plan's scheduler is a sandbox.
type chooser struct {
	scheduler *scheduler.Scheduler
	// closed hosts are never chosen, and waiting ones only for a reason.
	closed, waiting []string
	// volumesFollow says that volumes can and will be moved as well.
	volumesFollow bool
}

// request asks for a move within the server's present zone, since no cloud
// tells whether it was pinned there. hosts may be nil.
func (c chooser) request(server *Server, hosts ...string) (*scheduler.Request, error) {
	req := &scheduler.Request{
		Request: server.Request, InstanceIDs: []string{server.ID}, Hosts: hosts,
		IgnoreHosts: append([]string{server.Host}, c.closed...), Replace: true, DryRun: true,
		Delegated: server.Unseen,
	}
	req.Move = true
	if c.volumesFollow {
		req.Locality = hoststate.BestEffort
	}
	for i := range server.Volumes[:min(len(server.Volumes), scheduler.MaxVolumes)] {
		req.Volumes = append(req.Volumes, hoststate.VolumeRequest{ID: server.Volumes[i].ID, Existing: &server.Volumes[i]})
	}
	return req, c.scheduler.View(func(s *hoststate.Snapshot) {
		if h := s.Host(server.Host); h != nil && len(h.Zones) == 1 {
			req.AvailabilityZone = h.Zones[0]
		}
		if group := s.GroupOf(server.ID); group != nil {
			req.Hints = hoststate.Hints{}
			maps.Copy(req.Hints, server.Request.Hints)
			req.Hints[hoststate.HintGroup] = []string{group.ID}
		}
	})
}

// asRefusal marks the scheduler's errors that trying again will not mend.
func asRefusal(err error) error {
	if code := scheduler.CodeOf(err); code == scheduler.NoValidHost || code == scheduler.BadRequest {
		return Refusal(err.Error())
	}
	return err
}

// choice is a server's move to the best host, and what bears on choosing it.
type choice struct {
	Move
	// awayGB is how much of the server's data the move leaves on other hosts.
	awayGB float64
	pin    bool
}

// best returns the chain's choice, or a Refusal if there is none. hosts may be nil.
func (c chooser) best(ctx context.Context, server *Server, hosts, ignore []string) (best choice, _ error) {
	if server.Stuck != "" {
		return best, Refusal(server.Stuck)
	}
	req, err := c.request(server, hosts...)
	if err != nil {
		return best, err
	}
	req.IgnoreHosts = append(req.IgnoreHosts, ignore...)
	plan, err := c.scheduler.Schedule(ctx, req)
	if err != nil {
		return best, asRefusal(err)
	}
	best.Move = Move{Server: server.ID, From: server.Host, To: plan.Placements[0].Host, CopyGB: server.copyGB()}
	for _, left := range plan.Delegated {
		best.LeftToNova = append(best.LeftToNova, left.Name)
	}
	err = c.scheduler.View(func(s *hoststate.Snapshot) {
		_, best.awayGB = awayFrom(s, server, best.To)
		best.Homes, best.pin = homesOf(s, server), plan.Pin
	})
	return best, err
}

// maxNamedHosts is how many hosts Nova may refuse for a server before the choice is left to it.
const maxNamedHosts = 3

// evacuation takes a server to a host that is not waiting for its turn, unless only such a
// host takes it, or has more of its data. tried lists the hosts that Nova has refused for it.
func (c chooser) evacuation(ctx context.Context, server *Server, tried []string) (Move, error) {
	best, err := c.best(ctx, server, nil, tried)
	if refused(err) && tried != nil {
		return Move{}, Refusef("Nova refused %s, and then: %v", strings.Join(tried, ", "), err)
	}
	if err == nil && slices.Contains(c.waiting, best.To) {
		other, err := c.best(ctx, server, nil, slices.Concat(tried, c.waiting))
		if err != nil && !refused(err) {
			return Move{}, err
		} else if err == nil && other.awayGB <= best.awayGB {
			best = other
		}
	}
	best.Unpinned = !best.pin && len(tried) >= maxNamedHosts
	return best.Move, err
}

// moveBack takes a server to one of some hosts. It is nil if none has more of
// the server's data than its present host.
func (c chooser) moveBack(ctx context.Context, server *Server, hosts []string) (*Move, error) {
	var closer []string
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		_, present := awayFrom(s, server, server.Host)
		closer = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool {
			_, gb := awayFrom(s, server, host)
			return gb >= present
		})
	}); err != nil || len(closer) == 0 {
		return nil, err
	}
	best, err := c.best(ctx, server, closer, nil)
	return &best.Move, err
}

// volumeMoves takes volumes together to the first of some hosts that has room.
func (c chooser) volumeMoves(
	ctx context.Context, serverID string, volumes []hoststate.Volume, hosts ...string,
) (moves []Move, _ error) {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return slices.Contains(c.closed, host) })
	pools, err := c.scheduler.PlaceVolumes(ctx, volumes, hosts)
	for i, pool := range pools {
		v := &volumes[i]
		moves = append(moves, Move{Server: serverID, Volume: v.ID, From: v.Host, To: pool, CopyGB: v.SizeGB, volume: v})
	}
	return moves, asRefusal(err)
}

// evacuateVolume takes a volume off a machine: to its server's host, else to one that
// is not waiting for its turn, else to any.
func (c chooser) evacuateVolume(ctx context.Context, volume hoststate.Volume, serverHost string) (Move, error) {
	hosts := []string{serverHost}
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		for h := range s.Hosts() {
			if h.Enabled && len(h.Pools) > 0 && !slices.Contains(c.waiting, h.Name) {
				hosts = append(hosts, h.Name)
			}
		}
	}); err != nil {
		return Move{}, err
	}
	moves, err := c.volumeMoves(ctx, volume.AttachedTo[0], []hoststate.Volume{volume}, append(hosts, c.waiting...)...)
	if err != nil {
		return Move{}, err
	}
	return moves[0], nil
}
