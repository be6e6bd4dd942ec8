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
	"github.com/berth/berth/internal/support/wait"
)

// ref names what moves.
func (m *Move) ref() Ref { return Ref{cmp.Or(m.Volume, m.Server), m.Name, m.Project} }

func (m *Move) String() string {
	switch {
	case m.To == "" && m.Volume != "":
		return fmt.Sprintf("volume %s off %s", m.Volume, m.From)
	case m.To == "":
		return fmt.Sprintf("pod %s off %s", m.Server, m.From)
	case m.Unpinned && m.Pending:
		return fmt.Sprintf("server %s from %s to a host of Nova's choice", m.ref(), m.From)
	case m.Volume != "":
		return fmt.Sprintf("volume %s from %s to %s", m.ref(), m.From, m.To)
	}
	return fmt.Sprintf("server %s from %s to %s", m.ref(), m.From, m.To)
}

// destination is the host on which a move ends.
func destination(in *scheduler.Scheduler, move *Move) (host string, _ error) {
	if move.Volume == "" {
		return move.To, nil
	}
	err := in.View(func(s *hoststate.Snapshot) {
		if h := s.Locate(move.To, "").Host; h != nil {
			host = h.Name
		}
	})
	return host, err
}

// outcome is what the cloud says of a move. to is where it has ended.
type outcome struct {
	move Move
	to   string
	err  error
}

