package app

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth/berth/api"
)

// addShim serves the filter and weigher that run inside nova-scheduler.
func addShim(s *service) error {
	compared := promauto.With(s.metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "berth_shadow_decisions_total", Help: "Choices of Nova's that the shim put to Berth, by how Berth's compared.",
	}, []string{"outcome"})
	for _, outcome := range api.ShadowOutcomes {
		compared.WithLabelValues(outcome)
	}
	api.Shim{
		Placer: api.Placer{Scheduler: s.scheduler, Catalog: s.catalog}, View: s.scheduler.View,
		Compared: func(outcome string) { compared.WithLabelValues(outcome).Inc() },
	}.Mount(s.routes)
	return nil
}
