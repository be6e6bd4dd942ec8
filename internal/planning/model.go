package planning

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
)

// Server is one that can be planned for. Its Host is where the model has it, and its hints name its group.
type Server struct {
	rollout.Server
	// Resources is what it takes of its host.
	Resources map[string]int64
	// Group is nil if it is in none.
	Group *hoststate.Group
}

// Model is a private copy of the cloud, with its servers. It serves one goroutine.
type Model struct {
	*scheduler.Trial
	// Servers is in id order.
	Servers []*Server
	// Unsized lists, by host, the instances whose size is not known. They stay where they are.
	Unsized map[string][]string

	onHost map[string][]*Server
}

// Model reads the servers afresh, and then copies the host state.
func (p *Planner) Model(ctx context.Context) (*Model, error) { return p.modelOf(ctx, nil) }

// fewHosts is how many are quicker to ask a live cloud about one by one than all are to list.
const fewHosts = 10

// modelOf may lack the servers of hosts other than these, if any are named.
func (p *Planner) modelOf(ctx context.Context, hosts []string) (*Model, error) {
	if len(hosts) == 0 || len(hosts) > fewHosts && p.File == nil {
		hosts = []string{""}
	}
	listed, err := p.servers(ctx, hosts)
	if err != nil {
		return nil, err
	}
	trial, err := p.Scheduler.Trial()
	if err != nil {
		return nil, err
	}
	if p.File != nil && hosts[0] == "" {
		if listed, err = p.withLaterClaims(ctx, listed, trial.Snapshot()); err != nil {
			return nil, err
		}
	}
	return newModel(trial, sizedOnly(listed)), nil
}

func (p *Planner) servers(ctx context.Context, hosts []string) (listed []rollout.Server, _ error) {
	if p.Cloud == nil {
		return nil, nil
	}
	for _, host := range hosts {
		found, err := p.Cloud.Servers(ctx, host)
		if err != nil {
			return nil, scheduler.Failure(scheduler.Unavailable, "the servers could not be listed", err)
		}
		listed = append(listed, found...)
	}
	return listed, nil
}

// withLaterClaims adds to all of a file's servers, in id order, those that were claimed before the host state was copied.
func (p *Planner) withLaterClaims(
	ctx context.Context, listed []rollout.Server, cloud *hoststate.Snapshot,
) ([]rollout.Server, error) {
	known := make(map[string]bool, len(listed))
	for i := range listed {
		known[listed[i].ID] = true
	}
	earlier := len(listed)
	for h := range cloud.Hosts() {
		for _, id := range h.Instances {
			if known[id] {
				continue
			}
			if server, err := p.Cloud.Server(ctx, id); err == nil {
				listed, known[id] = append(listed, server), true
			} else if !errors.Is(err, hoststate.ErrNotFound) {
				return nil, scheduler.Failure(scheduler.Unavailable, "the servers could not be listed", err)
			}
		}
	}
	if len(listed) > earlier {
		slices.SortFunc(listed, func(a, b rollout.Server) int { return cmp.Compare(a.ID, b.ID) })
	}
	return listed, nil
}

func sizedOnly(listed []rollout.Server) []*Server {
	servers := make([]*Server, 0, len(listed))
	for i := range listed {
		server := &Server{Server: listed[i]}
		if server.Resources = scheduler.Resources(&server.Request); len(server.Resources) > 0 {
			servers = append(servers, server)
		}
	}
	return servers
}

// newModel takes the host state's word on where a server is, and drops one that it does not count.
func newModel(trial *scheduler.Trial, servers []*Server) *Model {
	m := &Model{Trial: trial, Unsized: map[string][]string{}, onHost: map[string][]*Server{}}
	cloud, groupOf, sized := trial.Snapshot(), trial.Groups(), make(map[string]bool, len(servers))
	var hosts []int
	for _, server := range servers {
		if hosts = cloud.HostsOf(hosts[:0], server.ID); len(hosts) == 0 || sized[server.ID] {
			continue
		}
		if h := cloud.Host(server.Host); h == nil || !slices.Contains(hosts, h.Index) {
			server.Host = cloud.At(hosts[0]).Name
		}
		if server.Group = cloud.Group(server.Request.Hints.First(hoststate.HintGroup)); server.Group == nil {
			server.Group = groupOf[server.ID]
		}
		if server.Group != nil {
			hints := hoststate.Hints{}
			maps.Copy(hints, server.Request.Hints)
			hints[hoststate.HintGroup], server.Request.Hints = []string{server.Group.ID}, hints
		}
		sized[server.ID] = true
		m.Servers, m.onHost[server.Host] = append(m.Servers, server), append(m.onHost[server.Host], server)
	}
	for h := range cloud.Hosts() {
		for _, id := range h.Instances {
			if !sized[id] {
				m.Unsized[h.Name] = append(m.Unsized[h.Name], id)
			}
		}
	}
	return m
}

// ServersOn lists those that were on a host when the model was made, in id order.
func (m *Model) ServersOn(host string) []*Server { return m.onHost[host] }

// MoveRequest asks for another host for a server. As in a rollout, that is in its present zone,
// since no cloud tells whether it was pinned there. The caller may change the request's own fields.
func (m *Model) MoveRequest(server *Server) *scheduler.Request {
	req := server.MoveRequest()
	req.IgnoreHosts = []string{server.Host}
	if h := m.Snapshot().Host(server.Host); h != nil {
		if req.Cell = h.Cell; len(h.Zones) == 1 {
			req.AvailabilityZone = h.Zones[0]
		}
	}
	return req
}