// beginMove stores a move, and has the cloud begin it; awaitMoves must follow. Storing it
// first reserves the server, and keeps the target from being rebooted meanwhile.
func (w *worker) beginMove(ctx context.Context, move Move) error {
	host, err := destination(w.Scheduler, &move)
	if err != nil {
		return err
	}
	if !w.record(ctx, func(now time.Time) {
		if err = w.all.blocksMove(&move, host); err == nil {
			move.Pending, move.volume, move.request, move.peers = true, nil, nil, nil
			w.it.addMove(move)
			w.it.note(now, "moving %s", &move)
		}
	}) {
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	return w.launch(ctx, move)
}

func (w *worker) moveAndWait(ctx context.Context, move Move) error {
	return cmp.Or(w.beginMove(ctx, move), w.awaitMoves(ctx, 0))
}

// resumeMoves sees through the moves that are stored as pending.
func (w *worker) resumeMoves(ctx context.Context) (failure error) {
	for _, move := range slices.Clone(w.it.Moves) {
		if move.Pending {
			failure = cmp.Or(failure, w.launch(ctx, move))
		}
	}
	return cmp.Or(failure, w.awaitMoves(ctx, 0))
}

func (w *worker) launch(ctx context.Context, move Move) error {
	claim := w.claimHost
	if move.Volume != "" {
		claim = w.claimPool
	}
	claiming := claim(ctx, &move)
	if claiming != nil && !errors.Is(claiming, hoststate.ErrNotFound) {
		return claiming
	}
	w.moving++
	go func() {
		result := outcome{move: move, to: move.To, err: claiming}
		if claiming == nil {
			result.to, result.err = w.makeMove(ctx, move)
		}
		w.moved <- result
	}()
	return nil
}

// makeMove has the cloud make a move whose target is held, and returns where it has ended.
func (w *worker) makeMove(ctx context.Context, move Move) (to string, _ error) {
	if volumes, can := w.Cloud.(VolumeMover); can && move.Volume != "" {
		return move.To, volumes.MoveVolume(ctx, move.Volume, move.To, move.Server)
	}
	if servers, can := w.Cloud.(ServerMover); can && move.Volume == "" {
		return w.moveServer(ctx, servers, move)
	}
	return move.To, nil
}

// awaitMoves returns once no more than some moves are under way. Its error is a
// Refusal only if nothing worse has happened.
func (w *worker) awaitMoves(ctx context.Context, most int) (failure error) {
	for ; w.moving > most; w.moving-- {
		if err := w.endMove(ctx, <-w.moved); err != nil && (failure == nil || refused(failure)) {
			failure = err
		}
	}
	return failure
}

func (it *item) pendingAt(move *Move) int {
	return slices.IndexFunc(it.Moves, func(m Move) bool {
		return m.Pending && m.Server == move.Server && m.Volume == move.Volume
	})
}

// dropMove forgets a move that the cloud is not making, and frees its claim, so that another is chosen.
func (w *worker) dropMove(ctx context.Context, move *Move) error {
	if err := w.release(ctx, move.ref().ID); err != nil {
		return err
	}
	w.record(ctx, func(time.Time) {
		at := w.it.pendingAt(move)
		w.it.Moves = slices.Delete(w.it.Moves, at, at+1)
		w.it.markDirty()
	})
	return ctx.Err()
}

// claimHost holds the target of a move that the cloud has not begun. If the target has been
// taken meanwhile, or someone has moved the server elsewhere, the move is dropped.
func (w *worker) claimHost(ctx context.Context, move *Move) error {
	server, err := w.Cloud.Server(ctx, move.Server)
	if err != nil || server.Busy != "" || server.Host != move.From && (server.Host == move.To || move.Unpinned) {
		return err
	}
	c, err := w.choose(ctx)
	if err != nil {
		return err
	}
	req, err := c.request(&server, terms{hosts: []string{move.To}, relaxed: move.Relaxed, group: move.Group})
	if err != nil {
		return err
	}
	if req.DryRun = false; move.Relaxed && !move.Unpinned && w.Scheduler.Status().Live {
		req.Labels = map[string]string{scheduler.LabelOverride: w.it.of.ID}
	}
	if server.Host != move.From {
		err = fmt.Errorf("%s has been moved to %s", server.Ref, server.Host)
	} else if _, err = w.Scheduler.Schedule(ctx, req); !refused(asRefusal(err)) {
		return err
	}
	return cmp.Or(w.dropMove(ctx, move), err)
}

// claimPool is claimHost for a volume.
func (w *worker) claimPool(ctx context.Context, move *Move) error {
	cloud, can := w.Cloud.(VolumeMover)
	if !can {
		return nil
	}
	volume, err := cloud.VolumeAtRest(ctx, move.Volume)
	if err != nil || volume == nil || volume.Host == move.To {
		return err
	}
	if err = w.Scheduler.HoldVolume(ctx, *volume, move.To); !refused(asRefusal(err)) {
		return err
	}
	return cmp.Or(w.dropMove(ctx, move), err)
}

func (w *worker) release(ctx context.Context, id string) error {
	if err := w.Scheduler.ReleaseMove(ctx, id); scheduler.CodeOf(err) != scheduler.NotFound {
		return err
	}
	return nil
}

func (all rollouts) blocksMove(move *Move, host string) error {
	if slices.Contains(all.closedHosts(), host) {
		return fmt.Errorf("%s has just taken a slot", host)
	}
	for _, other := range all.pendingMoves() {
		if other.Server != "" && other.Server == move.Server ||
			other.Volume != "" && (other.Volume == move.Volume || slices.Contains(move.peers, other.Server)) {
			return fmt.Errorf("waiting for the move of %s", &other)
		}
	}
	return nil
}

func (all rollouts) pendingMoves() (moves []Move) {
	for _, it := range all.inWork() {
		for i := range it.Moves {
			if it.Moves[i].Pending {
				moves = append(moves, it.Moves[i])
			}
		}
	}
	return moves
}

// endMove stores an outcome. After an error that is no Refusal the outcome is unknown, and the move stays pending.
func (w *worker) endMove(ctx context.Context, o outcome) error {
	gone := errors.Is(o.err, hoststate.ErrNotFound)
	if gone || refused(o.err) {
		if err := w.release(ctx, o.move.ref().ID); err != nil {
			return err
		}
	} else if o.err != nil {
		return fmt.Errorf("moving %s: %w", &o.move, o.err)
	}
	if !w.record(ctx, func(now time.Time) {
		move := &w.it.Moves[w.it.pendingAt(&o.move)]
		if move.Pending = false; o.err == nil {
			move.To = o.to
			w.it.note(now, "moved %s", move)
		} else {
			move.Error = o.err.Error()
			w.it.note(now, "did not move %s: %v", move, o.err)
		}
	}) {
		return ctx.Err()
	}
	if gone {
		return nil
	}
	return o.err
}

// moveServer returns the host that the server is on. It waits for the host state to follow,
// so that the next choice counts the server there.
func (w *worker) moveServer(ctx context.Context, cloud ServerMover, move Move) (string, error) {
	host, err := cloud.MoveServer(ctx, move)
	for left := false; err == nil && !left; {
		err = w.Scheduler.View(func(s *hoststate.Snapshot) {
			from := s.Host(move.From)
			left = from == nil || !from.HasInstance(move.Server)
		})
		if !left && !wait.Sleep(ctx, w.Poll) {
			return "", errors.New("the cloud still counts it on its old host")
		}
	}
	return host, err
}
