package rebalance

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/scheduler"
)

const (
	// gbPerMove weighs the two costs of a plan: one more move is as bad as copying this much more.
	gbPerMove = 250
	// keptJobs bounds the prepared moves that are kept for another try.
	keptJobs = 4096
)

// cost is what moving a server adds to a plan.
func cost(server *planning.Server) float64 { return 1 + server.CopyGB()/gbPerMove }

func costOf(servers []*planning.Server) (sum float64) {
	for _, server := range servers {
		sum += cost(server)
	}
	return sum
}

// search makes moves on a copy of the cloud, and takes them back. A server moves once at most,
// so its Host is always where it would leave from.
type search struct {
	*planning.Model
	// ctx ends the search. err is the first failure, and ends it too.
	ctx   context.Context
	err   error
	cloud *hoststate.Snapshot
	req   *Request
	zones []zone
	// outside hosts are not touched. closed ones are given no server.
	outside, closed map[string]bool
	// emptyingOrder, unless nil, has the order in which hosts are to be emptied. Servers then go to the last.
	emptyingOrder map[string]int

	moves   []move
	movedTo map[string]string
	// hitMaxMoves says that a move was not tried, as there were too many.
	hitMaxMoves bool
	// wastedHosts counts towards maxWastedHosts.
	wastedHosts int

	byID map[string]*planning.Server
	// namedBy lists, for a server's id, the others whose hints name it.
	namedBy map[string][]*planning.Server
	// groups is in id order.
	groups  []*group
	groupOf map[string]*group
	jobs    map[*planning.Server]*scheduler.Job
	// bootDelegated names what only Nova can judge of the request that room is made for.
	bootDelegated []string
}

type move struct {
	server    *planning.Server
	to        string
	delegated []scheduler.Delegation
}

func newSearch(ctx context.Context, model *planning.Model, req *Request) (s *search, err error) {
	s = &search{
		Model: model, ctx: ctx, cloud: model.Snapshot(), req: req,
		closed: map[string]bool{}, movedTo: map[string]string{},
		byID: make(map[string]*planning.Server, len(model.Servers)), namedBy: map[string][]*planning.Server{},
		jobs: map[*planning.Server]*scheduler.Job{},
	}
	if s.outside, err = req.outside(s.cloud); err != nil {
		return nil, err
	}
	for _, server := range s.Servers {
		s.byID[server.ID] = server
	}
	for _, server := range s.Servers {
		for _, values := range server.Request.Hints {
			for _, id := range values {
				if s.byID[id] != nil && server.Names(id) {
					s.namedBy[id] = append(s.namedBy[id], server)
				}
			}
		}
	}
	s.zones = s.findZones()
	s.findGroups()
	return s, nil
}

func (s *search) ended() bool { return s.err != nil || s.ctx.Err() != nil }

// fail keeps an error, unless it only says that the time is up.
func (s *search) fail(err error) {
	if s.ctx.Err() == nil {
		s.err = cmp.Or(s.err, err)
	}
}

func (s *search) hostOf(server *planning.Server) string {
	return cmp.Or(s.movedTo[server.ID], server.Host)
}

// serversOn lists those that are on a host now.
func (s *search) serversOn(host string) (servers []*planning.Server) {
	for _, id := range s.cloud.Host(host).Instances {
		if server := s.byID[id]; server != nil {
			servers = append(servers, server)
		}
	}
	return servers
}

// mark is a state to go back to.
type mark struct{ savepoint, moves int }

func (s *search) mark() mark { return mark{s.Savepoint(), len(s.moves)} }

// rewind goes back to a mark, and returns the moves that it has taken back.
func (s *search) rewind(to mark) []move {
	undone := slices.Clone(s.moves[to.moves:])
	for _, m := range undone {
		delete(s.movedTo, m.server.ID)
	}
	s.moves = s.moves[:to.moves]
	s.Undo(to.savepoint)
	return undone
}

// replay makes moves in order, as far as they are allowed.
func (s *search) replay(moves []move) {
	for _, m := range moves {
		if !s.move(m.server, m.to) {
			return
		}
	}
}

// job returns the prepared request for a server's move, or nil if the scheduler would not take it.
func (s *search) job(server *planning.Server) *scheduler.Job {
	job, kept := s.jobs[server]
	if kept {
		return job
	}
	job, err := s.Prepare(s.ctx, s.MoveRequest(server))
	if err != nil && scheduler.CodeOf(err) != scheduler.BadRequest {
		s.fail(err)
		return nil
	}
	if len(s.jobs) == keptJobs {
		clear(s.jobs)
	}
	s.jobs[server] = job
	return job
}

// whyFixed says why a server can move to no host at all, or is empty.
func (s *search) whyFixed(server *planning.Server) string {
	switch v := server.LeftBehind(s.cloud, ""); {
	case server.Stuck != "" || server.Busy != "":
		return cmp.Or(server.Stuck, server.Busy)
	case s.movedTo[server.ID] != "":
		return "the plan has moved it once"
	case s.outside[server.Host]:
		return "its host is left out"
	case !s.cloud.Host(server.Host).Up:
		return "its host is down"
	case len(s.cloud.HostsOf(nil, server.ID)) > 1:
		return "it is moving already"
	case v != nil && len(s.cloud.Holders(v)) == 1:
		return "it would leave volume " + v.ID + " behind"
	case s.isNamedOn(server, server.Host):
		return "a scheduler hint of another server on its host names it"
	}
	return ""
}

func (s *search) isNamedOn(server *planning.Server, host string) bool {
	return slices.ContainsFunc(s.namedBy[server.ID], func(other *planning.Server) bool { return s.hostOf(other) == host })
}

// mayGo applies what the chain does not: the plan's own limits, the server's data, and other servers' hints.
func (s *search) mayGo(server *planning.Server, to string) bool {
	return to != server.Host && !s.outside[to] && server.LeftBehind(s.cloud, to) == nil && !s.isNamedOn(server, to)
}

// choice returns the chain's answer for one move, or nil if that is not allowed.
func (s *search) choice(server *planning.Server, to string) (*scheduler.Job, *scheduler.Choice) {
	if s.whyFixed(server) != "" || !s.mayGo(server, to) {
		return nil, nil
	}
	job := s.job(server)
	if job == nil {
		return nil, nil
	}
	return job, s.On(job, to)
}

// move is the only way in which a move enters a plan. It reports whether that is allowed.
func (s *search) move(server *planning.Server, to string) bool {
	job, choice := s.choice(server, to)
	if choice == nil {
		return false
	} else if len(s.moves) == *s.req.MaxMoves {
		s.hitMaxMoves = true
		return false
	}
	choice.Pools = nil // Its volumes stay where they are.
	s.Place(job, choice)
	s.Vacate(server.Host, server.ID, server.Resources)
	s.moves, s.movedTo[server.ID] = append(s.moves, move{server, to, job.Delegated()}), to
	return true
}
