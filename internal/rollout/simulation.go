package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// bulkItems is the size of plan from which a cloud is read at once, if it can be.
const bulkItems = 10

// simulation is the cloud as it would be after a plan's moves. It keeps only those moves, and reads the rest.
type simulation struct {
	base    Reader
	sandbox *scheduler.Sandbox
	// hostOf and poolOf have the servers and volumes that have moved, by id.
	hostOf, poolOf map[string]string
	// serversTo and volumesTo list, by host, what has ever moved there.
	serversTo map[string][]string
	volumesTo map[string][]Volume
	// replicated has the volumes that Longhorn has copied, by id.
	replicated map[string]*Replicated
}

func (e *Engine) simulate(ctx context.Context, items int) (s *simulation, err error) {
	s = &simulation{
		base: e.Cloud, hostOf: map[string]string{}, poolOf: map[string]string{},
		serversTo: map[string][]string{}, volumesTo: map[string][]Volume{}, replicated: map[string]*Replicated{},
	}
	if cloud, can := e.Cloud.(BulkReader); can && items >= bulkItems {
		if s.base, err = cloud.ReadAll(ctx); err != nil {
			return nil, err
		}
	}
	s.sandbox, err = e.Scheduler.Sandbox()
	return s, err
}

func (s *simulation) Server(ctx context.Context, id string) (Server, error) {
	server, err := s.base.Server(ctx, id)
	return s.update(server), err
}

// update applies the moves to a server. By its turn, the cloud will have finished what it is doing to it now.
func (s *simulation) update(server Server) Server {
	if host, moved := s.hostOf[server.ID]; moved {
		server.Host = host
	}
	server.Busy, server.Volumes = "", slices.Clone(server.Volumes)
	for i := range server.Volumes {
		if pool, moved := s.poolOf[server.Volumes[i].ID]; moved {
			server.Volumes[i].Host, server.Volumes[i].Cluster = pool, ""
		}
	}
	return server
}

func (s *simulation) Servers(ctx context.Context, host string) (servers []Server, _ error) {
	original, err := s.base.Servers(ctx, host)
	if err != nil {
		return nil, err
	}
	for _, server := range original {
		if _, moved := s.hostOf[server.ID]; !moved {
			servers = append(servers, s.update(server))
		}
	}
	for _, id := range texts.Set(s.serversTo[host]) {
		if s.hostOf[id] != host {
			continue
		}
		if server, err := s.Server(ctx, id); err == nil {
			servers = append(servers, server)
		} else if !errors.Is(err, hoststate.ErrNotFound) {
			return nil, err
		}
	}
	slices.SortFunc(servers, ByID)
	return servers, nil
}

func (s *simulation) Volumes(ctx context.Context, host string) ([]Volume, error) {
	original, err := s.base.Volumes(ctx, host)
	volumes := slices.DeleteFunc(slices.Clone(original), func(v Volume) bool { return s.poolOf[v.ID] != "" })
	for i := range volumes {
		volumes[i].Longhorn = cmp.Or(s.replicated[volumes[i].ID], volumes[i].Longhorn)
	}
	for _, v := range s.volumesTo[host] {
		if s.poolOf[v.ID] == v.Host {
			volumes = append(volumes, v)
		}
	}
	return volumes, err
}

// apply makes a move that has just been chosen, and drops what only that needed.
func (s *simulation) apply(move *Move) error {
	defer func() { move.volume, move.request, move.peers = nil, nil, nil }()
	host, err := destination(s.sandbox.Scheduler, move)
	if err != nil {
		return err
	}
	if move.Volume != "" {
		moved := *move.volume
		moved.Host, moved.Cluster, moved.On = move.To, "", host
		s.sandbox.MoveVolume(move.CopyGB, move.From, move.To)
		s.poolOf[move.Volume], s.volumesTo[host] = move.To, append(s.volumesTo[host], moved)
		return nil
	}
	s.sandbox.MoveInstance(move.Server, move.request, move.From, move.To)
	s.hostOf[move.Server], s.serversTo[host] = host, append(s.serversTo[host], move.Server)
	return nil
}
