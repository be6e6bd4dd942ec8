package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

// awayFromData lists, in id order, the first MaxNames of the servers that a request
// covers and that are away from a volume.
func (e *Engine) awayFromData(ctx context.Context, spec *Spec) ([]Server, error) {
	servers, err := e.Cloud.Servers(ctx, "")
	if err != nil {
		return nil, err
	}
	hosts := spec.hosts()
	servers = slices.DeleteFunc(servers, func(server Server) bool {
		return server.Host == "" || len(hosts) > 0 && !slices.Contains(hosts, server.Host) ||
			len(spec.Servers) > 0 && !slices.Contains(spec.Servers, server.ID)
	})
	err = e.Scheduler.View(func(s *hoststate.Snapshot) {
		servers = slices.DeleteFunc(servers, func(server Server) bool {
			away, _ := awayFrom(s, &server, server.Host)
			return away == nil
		})
	})
	slices.SortFunc(servers, func(a, b Server) int { return strings.Compare(a.ID, b.ID) })
	return servers[:min(len(servers), MaxNames)], err
}

// repairOption is a host on which a server and all its volumes could come together.
type repairOption struct {
	host    string
	volumes []hoststate.Volume
	copyGB  float64
}

// repairMoves returns the moves that bring a server and its volumes together with
// the least copying. There are none if they are together.
func (c chooser) repairMoves(ctx context.Context, server *Server) ([]Move, error) {
	var options []repairOption
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		for _, host := range texts.Set(append(homesOf(s, server), server.Host)) {
			m := repairOption{host: host}
			if m.volumes, m.copyGB = awayFrom(s, server, host); host != server.Host {
				m.copyGB += server.copyGB()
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
	slices.SortStableFunc(options, func(a, b repairOption) int { return cmp.Compare(a.copyGB, b.copyGB) })
	var reasons []string
	for _, m := range options {
		moves, err := c.movesFor(ctx, server, m)
		if !refused(err) {
			return moves, err
		}
		reasons = append(reasons, "on "+m.host+": "+err.Error())
	}
	return nil, Refusal(strings.Join(reasons, "; "))
}

func (c chooser) movesFor(ctx context.Context, server *Server, m repairOption) (moves []Move, _ error) {
	for _, volume := range m.volumes {
		if !c.volumesFollow {
			return nil, Refusef("volume %s cannot be migrated in this cloud", volume.ID)
		}
		if len(volume.AttachedTo) > 1 {
			return nil, Refusef("other servers use volume %s too", volume.ID)
		}
	}
	if m.host != server.Host {
		best, err := c.best(ctx, server, []string{m.host}, nil)
		if err != nil {
			return nil, err
		}
		moves = append(moves, best.Move)
	}
	if len(m.volumes) == 0 {
		return moves, nil
	}
	more, err := c.volumeMoves(ctx, server.ID, m.volumes, m.host)
	return append(moves, more...), err
}

// repair decides afresh after each move, so it resumes from wherever it was.
func (w *worker) repair(ctx context.Context) {
	it := w.it
	err := w.persist(ctx, w.MoveTimeout, func(ctx context.Context) error {
		if err := w.finishMove(ctx); err != nil {
			return err
		}
		for {
			server, c, err := w.reread(ctx, it.Name)
			if err != nil || server.Host == "" {
				return err
			}
			moves, err := c.repairMoves(ctx, &server)
			if err != nil || len(moves) == 0 {
				return err
			}
			if err := w.carryOut(ctx, moves[0]); err != nil {
				return err
			}
		}
	})
	w.record(ctx, func(now time.Time) {
		if err != nil {
			it.fail(now, err.Error())
		} else {
			it.enter(StepSucceeded, now, "is no longer away from its data")
		}
	})
}
