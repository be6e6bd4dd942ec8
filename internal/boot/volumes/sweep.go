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
	// novaCleanupTime is how long after a server's failure Nova may still change its volumes.
	novaCleanupTime = time.Minute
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
		sweeps.Go(func() error { return m.reconcile(ctx, owned, r) })
	}
	return sweeps.Wait()
}

// reconcile finds the outcome of one record's boot, removes its volumes if it failed, and then deletes the record.
func (m *Maker) reconcile(ctx context.Context, owned records, r record) error {
	overdue := time.Now().After(r.Deadline)
	if !r.Discarded {
		if r.ServerID == "" && !overdue {
			return nil
		}
		switch outcome, err := m.outcomeOf(ctx, r); {
		case err != nil, outcome == Undecided:
			return err
		case outcome == Unknown:
			m.Log.WarnContext(ctx, "the volumes of a boot are kept, as they may have been used",
				"tag", tagKey+"="+r.Claim, "project", r.ProjectID)
			fallthrough
		case outcome == Launched:
			return owned.remove(ctx, r)
		}
		// Removal changes the volumes, so the outcome is stored first.
		r.Discarded = true
		if err := errors.Join(m.release(ctx, r), owned.put(ctx, r)); err != nil {
			return err
		}
	}
	// Until the deadline, a create that was never answered may yet produce a volume.
	if done, err := m.removeAll(ctx, r); err != nil || !done || !overdue {
		return err
	}
	return owned.remove(ctx, r)
}

// release frees the claim of a boot that was cut short. Any other has been renamed.
func (m *Maker) release(ctx context.Context, r record) error {
	if err := m.Scheduler.Release(ctx, r.Claim); scheduler.CodeOf(err) != scheduler.NotFound {
		return err
	}
	return nil
}

// outcomeOf answers Failed only if the volumes can hold nobody's data.
func (m *Maker) outcomeOf(ctx context.Context, r record) (Outcome, error) {
	if r.ServerID != "" {
		return m.outcomeOfServer(ctx, r, r.ServerID)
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
			outcome, err := m.outcomeOfServer(ctx, r, attachments[0].ServerID)
			if outcome != Unknown || !attachments[0].Reserved {
				return outcome, err
			}
			return Failed, nil // Nova reserved the volume, and then refused the server.
		}
	}
	return failedUnlessChanged(volumes, r.ReadyAt), nil
}

func (m *Maker) outcomeOfServer(ctx context.Context, r record, id string) (Outcome, error) {
	server, err := m.Cloud.Server(ctx, id)
	if err != nil || server.Outcome != Failed {
		return server.Outcome, err
	}
	volumes, err := m.Cloud.Tagged(ctx, r.ProjectID, r.Claim)
	return failedUnlessChanged(volumes, server.UpdatedAt.Add(novaCleanupTime)), err
}

func failedUnlessChanged(volumes []Volume, since time.Time) Outcome {
	if slices.ContainsFunc(volumes, func(v Volume) bool { return v.UpdatedAt.After(since) }) {
		return Unknown
	}
	return Failed
}
