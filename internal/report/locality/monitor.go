package locality

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/wait"
)

const (
	// serversPerView keeps a large report from holding up claims.
	serversPerView = 512
	// retryInterval is the longest pause before the first report exists.
	retryInterval = 5 * time.Second
)

// Workload is a server or a pod, and the volumes that it uses.
type Workload struct {
	ID, Name, ProjectID string
	// Host is empty for one that runs nowhere, which is left out of the report.
	Host    string
	Volumes []*hoststate.Volume
}

// Source lists a cloud's workloads, each once.
type Source interface {
	Workloads(ctx context.Context) ([]Workload, error)
}

// Hosts is the scheduler's host state, which traces volumes to hosts.
type Hosts interface {
	WaitReady(ctx context.Context) error
	View(see func(*hoststate.Snapshot)) error
}

// Monitor keeps a report current. It is safe for concurrent use.
type Monitor struct {
	source   Source
	hosts    Hosts
	interval time.Duration
	// lifetime is how long a report is reused, if interval is 0.
	lifetime func() time.Duration
	// turn lets one reading run at a time.
	turn   chan struct{}
	latest atomic.Pointer[Report]
}

// NewMonitor returns a monitor whose Run reads the source at an interval. With
// an interval of 0, for a source in memory, each report is made when asked for.
func NewMonitor(source Source, hosts Hosts, interval time.Duration) *Monitor {
	return &Monitor{
		source: source, hosts: hosts, interval: interval, turn: make(chan struct{}, 1),
		lifetime: func() time.Duration { return 0 },
	}
}

// Report returns the latest report, and makes one if there is none that may be reused.
func (m *Monitor) Report(ctx context.Context) (*Report, error) {
	if report := m.latest.Load(); report != nil && (m.interval > 0 || time.Since(report.ObservedAt) < m.lifetime()) {
		return report, nil
	}
	return m.Refresh(ctx)
}

// DataHosts lists, in name order, the compute hosts that hold a server's volumes by the
// latest report. It never waits, and is nil if there is no report or the server is not in it.
func (m *Monitor) DataHosts(serverID string) (hosts []string) {
	report := m.latest.Load()
	if report == nil {
		return nil
	}
	if at, found := report.find(serverID); found {
		for _, volume := range report.Servers[at].Volumes {
			hosts = append(hosts, volume.Hosts...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Refresh returns a report that was begun after the call. Callers that wait
// together share one. After a failure the last good report stays.
func (m *Monitor) Refresh(ctx context.Context) (*Report, error) {
	asked := time.Now()
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if report := m.latest.Load(); report != nil && report.ObservedAt.After(asked) {
		return report, nil
	}
	report, err := m.read(ctx)
	if err == nil {
		m.latest.Store(report)
	}
	return report, err
}

func (m *Monitor) read(ctx context.Context) (*Report, error) {
	report := &Report{ObservedAt: time.Now()}
	workloads, err := m.source.Workloads(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(workloads, func(a, b Workload) int { return strings.Compare(a.ID, b.ID) })
	for some := range slices.Chunk(workloads, serversPerView) {
		if err := m.hosts.View(func(snapshot *hoststate.Snapshot) {
			for i := range some {
				report.add(snapshot, &some[i])
			}
		}); err != nil {
			return nil, err
		}
	}
	return report, nil
}

// Run refreshes the report until ctx ends, and rides out an outage.
func (m *Monitor) Run(ctx context.Context, log *slog.Logger) error {
	for m.interval > 0 && m.hosts.WaitReady(ctx) == nil {
		pause := m.interval
		if _, err := m.Refresh(ctx); err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "cannot refresh the locality report", "error", err)
		}
		if m.latest.Load() == nil {
			pause = min(pause, retryInterval)
		}
		if !wait.Sleep(ctx, pause) {
			break
		}
	}
	return nil
}
