package app

import "github.com/berth/berth/api"

// addPlacement serves /v1/schedule and /v1/claims, and the scheduler's metrics.
func addPlacement(s *service) error {
	api.Placer{Scheduler: s.scheduler, Catalog: s.catalog}.Mount(s.routes)
	s.observe(s.metrics.Decision)
	s.metrics.Gauge("berth_hosts", "Hosts in the host state.", func() float64 { return float64(s.scheduler.Status().Hosts) })
	s.metrics.Gauge("berth_claims", "Claims held.", func() float64 { return float64(s.scheduler.Status().Claims) })
	s.metrics.Gauge("berth_host_state_age_seconds", "Time since the host state was read from its source.",
		func() float64 { return s.scheduler.Status().Age.Seconds() })
	s.metrics.Gauge("berth_ready", "1 while the host state is loaded and fresh.", func() float64 {
		if s.scheduler.Ready() != nil {
			return 0
		}
		return 1
	})
	s.metrics.Counter("berth_volume_cache_hits_total", "Volumes found without a lookup of their own.", s.catalog.Hits)
	s.metrics.Counter("berth_volume_cache_misses_total", "Volumes that were looked up.", s.catalog.Misses)
	return nil
}
