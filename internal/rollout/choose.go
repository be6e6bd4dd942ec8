package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// chooser decides where servers and volumes go, and changes nothing. Work and
// plans share it; a plan's scheduler is a sandbox, and its cloud a simulation.
type chooser struct {
	scheduler *scheduler.Scheduler
	cloud     Reader
	spec      *Spec
	// closed hosts are never chosen. Those that wait for their turn are chosen only if no other will do.
	closed  []string
	waiting hostSets
	// moving lists the servers whose move is under way.
	moving []string
	// migrating has the moves of volumes that are under way.
	migrating []Move
	// migrates and stops say what the cloud can do with volumes and servers.
	migrates, stops bool
}

func (e *Engine) chooser(all rollouts, spec *Spec) chooser {
	c := chooser{
		scheduler: e.Scheduler, cloud: e.Cloud, spec: spec,
		closed: all.closedHosts(), waiting: all.waitingHosts(),
	}
	for _, move := range all.pendingMoves() {
		if move.Volume == "" {
			c.moving = append(c.moving, move.Server)
		} else {
			c.migrating = append(c.migrating, move)
		}
	}
	_, c.migrates = e.Cloud.(VolumeMover)
	_, c.stops = e.Cloud.(Stopper)
	return c
}

// choose returns a chooser for the state as it is now.
func (w *worker) choose(ctx context.Context) (c chooser, _ error) {
	err := w.update(ctx, func() { c = w.chooser(w.all, &w.it.of.Spec) })
	return c, err
}

// terms narrow or loosen the choice of a server's next host.
type terms struct {
	// hosts, unless nil, are the only candidates.
	hosts, ignore []string
	// notWaiting also rules out the hosts that wait for their turn.
	notWaiting bool
	// relaxed and group are as in [Move].
	relaxed bool
	group   string
}

