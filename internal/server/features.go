package server

import (
	"github.com/berth/berth/api"
)

// features add routes and background work to a service that has its store,
// source and scheduler. One that does not apply adds nothing. The order matters, as their comments say.
var features = []func(*service) error{
	addPlacement,
	addBackup,
	addEtcdSpace,
	addDecisions,
	addLocality,
	addRollouts,
	addPlanning,
	addRebalance,
	addOnAttach,
	addUI,
	addAttachments,
	addNova,
	addExtender,
	addWebhook,
	addShim,
	addNovaRPC,
	addCinder,
}

// addPlacement serves /v1/schedule and /v1/claims, and the scheduler's metrics.
func addPlacement(s *service) error {
	s.placer().Mount(s.routes)
	s.observe(s.metrics.Decision)
	s.metrics.Gauge("berth_hosts", "Hosts in the host state.",
		func() float64 { return float64(s.scheduler.Status().Hosts) })
	s.metrics.Gauge("berth_claims", "Claims held.", func() float64 { return float64(s.scheduler.Status().Claims) })
	s.metrics.Gauge("berth_claims_orphaned", "Claims on a host or pool that the source does not list.",
		func() float64 { return float64(s.scheduler.Status().Orphans) })
	s.metrics.Gauge("berth_host_state_age_seconds", "Time since the host state was read from its source.",
		func() float64 { return s.scheduler.Status().Age.Seconds() })
	s.metrics.Flag("berth_ready", "1 while the host state is loaded and fresh.",
		func() bool { return s.scheduler.Ready() == nil })
	s.metrics.Counter("berth_volume_cache_hits_total", "Volumes found without a lookup of their own.", s.catalog.Hits)
	s.metrics.Counter("berth_volume_cache_misses_total", "Volumes that were looked up.", s.catalog.Misses)
	return nil
}

func addBackup(s *service) error {
	api.Backup{Store: s.store}.Mount(s.routes)
	return nil
}

// addShim serves the filter and weigher that run inside nova-scheduler. It goes before addNovaRPC.
func addShim(s *service) error {
	s.compared = s.counterBy("outcome", "berth_shadow_decisions_total",
		"Choices of Nova's that Berth shadowed, by how Berth's compared.", api.ShadowOutcomes...)
	api.Shim{Placer: s.placer(), View: s.scheduler.View, Decisions: s.decisions, Compared: s.compared}.Mount(s.routes)
	return nil
}
