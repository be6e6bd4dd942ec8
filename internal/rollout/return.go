package rollout

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/support/texts"
)

// bringBack returns the servers whose data is on the machine, whichever host of
// the rollout they were moved off. One that cannot return is noted, and is no
// failure: it runs, and a repair can fetch it later.
func (w *worker) bringBack(ctx context.Context) {
	it, done := w.it, map[string]bool{}
	err := w.persist(ctx, w.MoveTimeout, func(ctx context.Context) error {
		if it.Ending != "" {
			if err := w.setEnabled(ctx, it.WasEnabled, true); err != nil {
				return err
			}
		}
		if err := w.finishMove(ctx); err != nil && !refused(err) {
			return err
		}
		var ids []string
		if err := w.update(ctx, func() error { ids = it.displaced(); return nil }); err != nil {
			return err
		}
		for _, id := range slices.DeleteFunc(ids, func(id string) bool { return done[id] }) {
			if err := w.fetch(ctx, id); refused(err) {
				w.note(ctx, "%s stays away from its data: %v", id, err)
			} else if err != nil {
				return err
			}
			done[id] = true
		}
		return nil
	})
	w.record(ctx, func(now time.Time) {
		if err != nil {
			it.note(now, "not everything was put back: %v", err)
		}
		it.finish(now)
	})
}

// displaced lists the servers that the rollout has moved, and whose data was on the machine.
func (it *item) displaced() (ids []string) {
	for _, other := range it.of.items {
		for _, move := range other.Moves {
			if common(move.Homes, it.Hosts) != nil {
				ids = append(ids, move.Server)
			}
		}
	}
	return texts.Set(ids)
}

func (w *worker) fetch(ctx context.Context, id string) error {
	server, c, err := w.reread(ctx, id)
	if err != nil || server.Host == "" {
		return err
	}
	move, err := c.moveBack(ctx, &server, w.it.Hosts)
	if err != nil || move == nil {
		return err
	}
	return w.carryOut(ctx, *move)
}