// request asks for a move within the server's present zone, since no cloud tells whether it was pinned there.
func (c chooser) request(server *Server, t terms) (*scheduler.Request, error) {
	req := server.MoveRequest()
	req.Hosts, req.IgnoreHosts = t.hosts, slices.Concat([]string{server.Host}, c.closed, t.ignore)
	if t.notWaiting {
		req.IgnoreSets = c.waiting
	}
	if t.relaxed {
		req.Locality = hoststate.BestEffort
		for i := range req.Volumes {
			req.Volumes[i].Locality = ""
		}
	}
	return req, c.scheduler.View(func(s *hoststate.Snapshot) {
		if h := s.Host(server.Host); h != nil && len(h.Zones) == 1 {
			req.AvailabilityZone = h.Zones[0]
		}
		if group := groupOf(s, server); group != nil {
			req.Hints = hoststate.Hints{}
			maps.Copy(req.Hints, server.Request.Hints)
			if req.Hints[hoststate.HintGroup] = []string{group.ID}; group.ID == t.group {
				delete(req.Hints, hoststate.HintGroup)
			}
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

// candidate is a server's move to the best host, and what bears on choosing it.
type candidate struct {
	Move
	// awayGB is how much of the server's data the move leaves on other hosts.
	awayGB float64
	pin    bool
}

// best returns the chain's choice, or a Refusal if there is none.
func (c chooser) best(ctx context.Context, server *Server, t terms) (best candidate, _ error) {
	if server.Stuck != "" {
		return best, Refusal(server.Stuck)
	}
	req, err := c.request(server, t)
	if err != nil {
		return best, err
	}
	plan, err := c.scheduler.Schedule(ctx, req)
	if err != nil {
		return best, asRefusal(err)
	}
	best.Move = Move{
		Server: server.ID, Name: server.Name, Project: server.Project, From: server.Host, To: plan.Placements[0].Host,
		CopyGB: server.CopyGB(), Relaxed: t.relaxed, Group: t.group, request: &server.Request,
	}
	for _, left := range plan.Delegated {
		best.LeftToNova = append(best.LeftToNova, left.Name)
	}
	err = c.scheduler.View(func(s *hoststate.Snapshot) {
		_, best.awayGB = awayFrom(s, server, best.To)
		best.Homes, best.pin = homesOf(s, server), plan.Pin
	})
	return best, err
}

// bestIdle is best, but takes a host that waits for its turn only if no other will do, or it has more of the data.
func (c chooser) bestIdle(ctx context.Context, server *Server, t terms) (candidate, error) {
	narrower := t
	narrower.notWaiting = true
	idle, idleErr := c.best(ctx, server, narrower)
	if len(c.waiting) == 0 || !refused(idleErr) && !slices.ContainsFunc(idle.Homes, c.waiting.has) {
		return idle, idleErr
	}
	best, err := c.best(ctx, server, t)
	if err != nil || refused(idleErr) || best.awayGB < idle.awayGB {
		return best, err
	}
	return idle, idleErr
}

// maxNamedHosts is how many hosts Nova may refuse for a server before the choice is left to it.
const maxNamedHosts = 3

// evacuate chooses the move that takes a server off a machine, or says why there is none.
// on has the servers that are to leave, and earlier the machine's moves so far.
func (c chooser) evacuate(ctx context.Context, server *Server, on contents, earlier []Move) (Move, *setback, error) {
	var t terms
	var homes []string
	for i := range on.volumes {
		v := &on.volumes[i]
		if slices.ContainsFunc(server.Volumes, func(own hoststate.Volume) bool { return own.ID == v.ID }) {
			// Its volume follows it, so it is only briefly away from that.
			t.relaxed = t.relaxed || c.spec.forVolume(v.ID, v.AttachedTo) == Migrate
			homes = append(homes, cmp.Or(v.On, server.Host))
		}
	}
	for _, move := range earlier {
		if move.Server == server.ID && move.Volume == "" && move.Error != "" {
			t.ignore = append(t.ignore, move.To)
		}
	}
	forced := c.spec.forServer(server.ID) == Force
	best, err := c.evacuation(ctx, server, t, forced, on.servers, earlier)
	if !refused(err) {
		best.Unpinned = !best.pin && len(t.ignore) >= maxNamedHosts
		best.Homes = texts.Set(append(best.Homes, homes...))
		return best.Move, nil, err
	}
	failed := &setback{why: err.Error()}
	if t.ignore != nil {
		failed.why = fmt.Sprintf("Nova refused %s, and then: %v", strings.Join(t.ignore, ", "), err)
	}
	if !forced {
		with, err := c.evacuation(ctx, server, t, true, on.servers, earlier)
		if failed.forceHelps = err == nil; failed.forceHelps && with.Group != "" {
			failed.why = "it is in the affinity group " + with.Group + ", whose members cannot leave one by one"
		} else if failed.forceHelps {
			failed.why = "it is strict-local, and no other host has its data"
		}
	}
	return Move{}, failed, nil
}

func (c chooser) evacuation(
	ctx context.Context, server *Server, t terms, forced bool, leaving []Server, earlier []Move,
) (candidate, error) {
	t.relaxed = t.relaxed || forced
	group, err := c.groupToMove(ctx, server, forced, leaving, earlier)
	if err != nil {
		return candidate{}, err
	} else if group != nil {
		return c.withGroup(ctx, server, group)
	}
	return c.bestIdle(ctx, server, t)
}

// volumeMoves takes volumes together to the first of some hosts that has room, and last to those with the peers' data.
func (c chooser) volumeMoves(
	ctx context.Context, serverID string, volumes []Volume, peers peers, hosts ...string,
) (moves []Move, _ error) {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return slices.Contains(c.closed, host) })
	slices.SortStableFunc(hosts, func(a, b string) int { return peers.rank(a) - peers.rank(b) })
	var plain []hoststate.Volume
	for i := range volumes {
		plain = append(plain, volumes[i].Volume)
	}
	pools, err := c.scheduler.PlaceVolumes(ctx, plain, hosts)
	for i, pool := range pools {
		v := &volumes[i]
		moves = append(moves, Move{
			Server: serverID, Volume: v.ID, Name: v.Name, Project: v.Project, From: v.Host, To: pool, CopyGB: v.SizeGB,
			volume: v, peers: peers.ids,
		})
	}
	return moves, asRefusal(err)
}

// evacuateVolume takes a volume off a host, within its zone: to its server's host, else to one that
// is not waiting for its turn, else to any.
func (c chooser) evacuateVolume(ctx context.Context, volume *Volume, from string) (Move, error) {
	users, err := c.usersOf(ctx, volume, nil)
	if err != nil {
		return Move{}, err
	}
	var user Server
	var peers peers
	var hosts, waiting []string
	if len(users) > 0 {
		user, hosts = users[0], []string{users[0].Host}
		if err := user.checkNotBusy(); err != nil {
			return Move{}, err
		}
		if peers, err = c.peersOf(ctx, &user); err != nil {
			return Move{}, err
		}
		moves, err := c.volumeMoves(ctx, user.ID, []Volume{*volume}, peers, user.Host)
		if !refused(err) && peers.rank(user.Host) == 0 {
			return append(moves, Move{})[0], err
		}
	}
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		source := s.Host(from)
		for h := range s.Hosts() {
			switch {
			case !h.Enabled || len(h.Pools) == 0 || source != nil && !slices.Equal(h.Zones, source.Zones):
			case c.waiting.has(h.Name):
				waiting = append(waiting, h.Name)
			default:
				hosts = append(hosts, h.Name)
			}
		}
	}); err != nil {
		return Move{}, err
	}
	moves, err := c.volumeMoves(ctx, user.ID, []Volume{*volume}, peers, append(hosts, waiting...)...)
	return append(moves, Move{})[0], err
}
