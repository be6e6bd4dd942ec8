package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/internal/report/locality"
)

// begun returns the move that has been stored since the item was last queued, or nil.
func (it *item) begun() *Move {
	if len(it.Moves) == it.Follow.EarlierMoves {
		return nil
	}
	return &it.Moves[len(it.Moves)-1]
}

// follow makes at most one move. A volume that must now wait or stay gives its slot
// back, and the follower judges it again.
func (w *worker) follow(ctx context.Context) (result string, _ error) {
	if w.volumes == nil { // The store was another source's.
		return "", Refusal("volumes cannot be migrated in this cloud")
	}
	if move := w.it.begun(); move != nil {
		return w.followResult(w.resumeFollow(ctx, *move))
	}
	move, verdict, err := w.judgeQueued(ctx)
	if err != nil || verdict.Status != "" {
		return "was not moved: " + verdict.Reason, err
	}
	if err := w.halted(ctx); err != nil {
		return "", err
	}
	return w.followResult(w.moveAndWait(ctx, move))
}

// followResult words how the item's move has ended, unless making it has failed.
func (w *worker) followResult(moving error) (string, error) {
	switch move := w.it.begun(); {
	case moving != nil:
		return "", moving
	case move == nil:
		return "", errors.New("its move was dropped")
	case move.Error != "":
		return "", Refusal(move.Error)
	default:
		return "is on " + move.To, nil
	}
}

// resumeFollow sees a move to its end, and drops one that the cloud has not begun. Unlike
// resumeMoves it never asks again, since the move may have failed or no longer be wanted.
func (w *worker) resumeFollow(ctx context.Context, move Move) error {
	if !move.Pending {
		return nil
	}
	switch volume, err := w.volumes.Volume(ctx, move.Volume); {
	case err != nil:
		return w.endMove(ctx, outcome{move: move, err: err})
	case volume.Host == move.To:
		return w.resumeMoves(ctx)
	case volume.Migrating:
		return fmt.Errorf("moving %s", &move)
	case volume.MigrationFailed:
		return w.endMove(ctx, outcome{move: move, err: Refusef("Cinder left volume %s on %s", move.Volume, volume.Host)})
	}
	return cmp.Or(w.dropMove(ctx, &move), errors.New("its move was interrupted before it began"))
}

// judgeQueued judges the item's volume if the latest report has it as it was queued.
func (w *worker) judgeQueued(ctx context.Context) (Move, locality.Verdict, error) {
	report := w.Locality()
	if report == nil {
		return Move{}, locality.Verdict{}, errors.New("waiting for the locality report")
	}
	for stray := range report.Strays() {
		if placementOf(stray) == w.it.Follow.At && stray.Volume.SizeGB == w.it.Follow.SizeGB {
			return w.judge(ctx, stray)
		}
	}
	return Move{}, verdictf(StatusBusy, "it or its server has changed since it was queued"), nil
}
