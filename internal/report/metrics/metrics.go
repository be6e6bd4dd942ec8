// Package metrics holds the Prometheus metrics of the scheduling service.
// docs/monitoring.md lists them. No label holds a host, project or instance.
package metrics

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
)

// Metrics is one service's registry. It is safe for concurrent use.
type Metrics struct {
	// Registry takes the metrics of further features.
	Registry *prometheus.Registry

	requests, decisions, removed, calls, reloads *prometheus.CounterVec
	requestSeconds, callSeconds, refreshSeconds  *prometheus.HistogramVec
	decisionSeconds                              prometheus.Histogram
}

// From a decision on a small cloud to a call that times out.
var seconds = []float64{.00005, .0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}

const needsRestart = "needs_restart"

// New returns a registry that also has the Go runtime's and the process's metrics.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	timer := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}, labels)
	}
	m := &Metrics{
		Registry:       registry,
		requests:       counter("berth_http_requests_total", "HTTP requests, by route and status.", "route", "status"),
		requestSeconds: timer("berth_http_request_duration_seconds", "Time to answer an HTTP request.", "route"),
		decisions:      counter("berth_decisions_total", "Scheduling decisions, by outcome.", "outcome", "dry_run"),
		removed:        counter("berth_filter_hosts_removed_total", "Hosts that a filter removed.", "filter"),
		calls: counter("berth_cloud_calls_total", "Attempts at calls to OpenStack, by service and outcome.",
			"service", "outcome"),
		callSeconds: timer("berth_cloud_call_duration_seconds",
			"Time of one attempt at a call to OpenStack.", "service"),
		refreshSeconds: timer("berth_host_state_refresh_duration_seconds",
			"Time of a refresh from a live source, by outcome.", "outcome"),
		reloads: counter("berth_config_reloads_total", "Reloads of the configuration, by outcome.", "outcome"),
		decisionSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "berth_decision_duration_seconds", Help: "Time to decide, with lookups and the claim's commit.",
			Buckets: seconds,
		}),
	}
	m.startAtZero()
	return m
}

// startAtZero lets a rate see the first event of the series that alerts watch.
func (m *Metrics) startAtZero() {
	for _, outcome := range []scheduler.Code{
		decisions.Placed, scheduler.NoValidHost, scheduler.Unavailable, scheduler.QueueFull, scheduler.Internal,
	} {
		m.decisions.WithLabelValues(string(outcome), "false")
	}
	for _, outcome := range []openstack.Outcome{
		openstack.OutcomeOK, openstack.OutcomeServerError, openstack.OutcomeNoAnswer,
	} {
		m.calls.WithLabelValues(string(openstack.Cinder), string(outcome))
	}
	m.reloads.WithLabelValues("failed")
	m.reloads.WithLabelValues(needsRestart)
	for _, status := range []string{"401", "403"} {
		m.requests.WithLabelValues("/v1/nova/select", status)
		m.requests.WithLabelValues("/v1/cinder/select", status)
	}
}

// Handler serves the registry.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// Request counts an answer. route is a pattern, or "" if none matched.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	route = cmp.Or(route, "none")
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.requestSeconds.WithLabelValues(route).Observe(took.Seconds())
}

// Decision counts a call to the scheduler, from whichever front door.
func (m *Metrics) Decision(o scheduler.Outcome) {
	m.decisions.WithLabelValues(decisions.OutcomeOf(o), strconv.FormatBool(o.Request.DryRun)).Inc()
	m.decisionSeconds.Observe(o.Took.Seconds())
	if o.Decision == nil {
		return
	}
	for _, filter := range o.Decision.Filters {
		m.removed.WithLabelValues(filter.Name).Add(float64(max(0, filter.In-filter.Out)))
	}
}

// CloudCall is for [openstack.Options.OnCall].
func (m *Metrics) CloudCall(service openstack.Service, outcome openstack.Outcome, took time.Duration) {
	m.calls.WithLabelValues(string(service), string(outcome)).Inc()
	m.callSeconds.WithLabelValues(string(service)).Observe(took.Seconds())
}

// Reload counts an attempt to reload the configuration.
func (m *Metrics) Reload(err error) { m.reloads.WithLabelValues(outcomeOf(err)).Inc() }

// ReloadNeedsRestart counts, in Reload's place, a reload that left some changed settings without effect.
func (m *Metrics) ReloadNeedsRestart() { m.reloads.WithLabelValues(needsRestart).Inc() }

// Refresh counts an attempt to read the host state.
func (m *Metrics) Refresh(took time.Duration, err error) {
	m.refreshSeconds.WithLabelValues(outcomeOf(err)).Observe(took.Seconds())
}

func outcomeOf(err error) string {
	if err != nil {
		return "failed"
	}
	return "ok"
}

// Gauge adds a gauge that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() float64) {
	promauto.With(m.Registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
}

// Broker adds the gauge that says whether Berth is connected to Nova's broker.
func (m *Metrics) Broker(connected func() bool) {
	m.Flag("berth_nova_rpc_connected", "1 while Berth takes messages from Nova's broker.", connected)
}

// Flag adds a gauge that is 1 or 0.
func (m *Metrics) Flag(name, help string, read func() bool) {
	m.Gauge(name, help, func() float64 {
		if read() {
			return 1
		}
		return 0
	})
}

// Counter adds a counter that is kept elsewhere and read at each scrape.
func (m *Metrics) Counter(name, help string, read func() uint64) {
	promauto.With(m.Registry).NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 {
		return float64(read())
	})
}
