package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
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
	maxThinFill   float64
}

// request asks for a move within the server's present zone, since no cloud
// tells whether it was pinned there. hosts may be nil.
func (c chooser) request(server *Server, hosts ...string) (*scheduler.Request, error) {
	req := &scheduler.Request{
		Request: server.Request, InstanceIDs: []string{server.ID}, Hosts: hosts,
		IgnoreHosts: append([]string{server.Host}, c.closed...), Replace: true, DryRun: true,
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
			req.Hints = hoststate.Hints{hoststate.HintGroup: {group.ID}}
		}
	})
}

// best returns the chain's choice, or a Refusal if there is none.
func (c chooser) best(ctx context.Context, req *scheduler.Request) (string, error) {
	decision, err := c.scheduler.Schedule(ctx, req)
	if code := scheduler.CodeOf(err); code == scheduler.NoValidHost || code == scheduler.BadRequest {
		return "", Refusal(err.Error())
	}
	if err != nil {
		return "", err
	}
	return decision.Placements[0].Host, nil
}

func (c chooser) move(server *Server, to string) (move Move, awayGB float64, _ error) {
	err := c.scheduler.View(func(s *hoststate.Snapshot) {
		move = Move{Server: server.ID, From: server.Host, To: to, CopyGB: server.copyGB(), Homes: homesOf(s, server)}
		_, awayGB = awayFrom(s, server, to)
	})
	return move, awayGB, err
}

// evacuation takes a server to a host that is not waiting for its turn, unless
// only such a host takes it, or has more of its data.
func (c chooser) evacuation(ctx context.Context, server *Server) (Move, error) {
	if server.Stuck != "" {
		return Move{}, Refusal(server.Stuck)
	}
	req, err := c.request(server)
	if err != nil {
		return Move{}, err
	}
	host, err := c.best(ctx, req)
	if err != nil {
		return Move{}, err
	}
	move, awayGB, err := c.move(server, host)
	if err != nil || !slices.Contains(c.waiting, host) {
		return move, err
	}
	notWaiting := *req
	notWaiting.IgnoreHosts = slices.Concat(req.IgnoreHosts, c.waiting)
	if host, err = c.best(ctx, &notWaiting); refused(err) {
		return move, nil
	} else if err != nil {
		return Move{}, err
	}
	other, otherGB, err := c.move(server, host)
	if otherGB <= awayGB {
		return other, err
	}
	return move, err
}

// moveBack takes a server to one of some hosts. It is nil if none has more of
// the server's data than its present host.
func (c chooser) moveBack(ctx context.Context, server *Server, hosts []string) (*Move, error) {
	var closer []string
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		_, present := awayFrom(s, server, server.Host)
		closer = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { _, gb := awayFrom(s, server, host); return gb >= present })
	}); err != nil || len(closer) == 0 {
		return nil, err
	}
	move, err := c.moveAmong(ctx, server, closer...)
	return &move, err
}

func (c chooser) moveAmong(ctx context.Context, server *Server, hosts ...string) (Move, error) {
	if server.Stuck != "" {
		return Move{}, Refusal(server.Stuck)
	}
	req, err := c.request(server, hosts...)
	if err != nil {
		return Move{}, err
	}
	host, err := c.best(ctx, req)
	if err != nil {
		return Move{}, err
	}
	move, _, err := c.move(server, host)
	return move, err
}

// volumeMoves takes volumes together to the first of some hosts that has room.
func (c chooser) volumeMoves(ctx context.Context, serverID string, volumes []hoststate.Volume, hosts ...string) (moves []Move, _ error) {
	asked := make([]hoststate.VolumeRequest, len(volumes))
	for i := range volumes {
		asked[i] = hoststate.VolumeRequest{ID: volumes[i].ID, Existing: &volumes[i], Locality: hoststate.BestEffort}
		if name := volumes[i].Type; name != "" {
			var err error
			if asked[i].Type, err = c.scheduler.Catalog().VolumeType(ctx, name); err != nil {
				return nil, err
			}
		}
	}
	var why string
	err := c.scheduler.View(func(s *hoststate.Snapshot) {
		needs := make([]*packing.Need, len(asked))
		for i := range asked {
			needs[i] = packing.NewNeed(s, &hoststate.Request{}, &asked[i], c.maxThinFill)
		}
		for _, name := range hosts {
			h := s.Host(name)
			if h == nil || !h.Up || slices.Contains(c.closed, name) {
				continue
			}
			for i, pool := range packing.Assign(h, needs) {
				moves = append(moves, Move{Server: serverID, Volume: volumes[i].ID, From: volumes[i].Host, To: pool.Name, CopyGB: volumes[i].SizeGB})
			}
			if moves != nil {
				return
			}
			why = cmp.Or(why, fmt.Sprintf("%s %s", name, packing.WhyNot(h, needs)))
		}
	})
	if err == nil && moves == nil {
		err = Refusef("no pool takes volume %s: %s", volumes[0].ID, cmp.Or(why, "no other host is in service"))
	}
	return moves, err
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
