package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// drainer empties one machine.
type drainer struct {
	*worker
	disabled, volumesChecked bool
	// left holds the servers that stay, because the operator accepts their outage.
	left map[string]bool
}

func (w *worker) drain(ctx context.Context) {
	d := &drainer{worker: w, left: map[string]bool{}}
	err := w.persist(ctx, w.MoveTimeout, d.attempt)
	w.record(ctx, func(now time.Time) {
		it := w.it
		if err == nil && it.of.Ending == Cancelled {
			err = errCancelled
		}
		if err == nil {
			it.enter(Posting, now, "is drained")
			return
		}
		if it.Ending, it.Error = StepFailed, err.Error(); errors.Is(err, errCancelled) {
			it.Ending = StepCancelled
		}
		it.enter(Returning, now, "is being put back: %v", err)
	})
}

func (w *worker) cancelled(ctx context.Context) error {
	return w.update(ctx, func() error {
		if w.it.of.Ending == Cancelled {
			return errCancelled
		}
		return nil
	})
}

// attempt succeeds only on a look that finds nothing on the machine, and nothing on its way there.
func (d *drainer) attempt(ctx context.Context) error {
	if pending := d.it.pendingMove(); pending != nil {
		if err := d.tolerate(ctx, pending.Server, unlessAlternates(*pending, d.finishMove(ctx))); err != nil {
			return err
		}
	}
	if err := d.cancelled(ctx); err != nil {
		return err
	}
	if !d.disabled {
		if err := d.setEnabled(ctx, d.it.Hosts, false); err != nil {
			return err
		}
		d.disabled = true
	}
	for {
		arriving := d.arriving(ctx)
		servers, sole, err := d.look(ctx)
		switch {
		case err != nil:
			return err
		case len(servers) > 0:
			err = d.evacuate(ctx, servers)
		case len(sole) > 0:
			err = d.evacuateVolume(ctx, sole)
		default:
			return arriving
		}
		if err != nil {
			return err
		}
	}
}

// arriving reports a move or a boot that was aimed at the machine before it closed.
func (d *drainer) arriving(ctx context.Context) error {
	var moves []Move
	if err := d.update(ctx, func() error { moves = d.all.pendingMoves(); return nil }); err != nil {
		return err
	}
	for _, move := range moves {
		if host, err := d.destination(&move); err != nil || move.Unpinned || slices.Contains(d.it.Hosts, host) {
			return errors.Join(err, fmt.Errorf("waiting for the move of %s", &move))
		}
	}
	if !d.Scheduler.Status().Live { // There a claim is a server.
		return nil
	}
	claims, err := d.Scheduler.Claims(ctx, "", 1, func(c *scheduler.Claim) bool {
		return c.SettledAt.IsZero() && slices.Contains(d.it.Hosts, c.Host)
	})
	if len(claims) > 0 {
		return fmt.Errorf("waiting for %s, which has a claim on the host", claims[0].InstanceID)
	}
	return err
}

// look returns what is still to be moved, or refuses before anything is.
func (d *drainer) look(ctx context.Context) (servers []Server, sole []hoststate.Volume, _ error) {
	for _, host := range d.it.Hosts {
		found, err := d.Cloud.Servers(ctx, host)
		if err != nil {
			return nil, nil, err
		}
		for _, server := range found {
			if server.Stuck != "" && !d.left[server.ID] {
				if err := d.tolerate(ctx, server.ID, Refusal(server.Stuck)); err != nil {
					return nil, nil, err
				}
			}
			if !d.left[server.ID] {
				servers = append(servers, server)
			}
		}
	}
	// Listing the volumes is costly, so it is done first and last.
	if d.volumesChecked && len(servers) > 0 {
		return servers, nil, nil
	}
	sole, err := d.soleCopies(ctx)
	d.volumesChecked = err == nil
	if len(sole) > 0 && d.it.of.Spec.SoleCopy == Stop {
		err = Refusal(soleCopyProblem(&sole[0]))
	}
	return servers, sole, err
}

func (d *drainer) soleCopies(ctx context.Context) (sole []hoststate.Volume, _ error) {
	if d.it.of.Spec.SoleCopy == AcceptOutage {
		return nil, nil
	}
	volumes, err := d.Cloud.Volumes(ctx)
	if err != nil {
		return nil, err
	}
	c, err := d.choose(ctx)
	if err != nil {
		return nil, err
	}
	return c.soleCopies(volumes, d.it.Hosts)
}

