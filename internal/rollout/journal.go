package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

const (
	table       = "rollouts"
	saveTimeout = 15 * time.Second
)

// record is a row of the table, under store.FormatVersion: a rollout under its
// id, or one of its items under id/name.
type record struct {
	Rollout *rollout `json:"rollout,omitempty"`
	Of      string   `json:"of,omitempty"`
	Item    *item    `json:"item,omitempty"`
}

// journal is the leader's state of all rollouts. What a change has marked dirty stays so
// until it is stored, and no call succeeds before that: nobody sees or acts on
// what a crash could undo.
type journal struct {
	records *store.Records[record]
	log     *slog.Logger
	// lock guards the rest. It is a channel so that a caller can stop waiting.
	lock chan struct{}
	all  rollouts
	// trimmed says that there was no surplus at the last save.
	trimmed bool
}

func openJournal(ctx context.Context, tables store.Tables, log *slog.Logger) (*journal, error) {
	j := &journal{records: store.NewRecords[record](tables, table), log: log, lock: make(chan struct{}, 1)}
	var rows []record
	if err := j.records.Update(ctx, func(tx *store.Tx[record]) error { rows = tx.List(""); return nil }); err != nil {
		return nil, err
	}
	// Ids ascend with time, and a rollout's key sorts just before its items'.
	for _, row := range rows {
		switch last := len(j.all) - 1; {
		case row.Rollout != nil:
			j.all = append(j.all, row.Rollout)
		case row.Item != nil && last >= 0 && j.all[last].ID == row.Of:
			j.all[last].add(row.Item)
		default:
			return nil, fmt.Errorf("the table %s has a record that belongs to no rollout", table)
		}
	}
	return j, nil
}

func (j *journal) acquire(ctx context.Context) error {
	select {
	case j.lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j *journal) release() { <-j.lock }

// update runs change under the lock, and stores what is dirty. A change may also only read.
func (j *journal) update(ctx context.Context, change func()) error {
	if err := j.acquire(ctx); err != nil {
		return err
	}
	defer j.release()
	change()
	if err := j.save(ctx); err != nil {
		return errors.Join(refuse(scheduler.Unavailable,
			"the store cannot be written; a change that was asked for may still take effect"), err)
	}
	return nil
}

func (j *journal) save(ctx context.Context) error {
	rows := j.dirtyRows()
	if len(rows) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	var surplus *rollout
	if !j.trimmed || slices.ContainsFunc(j.all, (*rollout).endedAndChanged) {
		surplus = cmp.Or(j.surplus(false), j.surplus(true))
	}
	err := j.records.Update(ctx, func(tx *store.Tx[record]) error {
		for key, row := range rows {
			tx.Put(key, row)
		}
		if surplus != nil {
			tx.Delete(surplus.ID)
			for _, it := range surplus.items {
				tx.Delete(it.key())
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, r := range j.all {
		for _, it := range r.unsaved {
			it.dirty = false
		}
		if r.dirty && r.State.Ended() {
			j.log.Info("rollout ended", "rollout", r.ID, "state", r.State)
		}
		r.dirty, r.unsaved = false, nil
	}
	j.all = slices.DeleteFunc(j.all, func(r *rollout) bool { return r == surplus })
	j.trimmed = surplus == nil
	return nil
}

func (r *rollout) endedAndChanged() bool { return r.State.Ended() && (r.dirty || r.unsaved != nil) }

func (it *item) key() string { return it.of.ID + "/" + it.Name }

func (j *journal) dirtyRows() map[string]record {
	rows := map[string]record{}
	for _, r := range j.all {
		if r.dirty {
			rows[r.ID] = record{Rollout: r}
		}
		for _, it := range r.unsaved {
			rows[it.key()] = record{Of: r.ID, Item: it}
		}
	}
	return rows
}

// surplus returns the rollout that ended first, if too many are kept. The follower's
// are counted apart, so that they do not push out the operators'.
func (j *journal) surplus(follows bool) *rollout {
	ended := slices.DeleteFunc(slices.Clone(j.all), func(r *rollout) bool {
		return !r.State.Ended() || r.Follows != follows
	})
	if len(ended) > keptEnded { // One that has left a host out of service knows what to put back.
		ended = slices.DeleteFunc(ended, func(r *rollout) bool {
			return slices.ContainsFunc(r.items, func(it *item) bool { return it.Out })
		})
	}
	if len(ended) <= keptEnded {
		return nil
	}
	return slices.MinFunc(ended, func(a, b *rollout) int { return a.EndedAt.Compare(b.EndedAt) })
}
