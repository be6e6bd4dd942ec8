package planning

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
)

const (
	// scrapeWait is how long a scrape waits for new figures before it takes the old ones.
	scrapeWait = time.Second
	// updateTimeout bounds working them out.
	updateTimeout = 5 * time.Minute
	// restFactor keeps that to a few percent of a core, however often Berth is scraped.
	restFactor = 20
	// maxGaugeServers is the most servers that are held in memory for a gauge.
	maxGaugeServers = 100_000
)

var gauges []*prometheus.Desc

func gauge(name, help string, labels ...string) *prometheus.Desc {
	gauges = append(gauges, prometheus.NewDesc(name, help, labels, nil))
	return gauges[len(gauges)-1]
}

var (
	fitsGauge     = gauge("berth_capacity_instances", "Further instances of a flavor that fit.", "flavor", "zone")
	freeGauge     = gauge("berth_capacity_free", "Room on the hosts in service, after allocation ratios.", "resource")
	strandedGauge = gauge("berth_capacity_stranded", "Free room that no flavor can use up.", "resource")
	poolGauge     = gauge("berth_capacity_pool_room_gigabytes", "Room for volumes in local pools.")
	largestGauge  = gauge("berth_capacity_largest_volume_gigabytes", "The largest volume that a local pool takes.")
	survivesGauge = gauge("berth_headroom_survives",
		"1 if losing any one failure domain strands no server and loses no volume.")
	failingGauge = gauge("berth_headroom_failing_domains",
		"Failure domains whose loss strands a server or loses a volume.")
	serversGauge = gauge("berth_headroom_stranded_servers", "The most servers that losing one failure domain strands.")
	volumesGauge = gauge("berth_headroom_lost_volumes",
		"The most volumes that have all their copies in one failure domain.")
	ageGauge = gauge("berth_planning_age_seconds", "Age of the figures of capacity, and of headroom.", "report")
)

// Gauges is a [prometheus.Collector]. Its figures are worked out by Run, and only when a scrape asks for them.
type Gauges struct {
	planner  *Planner
	interval time.Duration
	log      *slog.Logger
	wanted   chan struct{}

	mu sync.Mutex
	// reports has the latest that succeeded, by name.
	reports map[string]report
	due     time.Time
	// done is closed when the refresh that has been asked for ends. It is nil if there is none.
	done chan struct{}
}

type report struct {
	at      time.Time
	metrics []prometheus.Metric
}

func (r *report) set(gauge *prometheus.Desc, value float64, labels ...string) {
	if metric, err := prometheus.NewConstMetric(gauge, prometheus.GaugeValue, value, labels...); err == nil {
		r.metrics = append(r.metrics, metric)
	}
}

// NewGauges reuses the figures of a live cloud for at least the interval.
func NewGauges(p *Planner, interval time.Duration, log *slog.Logger) *Gauges {
	if p.File != nil {
		interval = 0
	}
	return &Gauges{planner: p, interval: interval, log: log, wanted: make(chan struct{}, 1), reports: map[string]report{}}
}

// Describe lists the gauges.
func (g *Gauges) Describe(out chan<- *prometheus.Desc) {
	for _, gauge := range gauges {
		out <- gauge
	}
}

// Collect gives nothing until there are figures, as zeros would say that the cloud is full.
func (g *Gauges) Collect(out chan<- prometheus.Metric) {
	if done := g.refresh(); done != nil {
		select {
		case <-done:
		case <-time.After(scrapeWait):
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, r := range g.reports {
		for _, metric := range r.metrics {
			out <- metric
		}
		out <- prometheus.MustNewConstMetric(ageGauge, prometheus.GaugeValue, time.Since(r.at).Seconds(), name)
	}
}

// refresh asks Run for new figures if they are due, and then returns what is closed once it has them.
func (g *Gauges) refresh() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.done != nil || time.Now().Before(g.due) || g.planner.Scheduler.Ready() != nil {
		return nil
	}
	g.done = make(chan struct{})
	g.wanted <- struct{}{}
	return g.done
}

// Run returns nil when ctx ends.
func (g *Gauges) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-g.wanted:
		}
		began := time.Now()
		g.update(ctx, "capacity", g.capacity)
		g.update(ctx, "headroom", g.headroom)
		g.mu.Lock()
		close(g.done)
		g.done, g.due = nil, time.Now().Add(max(g.interval, restFactor*time.Since(began)))
		g.mu.Unlock()
	}
}

// update keeps the old figures if it fails, which shows in their age.
func (g *Gauges) update(running context.Context, name string, measure func(context.Context, *report) error) {
	ctx, cancel := context.WithTimeout(running, updateTimeout)
	defer cancel()
	var panicked *scheduler.Error
	defer decide.Recover(g.log, &panicked)
	r := report{at: time.Now()}
	if err := measure(ctx, &r); err == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.reports[name] = r
	} else if running.Err() == nil {
		g.log.Warn("the planning gauges could not be updated, and keep their old values", "report", name, "cause", err)
	}
}

func (g *Gauges) capacity(ctx context.Context, r *report) error {
	table, err := g.planner.Table(ctx)
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for i := range table.Flavors {
		if flavor := &table.Flavors[i]; !named[flavor.Name] { // A repeated series would fail the whole scrape.
			named[flavor.Name] = true
			for zone, fits := range flavor.Zones {
				r.set(fitsGauge, float64(fits), flavor.Name, zone)
			}
		}
	}
	for gauge, amounts := range map[*prometheus.Desc]*Amounts{freeGauge: &table.Free, strandedGauge: table.Stranded} {
		if amounts != nil {
			r.set(gauge, float64(amounts.VCPUs), "vcpus")
			r.set(gauge, float64(amounts.MemoryMB), "memory_mb")
			r.set(gauge, float64(amounts.DiskGB), "disk_gb")
		}
	}
	r.set(poolGauge, table.Pools.RoomGB)
	r.set(largestGauge, table.Pools.LargestVolumeGB)
	return nil
}

func (g *Gauges) headroom(ctx context.Context, r *report) error {
	servers := 0
	if err := g.planner.Scheduler.View(func(s *hoststate.Snapshot) {
		for h := range s.Hosts() {
			servers += len(h.Instances)
		}
	}); err != nil || servers > maxGaugeServers {
		return err
	}
	answer, err := g.planner.Headroom(ctx, Loss{Any: g.planner.Scheduler.Chain().FailureDomain})
	if err != nil {
		return err
	}
	stranded := 0
	if len(answer.Cases) > 0 {
		stranded = answer.Cases[0].Counts.Stranded
	}
	r.set(survivesGauge, float64(1-min(answer.FailingCases, 1)))
	r.set(failingGauge, float64(answer.FailingCases))
	r.set(serversGauge, float64(stranded))
	r.set(volumesGauge, float64(answer.mostVolumesLost))
	return nil
}
