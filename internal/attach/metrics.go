package attach

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	depth                      *prometheus.GaugeVec
	batchSize, wait            *prometheus.HistogramVec
	operations, saved, refused *prometheus.CounterVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	with, kind := promauto.With(registry), []string{"kind"}
	m := &metrics{
		depth: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "berth_attach_queue_depth", Help: "Volume operations that wait for a batch.",
		}, kind),
		batchSize: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "berth_attach_batch_size", Help: "Volume operations in a batch.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 8),
		}, kind),
		wait: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "berth_attach_wait_seconds", Help: "Time from a volume operation's arrival to the start of its batch.",
			Buckets: prometheus.ExponentialBuckets(0.01, 3, 10),
		}, kind),
		operations: with.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_attach_operations_total", Help: "Finished volume operations.",
		}, []string{"kind", "action", "state"}),
		saved: with.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_attach_operations_saved_total",
			Help: "Volume operations that needed no execution of their own.",
		}, []string{"kind", "reason"}),
		refused: with.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_attach_queue_full_total", Help: "Volume operations that were refused with 429.",
		}, kind),
	}
	for _, kind := range []string{string(Server), string(Node)} {
		m.depth.WithLabelValues(kind)
		m.refused.WithLabelValues(kind)
		for _, reason := range []Saving{Repeat, Undone, Already} {
			m.saved.WithLabelValues(kind, string(reason))
		}
	}
	return m
}

func (m *metrics) finished(o Operation) {
	m.operations.WithLabelValues(string(o.Target.Kind), string(o.Action), string(o.State)).Inc()
	if o.Saved != "" {
		m.saved.WithLabelValues(string(o.Target.Kind), string(o.Saved)).Inc()
	}
}
