package volumes

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/store/replica"
	"github.com/berth/berth/internal/support/wait"
)

const (
	concurrentSweeps = 4
	// tidyTime is how long after a server's failure Nova may still change its volumes.
	tidyTime = time.Minute
)

// Run removes the volumes of failed boots, on one replica at a time, until ctx ends.
func (m *Maker) Run(ctx context.Context) error {
	return replica.Keep(ctx, m.Store, table, m.Log, func(ctx context.Context, tables store.Tables) error {
		owned := newRecords(tables)
		var warnedAt time.Time
		for ok := true; ok; ok = wait.Sleep(ctx, m.SweepInterval) {
			if err := m.sweep(ctx, owned); err != nil && ctx.Err() == nil && time.Since(warnedAt) > time.Minute {
				m.Log.WarnContext(ctx, "cannot check on boots with new volumes; will try again", "error", err)
				warnedAt = time.Now()
			}
		}
		return nil
	})
}

func (m *Maker) sweep(ctx context.Context, owned records) error {
	all, err := owned.all(ctx)
	if err != nil {
		return err
	}
	var sweeps errgroup.Group
	sweeps.SetLimit(concurrentSweeps)
	for _, r := range all {
		sweeps.Go(func() error { return m.settle(ctx, owned, r) })
	}
	return sweeps.Wait()
}

// settle takes one record as far as the cloud allows.
func (m *Maker) settle(ctx context.Context, owned records, r record) error {
	overdue := time.Now().After(r.Deadline)
	if !r.Discarded {
		if r.ServerID == "" && !overdue {
			return nil
		}
		switch fate, err := m.fateOf(ctx, r); {
		case err != nil, fate == Undecided:
			return err
		case fate == Unknown:
			m.Log.WarnContext(ctx, "the volumes of a boot are kept, as they may have been used",
				"tag", tagKey+"="+r.Claim, "project", r.ProjectID)
			fallthrough
		case fate == Launched:
			return owned.forget(ctx, r)
		}
		// Removal changes the volumes, so the verdict is stored first.
		r.Discarded = true
		if err := errors.Join(m.release(ctx, r), owned.put(ctx, r)); err != nil {
			return err
		}
	}
	// Until the deadline, a create that was never answered may yet bear a volume.
	if done, err := m.removeAll(ctx, r); err != nil || !done || !overdue {
		return err
	}
	return owned.forget(ctx, r)
}

// release frees the claim of a boot that was cut short. Any other has been renamed.
func (m *Maker) release(ctx context.Context, r record) error {
	if err := m.Scheduler.Release(ctx, r.Claim); scheduler.CodeOf(err) != scheduler.NotFound {
		return err
	}
	return nil
}

// fateOf answers Failed only if the volumes can hold nobody's data.
func (m *Maker) fateOf(ctx context.Context, r record) (Fate, error) {
	if r.ServerID != "" {
		return m.fateOfServer(ctx, r, r.ServerID)
	}
	if r.ReadyAt.IsZero() { // Nova was never called.
		return Failed, nil
	}
	volumes, err := m.Cloud.Tagged(ctx, r.ProjectID, r.Claim)
	if err != nil {
		return Undecided, err
	}
	for _, volume := range volumes {
		attachments, err := m.Cloud.Attachments(ctx, volume.ID)
		if err != nil {
			return Undecided, err
		}
		if len(attachments) > 0 && attachments[0].ServerID != "" {
			if fate, err := m.fateOfServer(ctx, r, attachments[0].ServerID); fate != Unknown || !attachments[0].Reserved {
				return fate, err
			}
			return Failed, nil // Nova reserved the volume, and then refused the server.
		}
	}
	return failedUnlessChanged(volumes, r.ReadyAt), nil
}

func (m *Maker) fateOfServer(ctx context.Context, r record, id string) (Fate, error) {
	server, err := m.Cloud.Server(ctx, id)
	if err != nil || server.Fate != Failed {
		return server.Fate, err
	}
	volumes, err := m.Cloud.Tagged(ctx, r.ProjectID, r.Claim)
	return failedUnlessChanged(volumes, server.UpdatedAt.Add(tidyTime)), err
}

func failedUnlessChanged(volumes []Volume, since time.Time) Fate {
	if slices.ContainsFunc(volumes, func(v Volume) bool { return v.UpdatedAt.After(since) }) {
		return Unknown
	}
	return Failed
}
