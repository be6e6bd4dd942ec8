package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// drainer empties one machine.
type drainer struct {
	*worker
	disabled bool
	// volumes is the latest listing, which is costly. It is nil if the next look is to make one.
	volumes  []Volume
	setbacks map[string]setback
	// mayReturn has, by controller, when a pod was last seen whose successor may come to the machine.
	mayReturn map[string]time.Time
}

func newDrainer(w *worker) *drainer {
	return &drainer{worker: w, setbacks: map[string]setback{}, mayReturn: map[string]time.Time{}}
}

func (w *worker) drain(ctx context.Context) {
	err := w.retry(ctx, w.MoveTimeout, newDrainer(w).attempt)
	w.conclude(ctx, err, func(now time.Time) {
		switch it := w.it; {
		case err != nil:
			it.giveUp(now, err)
		case it.of.Spec.Action == Drain:
			it.leaveOut(StepSucceeded, now, "is drained, and stays disabled")
		default:
			it.enter(Posting, now, "is drained")
		}
	})
}

// attempt succeeds only on a look that finds nothing to do, and nothing on its way to the machine.
func (d *drainer) attempt(ctx context.Context) error {
	if err := d.resumeMoves(ctx); err != nil && !refused(err) {
		return err
	}
	cluster, evicts := d.Cloud.(Evictor)
	if evicts {
		if err := d.keepBerthRunning(ctx, cluster); err != nil {
			return err
		}
	}
	if !d.disabled {
		if err := d.disable(ctx, ReasonRollout); err != nil {
			return err
		}
		d.disabled = true
	}
	if evicts {
		return d.evictAll(ctx, cluster)
	}
	for {
		if err := d.halted(ctx); err != nil {
			return err
		}
		arriving, listed := d.arriving(ctx), d.volumes == nil
		t, err := d.look(ctx)
		switch {
		case err != nil:
			return err
		case len(t.servers) > 0 && len(t.obstacles) == 0:
			err = moveEach(ctx, d.worker, t.servers, func(s *Server) error { return d.remove(ctx, s, t.servers) })
		case !listed:
			d.volumes = nil
		case len(t.obstacles) > 0:
			return refusalOf(t.obstacles)
		case len(t.volumes) > 0:
			d.volumes = nil
			err = moveEach(ctx, d.worker, t.volumes, func(v *Volume) error { return d.removeVolume(ctx, v) })
		default:
			if d.volumes = nil; arriving != nil {
				return arriving
			}
			return d.complete(ctx, t)
		}
		if err != nil {
			return err
		}
	}
}

func refusalOf(obstacles []Remark) error {
	if len(obstacles) > 1 {
		return Refusef("%s; a plan lists the %d other obstacle(s)", obstacles[0].Message, len(obstacles)-1)
	}
	return Refusal(obstacles[0].Message)
}

// complete is what remains to do once everything that can move has moved.
func (d *drainer) complete(ctx context.Context, t *tasks) error {
	if err := d.leave(ctx, t); err != nil {
		return err
	}
	if err := d.stopServers(ctx, t.running()); err != nil || d.it.of.Spec.Action != Drain {
		return err
	}
	return d.disable(ctx, ReasonDrained)
}

// arriving reports a move or a boot that was aimed at the machine before it closed.
func (w *worker) arriving(ctx context.Context) error {
	var moves []Move
	if err := w.update(ctx, func() { moves = w.all.pendingMoves() }); err != nil {
		return err
	}
	for _, move := range moves {
		host, err := destination(w.Scheduler, &move)
		if err != nil || move.Unpinned || slices.Contains(w.it.Hosts, host) {
			return errors.Join(err, fmt.Errorf("waiting for the move of %s", &move))
		}
	}
	if !w.Scheduler.Status().Live { // There a claim is a server.
		return nil
	}
	for _, host := range w.it.Hosts {
		claims, err := w.Scheduler.List(ctx, scheduler.ClaimQuery{Host: host})
		if err != nil {
			return err
		}
		for c := range claims {
			if c.SettledAt.IsZero() && (c.Host == host || slices.Contains(c.AlsoHeld, host)) {
				return fmt.Errorf("waiting for %s, which has a claim on the host", c.InstanceID)
			}
		}
	}
	return nil
}

