package server

import (
	"context"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/locality"
)

// features add routes and background work to a service that has its store,
// source and scheduler. Each returns nil if it does not apply.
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
	api.Placer{Scheduler: s.scheduler, Catalog: s.catalog}.Mount(s.routes)
	s.observe(s.metrics.Decision)
	s.metrics.Gauge("berth_hosts", "Hosts in the host state.", func() float64 { return float64(s.scheduler.Status().Hosts) })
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

// addLocality keeps the locality report, and serves its gauges.
func addLocality(s *service) error {
	var monitor *locality.Monitor
	switch {
	case s.openstack != nil:
		monitor = locality.NewMonitor(locality.OpenStack{Cloud: s.openstack}, s.scheduler, s.config.Source.LocalityInterval)
		monitor.ChangeInterval = s.config.Source.RefreshInterval
		monitor.Modes = &locality.Modes{Chain: s.scheduler.Chain, Types: s.catalog}
	case s.kubernetes != nil:
		monitor = locality.Kubernetes{Cluster: s.kubernetes, Ready: s.scheduler.Ready}.Monitor(s.scheduler)
	case s.inventory != nil:
		monitor = locality.Inventory{File: s.inventory, Scheduler: s.scheduler}.Monitor()
	default:
		return nil
	}
	s.locality = monitor
	s.background("locality report", func(ctx context.Context) error { return monitor.Run(ctx, s.log) })
	return s.metrics.Registry.Register(monitor)
}

// addShim serves the filter and weigher that run inside nova-scheduler. It goes before addNovaRPC.
func addShim(s *service) error {
	s.compared = s.outcomes("berth_shadow_decisions_total",
		"Choices of Nova's that Berth shadowed, by how Berth's compared.", api.ShadowOutcomes...)
	api.Shim{
		Placer: api.Placer{Scheduler: s.scheduler, Catalog: s.catalog}, View: s.scheduler.View, Decisions: s.decisions,
		Compared: s.compared,
	}.Mount(s.routes)
	return nil
}
