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

func (m *Move) String() string {
	if m.To == "" {
		return fmt.Sprintf("pod %s off %s", m.Server, m.From)
	}
	if m.Unpinned && m.Pending {
		return fmt.Sprintf("server %s from %s to a host of Nova's choice", m.Server, m.From)
	}
	if m.Volume != "" {
		return fmt.Sprintf("volume %s from %s to %s", m.Volume, m.From, m.To)
	}
	return fmt.Sprintf("server %s from %s to %s", m.Server, m.From, m.To)
}

func (e *Engine) chooser(all rollouts, s *scheduler.Scheduler, spec *Spec) chooser {
	_, movesVolumes := e.Cloud.(VolumeMover)
	return chooser{
		scheduler: s, closed: all.hostsIn(Step.closed), waiting: all.hostsIn(Step.notBegun),
		volumesFollow: spec.SoleCopy == Migrate || spec.Action == Repair && movesVolumes,
	}
}

// choose returns a chooser for the state as it is now.
func (w *worker) choose(ctx context.Context) (c chooser, _ error) {
	err := w.update(ctx, func() error { c = w.chooser(w.all, w.Scheduler, &w.it.of.Spec); return nil })
	return c, err
}

// destination is the host on which a move ends.
func (w *worker) destination(move *Move) (host string, _ error) {
	if move.Volume == "" {
		return move.To, nil
	}
	err := w.Scheduler.View(func(s *hoststate.Snapshot) {
		if h := s.Locate(move.To, "").Host; h != nil {
			host = h.Name
		}
	})
	return host, err
}

// carryOut stores a move and sees it through. Storing it
// first reserves the server, and keeps the target from being rebooted meanwhile.
func (w *worker) carryOut(ctx context.Context, move Move) error {
	host, err := w.destination(&move)

	if err != nil {
		return err
	}
	if !w.record(ctx, func(now time.Time) {
		if err = w.all.blocksMove(&move, host); err == nil {
			move.Pending = true
			w.it.Moves = append(w.it.Moves, move)
			w.it.note(now, "moving %s", &move)
		}
	}) {
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	if move.volume != nil {
		if err := w.Scheduler.HoldVolume(ctx, *move.volume, move.To); err != nil {
			w.dropPendingMove(ctx)
			return err
		}
	}
	return w.finishMove(ctx)
}

// dropPendingMove forgets a move that the cloud has not been asked for, so that another is chosen.
func (w *worker) dropPendingMove(ctx context.Context) {
	w.record(ctx, func(time.Time) { w.it.Moves, w.it.dirty = w.it.Moves[:len(w.it.Moves)-1], true })
}

// claim holds the target of a move that the cloud has not begun. If the target
// has been taken meanwhile the move is dropped, so that another is chosen.
func (w *worker) claim(ctx context.Context, cloud ServerMover, move *Move) error {
	server, err := cloud.Server(ctx, move.Server)
	if err != nil || server.Host != move.From || server.Busy != "" {
		return err
	}
	c, err := w.choose(ctx)
	if err != nil {
		return err
	}
	req, err := c.request(&server, move.To)
	if err != nil {
		return err
	}
	req.DryRun = false
	if _, err = w.Scheduler.Schedule(ctx, req); scheduler.CodeOf(err) == scheduler.NoValidHost {
		w.dropPendingMove(ctx)
		return errors.Join(err, w.release(ctx, server.ID))
	}
	return err
}

func (w *worker) release(ctx context.Context, id string) error {
	if err := w.Scheduler.ReleaseMove(ctx, id); scheduler.CodeOf(err) != scheduler.NotFound {
		return err
	}
	return nil
}

func (all rollouts) blocksMove(move *Move, host string) error {
	if slices.Contains(all.hostsIn(Step.closed), host) {
		return fmt.Errorf("%s has just taken a slot", host)
	}
	for _, other := range all.pendingMoves() {
		if other.Server == move.Server || other.Volume != "" && other.Volume == move.Volume {
			return fmt.Errorf("waiting for the move of %s", &other)
		}
	}
	return nil
}

func (all rollouts) pendingMoves() (moves []Move) {
	for it := range all.items(Running) {
		if move := it.pendingMove(); move != nil && it.Step.works() {
			moves = append(moves, *move)
		}
	}
	return moves
}

// pendingMove can only be the last, since an item makes one move at a time.
func (it *item) pendingMove() *Move {
	if last := len(it.Moves) - 1; last >= 0 && it.Moves[last].Pending {
		return &it.Moves[last]
	}
	return nil
}

// finishMove sees the item's pending move through, if it has one. After an error
// that is no Refusal the outcome is unknown, and the move stays pending.
func (w *worker) finishMove(ctx context.Context) (err error) {
	move := w.it.pendingMove()
	if move == nil {
		return nil
	}
	to := move.To
	if volumes, can := w.Cloud.(VolumeMover); can && move.Volume != "" {
		err = volumes.MoveVolume(ctx, move.Volume, move.To, move.Server)
		if refused(err) || errors.Is(err, hoststate.ErrNotFound) {
			err = cmp.Or(w.release(ctx, move.Volume), err)
		}
	} else if servers, can := w.Cloud.(ServerMover); can && move.Volume == "" {
		to, err = w.moveServer(ctx, servers, move)
	}
	gone := errors.Is(err, hoststate.ErrNotFound)
	if err != nil && !gone && !refused(err) {
		return fmt.Errorf("moving %s: %w", move, err)
	}
	if !w.record(ctx, func(now time.Time) {
		if move.Pending = false; err == nil {
			move.To = to
			w.it.note(now, "moved %s", move)
		} else {
			move.Error = err.Error()
			w.it.note(now, "did not move %s: %v", move, err)
		}
	}) {
		return ctx.Err()
	}
	if gone {
		return nil
	}
	return err
}

// moveServer returns the host that the server is on. It waits for the host state to follow,
// so that the next choice counts the server there.
func (w *worker) moveServer(ctx context.Context, cloud ServerMover, move *Move) (host string, _ error) {
	err := w.claim(ctx, cloud, move)
	if err == nil {
		host, err = cloud.MoveServer(ctx, *move)
	}
	if refused(err) || errors.Is(err, hoststate.ErrNotFound) {
		if kept := w.release(ctx, move.Server); kept != nil {
			return "", kept
		}
	}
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
