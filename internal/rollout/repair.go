package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// awayFromData lists, in id order, the first MaxNames of the servers that a request
// covers and that are away from a volume.
func (e *Engine) awayFromData(ctx context.Context, spec *Spec) ([]Server, error) {
	servers, err := e.Cloud.Servers(ctx, "")
	if err != nil {
		return nil, err
	}
	if err := e.checkServersExist(ctx, spec.Servers, servers); err != nil {
		return nil, err
	}
	hosts := spec.hosts()
	servers = slices.DeleteFunc(servers, func(server Server) bool {
		return server.Host == "" || len(hosts) > 0 && !slices.Contains(hosts, server.Host) ||
			len(spec.Servers) > 0 && !slices.Contains(spec.Servers, server.ID)
	})
	away := make([][]hoststate.Volume, len(servers))
	if err := e.Scheduler.View(func(s *hoststate.Snapshot) {
		for i := range servers {
			away[i], _ = awayFrom(s, &servers[i], servers[i].Host)
		}
	}); err != nil {
		return nil, err
	}
	var covered []Server
	for i := 0; i < len(servers) && len(covered) < MaxNames; i++ {
		if needed, err := e.needsRepair(ctx, spec, &servers[i], away[i]); err != nil {
			return nil, err
		} else if needed {
			covered = append(covered, servers[i])
		}
	}
	return covered, nil
}

// needsRepair agrees with the locality report: a volume whose mode is disabled does not count, unless the request
// names its server. A pod's volumes never include those.
func (e *Engine) needsRepair(ctx context.Context, spec *Spec, server *Server, away []hoststate.Volume) (bool, error) {
	if _, pods := e.Cloud.(Evictor); pods || len(spec.Servers) > 0 {
		return len(away) > 0, nil
	}
	for _, v := range away {
		disabled, err := e.Scheduler.LocalityDisabled(ctx, server.Request, &v, server.Modes[v.ID])
		if err != nil || !disabled {
			return err == nil, err
		}
	}
	return false, nil
}

// checkServersExist asks the cloud about those that its listing lacks, since that has only servers with a host.
func (e *Engine) checkServersExist(ctx context.Context, ids []string, listed []Server) error {
	for _, id := range ids {
		if _, found := slices.BinarySearchFunc(listed, Server{Ref: Ref{ID: id}}, ByID); found {
			continue
		}
		if _, err := e.Cloud.Server(ctx, id); errors.Is(err, hoststate.ErrNotFound) {
			return scheduler.Invalid("servers", "no server has the id %s", id)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// repairOption is a host on which a server and all its volumes could come together.
type repairOption struct {
	host    string
	volumes []hoststate.Volume
	copyGB  float64
}

// repairMoves returns the moves that bring a server and its volumes together with
// the least copying, and as a last resort beside its peers' data. There are none if they are together.
func (c chooser) repairMoves(ctx context.Context, server *Server) ([]Move, error) {
	var options []repairOption
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		for _, host := range texts.Set(append(homesOf(s, server), server.Host)) {
			m := repairOption{host: host}
			if m.volumes, m.copyGB = awayFrom(s, server, host); host != server.Host {
				m.copyGB += server.CopyGB()
			}
			options = append(options, m)
		}
	}); err != nil {
		return nil, err
	}
	for _, m := range options {
		if len(options) > 1 && slices.Contains(c.closed, m.host) {
			return nil, fmt.Errorf("waiting for %s, which is in a rollout", m.host)
		}
	}
	peers, err := c.peersOf(ctx, server)
	if err != nil {
		return nil, err
	}
	rank := func(m repairOption) int { return min(len(m.volumes), peers.rank(m.host)) }
	slices.SortStableFunc(options, func(a, b repairOption) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.copyGB, b.copyGB))
	})
	var reasons []string
	for _, m := range options {
		moves, err := c.movesFor(ctx, server, peers, m)
		if !refused(err) {
			return moves, err
		}
		reasons = append(reasons, "on "+m.host+": "+err.Error())
	}
	return nil, Refusal(strings.Join(reasons, "; "))
}

func (c chooser) movesFor(ctx context.Context, server *Server, peers peers, m repairOption) (moves []Move, _ error) {
	var volumes []Volume
	for i := range m.volumes {
		volume, err := c.migratable(ctx, &m.volumes[i], server)
		if err != nil {
			return nil, err
		}
		volumes = append(volumes, volume)
	}
	if m.host != server.Host {
		best, err := c.best(ctx, server, terms{hosts: []string{m.host}, relaxed: c.migrates})
		if err != nil {
			return nil, err
		}
		moves = append(moves, best.Move)
	}
	if len(volumes) == 0 {
		return moves, nil
	}
	more, err := c.volumeMoves(ctx, server.ID, volumes, peers, m.host)
	return append(moves, more...), err
}

// migratable returns a server's volume in full, or a Refusal if it must stay where it is.
func (c chooser) migratable(ctx context.Context, v *hoststate.Volume, server *Server) (volume Volume, _ error) {
	switch {
	case !c.migrates:
		return volume, Refusef("volume %s cannot be migrated in this cloud", v.ID)
	case server.onlyHints(v): // Other servers may be beside it for the same reason.
		return volume, Refusef("volume %s is not attached to it, so it stays", v.ID)
	case len(v.AttachedTo) > 1:
		return volume, Refusef("other servers use volume %s too", v.ID)
	}
	var holders []string
	if err := c.scheduler.View(func(s *hoststate.Snapshot) { holders = holdersOf(s, v) }); err != nil {
		return volume, err
	}
	volume = Volume{Volume: *v}
	for _, host := range holders {
		listed, err := c.cloud.Volumes(ctx, host)
		if err != nil {
			return volume, err
		}
		if at := slices.IndexFunc(listed, func(other Volume) bool { return other.ID == v.ID }); at >= 0 {
			volume = listed[at]
		}
	}
	if why := whyNotMigrate(&volume, []Server{*server}); why != "" {
		return volume, Refusef("volume %s cannot be migrated: %s", volume.ref(), why)
	}
	return volume, nil
}

// repair decides afresh after each move, so it resumes from wherever it was.
func (w *worker) repair(ctx context.Context) (result string, _ error) {
	const repaired = "is no longer away from its data"
	if cluster, evicts := w.Cloud.(Evictor); evicts {
		return repaired, w.repairPod(ctx, cluster)
	}
	if err := w.resumeMoves(ctx); err != nil {
		return "", err
	}
	for {
		if err := w.halted(ctx); err != nil {
			return "", err
		}
		server, c, err := w.reread(ctx, w.it.Name)
		if err != nil || server.Host == "" {
			return repaired, err
		}
		moves, err := c.repairMoves(ctx, &server)
		if err != nil || len(moves) == 0 {
			return repaired, err
		}
		if err := w.moveAndWait(ctx, moves[0]); err != nil {
			return "", err
		}
	}
}
