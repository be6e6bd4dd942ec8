package locality

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/support/wait"
)

// Feed goes on from one listing. It serves one goroutine at a time.
type Feed interface {
	// Changes returns at least the workloads that have changed since it last succeeded. One that
	// is gone has no host. It wraps [errors.ErrUnsupported] if the cloud cannot tell.
	Changes(ctx context.Context) ([]Workload, error)
}

// watch amends the report between listings and during them, and logs the volumes that are newly away.
func (m *Monitor) watch(ctx context.Context, log *slog.Logger) {
	var failing bool
	for wait.Sleep(ctx, m.ChangeInterval) {
		m.publishing.Lock()
		report, err := m.catchUp(ctx, m.Latest())
		if err == nil {
			m.latest.Store(report)
		}
		m.publishing.Unlock()
		if err != nil && !failing && ctx.Err() == nil {
			log.WarnContext(ctx, "cannot read what has changed for the locality report", "error", err)
		}
		failing = err != nil
		m.logNewStrays(log)
	}
}

func (m *Monitor) logNewStrays(log *slog.Logger) {
	m.publishing.Lock()
	defer m.publishing.Unlock()
	if report := m.Latest(); report != m.logged {
		logStrays(log, m.logged, report)
		m.logged = report
	}
}

// catchUp returns a report with the feed's changes. The caller holds publishing.
func (m *Monitor) catchUp(ctx context.Context, report *Report) (*Report, error) {
	if m.feed == nil || m.ChangeInterval == 0 {
		return report, nil
	}
	began := time.Now()
	changed, err := m.feed.Changes(ctx)
	if errors.Is(err, errors.ErrUnsupported) {
		m.feed = nil
	}
	if err != nil {
		return nil, err
	}
	for _, w := range changed {
		m.pending[w.ID] = w
	}
	if report, err = m.amend(ctx, report, slices.Collect(maps.Values(m.pending)), began); err == nil {
		clear(m.pending)
	}
	return report, err
}
