package rebalance

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	plans   *prometheus.CounterVec
	seconds prometheus.Histogram
}

func newMetrics() *metrics {
	m := &metrics{
		plans: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_rebalance_plans_total", Help: "Rebalancing plans, by goal and by whether they reach it.",
		}, []string{"goal", "reached"}),
		seconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "berth_rebalance_plan_duration_seconds",
			Help:    "Time to make a rebalancing plan, with listing the servers.",
			Buckets: []float64{.01, .1, .5, 1, 2.5, 5, 10, 30},
		}),
	}
	for _, goal := range Goals {
		m.plans.WithLabelValues(string(goal), "true")
		m.plans.WithLabelValues(string(goal), "false")
	}
	return m
}

func (m *metrics) count(plan *Plan, took time.Duration) {
	m.plans.WithLabelValues(string(plan.Goal), strconv.FormatBool(plan.Reached)).Inc()
	m.seconds.Observe(took.Seconds())
}

// Describe is part of [prometheus.Collector].
func (m *metrics) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(m, out) }

// Collect is part of [prometheus.Collector].
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.plans.Collect(out)
	m.seconds.Collect(out)
}