// look reads the machine, and says what is still to be done.
func (d *drainer) look(ctx context.Context) (*tasks, error) {
	c, err := d.choose(ctx)
	if err != nil {
		return nil, err
	}
	servers, err := serversOn(ctx, d.Cloud, d.it.Hosts)
	if err != nil {
		return nil, err
	}
	for _, move := range d.it.Moves {
		if move.Error != "" && !move.hasAlternates() {
			d.setbacks[cmp.Or(move.Volume, move.Server)] = setback{why: move.Error}
		}
	}
	for _, left := range d.it.Left {
		if left.Setback != "" {
			d.setbacks[left.ID] = setback{why: left.Setback}
		}
	}
	if cluster, evicts := d.Cloud.(Evictor); evicts {
		return d.lookAtNode(ctx, c, cluster, servers)
	}
	if d.volumes == nil {
		sole, err := c.soleCopies(ctx, d.it.Hosts)
		if err != nil {
			return nil, err
		}
		d.volumes = append([]Volume{}, sole...)
	}
	return c.triage(ctx, contents{servers, d.volumes}, d.setbacks)
}

// hasAlternates says that Nova's refusal may be of this host only, as Berth could not judge it in full.
func (m *Move) hasAlternates() bool { return m.LeftToNova != nil && !m.Unpinned && m.Group == "" }

// leave stores what stays behind, and notes what is new in that.
func (d *drainer) leave(ctx context.Context, t *tasks) error {
	for i := range t.left {
		t.left[i].Setback = d.setbacks[t.left[i].ID].why
	}
	var waiting error
	d.record(ctx, func(now time.Time) {
		if waiting = d.all.shareStopped(d.it, t.down); waiting != nil || slices.Equal(t.left, d.it.Left) {
			return
		}
		for _, left := range t.left {
			if left.Kind == "server" && left.Choice == AcceptOutage && !slices.Contains(d.it.Left, left) {
				d.it.note(now, "accepting an outage: %s", left.Why)
			}
		}
		d.it.Left = t.left
		d.it.markDirty()
	})
	return cmp.Or(waiting, ctx.Err())
}

// errSetback ends a round of moves, since the choices must be applied anew.
const errSetback = Refusal("a move could not be made")

// moveEach begins moves, as many at once as the rollout allows, and returns when all have ended.
// It returns what the first that must wait waits for.
func moveEach[T any](ctx context.Context, w *worker, all []T, begin func(*T) error) (waiting error) {
	limit := max(w.it.of.Spec.MovesPerHost, 1)
	var ended error
	for i := 0; i < len(all) && ended == nil; i++ {
		if ended = w.halted(ctx); ended != nil {
			break
		}
		if err := begin(&all[i]); refused(err) {
			ended = err
		} else {
			waiting, ended = cmp.Or(waiting, err), w.awaitMoves(ctx, limit-1)
		}
	}
	for _, err := range []error{w.awaitMoves(ctx, 0), ended} {
		if err != nil && !refused(err) {
			return err
		}
	}
	if refused(ended) { // The next look sees why.
		return nil
	}
	return waiting
}

// remove begins to take a server off the machine. peers has the others that are to go.
func (d *drainer) remove(ctx context.Context, listed *Server, peers []Server) error {
	if err := listed.checkNotBusy(); err != nil {
		return err
	}
	// Moving those before it may have taken long.
	server, c, err := d.reread(ctx, listed.ID)
	if err != nil || !slices.Contains(d.it.Hosts, server.Host) {
		return err
	}
	move, setback, err := c.evacuate(ctx, &server, contents{peers, d.volumes}, d.it.Moves)
	if err != nil {
		return err
	} else if setback != nil {
		d.setbacks[server.ID] = *setback
		return errSetback
	}
	return d.beginMove(ctx, move)
}

// reread returns a server that is at rest, with no host if it has been deleted.
func (w *worker) reread(ctx context.Context, id string) (server Server, c chooser, err error) {
	if server, err = w.Cloud.Server(ctx, id); err != nil && !errors.Is(err, hoststate.ErrNotFound) {
		return server, c, err
	}
	if err := server.checkNotBusy(); err != nil {
		return server, c, err
	}
	c, err = w.choose(ctx)
	return server, c, err
}

func (d *drainer) removeVolume(ctx context.Context, volume *Volume) error {
	if volume.Busy != "" {
		return fmt.Errorf("waiting for volume %s: %s", volume.ref(), volume.Busy)
	}
	c, err := d.choose(ctx)
	if err != nil {
		return err
	}
	move, err := c.evacuateVolume(ctx, volume, d.it.Hosts[0])
	if refused(err) {
		d.setbacks[volume.ID] = setback{why: err.Error()}
		return errSetback
	} else if err != nil {
		return err
	}
	return d.beginMove(ctx, move)
}
