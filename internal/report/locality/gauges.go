package locality

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/internal/match/volumestate"
)

// scrapeTimeout bounds the making of a report for a scrape.
const scrapeTimeout = 5 * time.Second

var (
	serversGauge = prometheus.NewDesc("berth_locality_servers", "Servers that have a volume.", nil, nil)
	awayGauge    = prometheus.NewDesc("berth_locality_servers_away",
		"Servers with a volume on another compute host, unless its locality mode is disabled.", nil, nil)
	volumeGauge = prometheus.NewDesc("berth_locality_volume_gigabytes", "Size of servers' volumes, by where they are.",
		[]string{"state"}, nil)
	ageGauge = prometheus.NewDesc("berth_locality_age_seconds", "Age of the locality report.", nil, nil)
)

// Describe makes a Monitor a [prometheus.Collector].
func (m *Monitor) Describe(out chan<- *prometheus.Desc) {
	for _, gauge := range []*prometheus.Desc{serversGauge, awayGauge, volumeGauge, ageGauge} {
		out <- gauge
	}
}

// Collect never calls a live cloud. Until there is a report it gives nothing,
// as zeros would say that all is well.
func (m *Monitor) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	report := m.Current(ctx)
	if report == nil {
		return
	}
	set := func(gauge *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	}
	sum := report.Summary
	set(serversGauge, float64(sum.Servers))
	set(awayGauge, float64(sum.ServersAway))
	set(ageGauge, time.Since(report.ObservedAt).Seconds())
	for state, gb := range map[volumestate.State]float64{
		volumestate.Local: sum.LocalGB, volumestate.Away: sum.AwayGB, "disabled": sum.DisabledGB,
		volumestate.Shared: sum.SharedGB, volumestate.Unmapped: sum.UnmappedGB,
	} {
		set(volumeGauge, gb, string(state))
	}
}