func (c chooser) soleCopies(volumes []hoststate.Volume, machine []string) (sole []hoststate.Volume, _ error) {
	err := c.scheduler.View(func(s *hoststate.Snapshot) {
		sole = soleCopies(s, volumes, machine, func(host string) bool {
			return s.Host(host).Up && !slices.Contains(c.closed, host)
		})
	})
	return sole, err
}

func soleCopyProblem(v *hoststate.Volume) string {
	return fmt.Sprintf("has the only copy of volume %s, which %s uses; sole_copy can be migrate or accept-outage",
		v.ID, strings.Join(v.AttachedTo, ", "))
}

func unmovableProblem(id string, why error) string {
	return fmt.Sprintf("%s cannot move: %v", id, why)
}

// tolerate turns the refusal to move a server into the operator's choice.
func (d *drainer) tolerate(ctx context.Context, id string, err error) error {
	if !refused(err) {
		return err
	}
	if d.it.of.Spec.Unmovable == Stop {
		return Refusal(unmovableProblem(id, err))
	}
	d.left[id] = true
	d.note(ctx, "accepting an outage: %s", unmovableProblem(id, err))
	return nil
}

// evacuate tries every server, and returns what the first that must wait waits for.
func (d *drainer) evacuate(ctx context.Context, servers []Server) (waiting error) {
	for _, server := range servers {
		if err := d.cancelled(ctx); err != nil {
			return err
		}
		err := d.tolerate(ctx, server.ID, d.remove(ctx, server))
		if refused(err) || err != nil && d.it.pendingMove() != nil {
			return err
		}
		if waiting == nil {
			waiting = err
		}
	}
	return waiting
}

func (d *drainer) remove(ctx context.Context, server Server) error {
	if server.Busy != "" {
		return fmt.Errorf("waiting for %s: %s", server.ID, server.Busy)
	}
	if cloud, evicts := d.Cloud.(Evictor); evicts {
		if err := cloud.Evict(ctx, server); err != nil {
			return err
		}
		d.record(ctx, func(now time.Time) {
			d.it.Moves = append(d.it.Moves, Move{Server: server.ID, From: server.Host})
			d.it.note(now, "evicted %s", server.ID)
		})
		return fmt.Errorf("waiting for %s to end", server.ID)
	}
	// Moving those before it may have taken long.
	server, c, err := d.reread(ctx, server.ID)
	if err != nil || !slices.Contains(d.it.Hosts, server.Host) {
		return err
	}
	var tried []string
	for _, move := range d.it.Moves {
		if move.Server == server.ID && move.Volume == "" && move.Error != "" {
			tried = append(tried, move.To)
		}
	}
	move, err := c.evacuation(ctx, &server, tried)
	if err != nil {
		return err
	}
	return unlessAlternates(move, d.carryOut(ctx, move))
}

// unlessAlternates drops Nova's refusal of a host that Berth could not judge in full. The
// server is then still there at the next look, and is offered another host.
func unlessAlternates(move Move, err error) error {
	if refused(err) && move.LeftToNova != nil && !move.Unpinned {
		return nil
	}
	return err
}

// reread returns a server that is at rest, with no host if it has been deleted.
func (w *worker) reread(ctx context.Context, id string) (server Server, c chooser, err error) {
	if cloud, moves := w.Cloud.(ServerMover); moves {
		server, err = cloud.Server(ctx, id)
	}
	if err != nil && !errors.Is(err, hoststate.ErrNotFound) {
		return server, c, err
	}
	if server.Busy != "" {
		return server, c, fmt.Errorf("waiting for %s: %s", id, server.Busy)
	}
	c, err = w.choose(ctx)
	return server, c, err
}

func (d *drainer) evacuateVolume(ctx context.Context, volumes []hoststate.Volume) error {
	for _, volume := range volumes {
		if err := d.cancelled(ctx); err != nil {
			return err
		}
		server, c, err := d.reread(ctx, volume.AttachedTo[0])
		if err != nil {
			return err
		}
		move, err := c.evacuateVolume(ctx, volume, server.Host)
		if err == nil {
			err = d.carryOut(ctx, move)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
