package locality

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/volumestate"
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

	// Only OpenStack gives these. OnlyHinted has the ids of the volumes that are not attached.
	Status     string
	OnlyHinted []string
	// The volumes' modes follow from these. Only an inventory keeps a request's Locality, and its
	// VolumeModes, by lower-case id.
	Hints       hoststate.Hints
	ExtraSpecs  map[string]string
	Locality    hoststate.Locality
	VolumeModes map[string]hoststate.Locality
	// On Kubernetes, Shared has the ids of the volumes that a share manager serves, and Disabled of those in that mode.
	Shared, Disabled []string
}

// Source lists a cloud's workloads, each once. The feed is nil if it cannot tell what changes.
type Source interface {
	Workloads(ctx context.Context) ([]Workload, Feed, error)
}

// Hosts is the scheduler's host state, which traces volumes to hosts.
type Hosts interface {
	WaitReady(ctx context.Context) error
	View(see func(*hoststate.Snapshot)) error
}

// Monitor keeps a report current. It is safe for concurrent use.
type Monitor struct {
	// ChangeInterval is the pause between looks at the source's feed, or 0 for none.
	// It and Modes must be set before Run.
	ChangeInterval time.Duration
	// Modes is nil for a source that fills in Workload.Disabled.
	Modes *Modes

	source   Source
	hosts    Hosts
	interval time.Duration
	// lifetime is how long a report is reused, if interval is 0.
	lifetime func() time.Duration
	// turn lets one listing run at a time, and guards listedAt.
	turn     chan struct{}
	listedAt time.Time
	// publishing guards the next three, and is held to store latest.
	publishing sync.Mutex
	feed       Feed
	// pending has the workloads that the feed has given, and no report has yet.
	pending map[string]Workload
	// logged is the last report whose strays are in the log.
	logged *Report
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

// Current returns the best report that can be had without calling a live cloud, or nil.
func (m *Monitor) Current(ctx context.Context) *Report {
	if m.interval == 0 {
		_, _ = m.Report(ctx) // After a failure the last good report stays, and shows its age.
	}
	return m.Latest()
}

// Latest returns the latest report, or nil. It never waits.
func (m *Monitor) Latest() *Report { return m.latest.Load() }

// DataHosts lists, in name order, the compute hosts that hold a server's volumes by the
// latest report. It never waits, and is nil if there is no report or the server is not in it.
func (m *Monitor) DataHosts(serverID string) (hosts []string) {
	if server := m.Latest().Server(serverID); server != nil {
		for _, volume := range server.Volumes {
			hosts = append(hosts, volume.Hosts...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Refresh returns a report from a listing that was begun after the call. Callers that
// wait together share one. After a failure the last good report stays.
func (m *Monitor) Refresh(ctx context.Context) (*Report, error) {
	asked := time.Now()
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if m.listedAt.After(asked) {
		return m.Latest(), nil
	}
	began := time.Now()
	workloads, feed, err := m.source.Workloads(ctx)
	if err != nil {
		return nil, err
	}
	m.publishing.Lock()
	defer m.publishing.Unlock()
	report, err := m.amend(ctx, &Report{}, workloads, began)
	if err != nil {
		return nil, err
	}
	m.listedAt, m.feed, m.pending = began, feed, map[string]Workload{}
	// The latest report may have changes that were made during the listing.
	if current, err := m.catchUp(ctx, report); err == nil {
		report = current
	}
	m.latest.Store(report)
	return report, nil
}

// amend returns a report with some workloads as they are now.
func (m *Monitor) amend(
	ctx context.Context, report *Report, workloads []Workload, observedAt time.Time,
) (*Report, error) {
	slices.SortFunc(workloads, func(a, b Workload) int { return strings.Compare(a.ID, b.ID) })
	servers := make([]Server, 0, len(workloads))
	for some := range slices.Chunk(workloads, serversPerView) {
		if err := m.hosts.View(func(snapshot *hoststate.Snapshot) {
			for i := range some {
				servers = append(servers, locate(snapshot, &some[i]))
			}
		}); err != nil {
			return nil, err
		}
	}
	before := m.Latest()
	for i := range servers {
		if err := m.annotate(ctx, &servers[i], &workloads[i], before); err != nil {
			return nil, err
		}
	}
	return report.with(servers, observedAt), nil
}

// annotate adds what the host state does not tell of a server's volumes that are away, and from
// that whether the server is. before may be nil.
func (m *Monitor) annotate(ctx context.Context, server *Server, w *Workload, before *Report) (err error) {
	for i := range server.Volumes {
		v := &server.Volumes[i]
		if v.State != volumestate.Away {
			continue
		}
		if m.Modes != nil {
			if was := before.Volume(server.InstanceID, server.Host, v.ID); was != nil && !was.OnlyHinted {
				v.Migrated = was.Migrated || was.Pool != "" && was.Pool != v.Pool
			}
			if v.LocalityDisabled, err = m.Modes.disabled(ctx, w, w.Volumes[i]); err != nil {
				return err
			}
		}
		if !v.LocalityDisabled {
			server.Away, server.AwayGB = true, server.AwayGB+v.SizeGB
		}
	}
	return nil
}

// Run keeps the report current until ctx ends, and rides out an outage.
func (m *Monitor) Run(ctx context.Context, log *slog.Logger) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	if m.ChangeInterval > 0 {
		watching.Go(func() { m.watch(ctx, log) })
	}
	for m.interval > 0 && m.hosts.WaitReady(ctx) == nil {
		pause := m.interval
		if _, err := m.Refresh(ctx); err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "cannot refresh the locality report", "error", err)
		}
		if m.logNewStrays(log); m.latest.Load() == nil {
			pause = min(pause, retryInterval)
		}
		if !wait.Sleep(ctx, pause) {
			break
		}
	}
	return nil
}
