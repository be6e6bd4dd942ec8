package server

import (
	"context"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/rollout"
)

// addLocality keeps the locality report, and serves its gauges.
func addLocality(s *service) error {
	switch cfg := s.config.Source; {
	case s.openstack != nil:
		s.locality = locality.NewMonitor(locality.OpenStack{Cloud: s.openstack}, s.scheduler, cfg.LocalityInterval)
		s.locality.ChangeInterval = cfg.RefreshInterval
		s.locality.Modes = &locality.Modes{Chain: s.scheduler.Chain, Types: s.catalog}
	case s.kubernetes != nil:
		s.locality = locality.Kubernetes{Cluster: s.kubernetes, Ready: s.scheduler.Ready}.Monitor(s.scheduler)
	default:
		s.locality = locality.Inventory{File: s.inventory, Scheduler: s.scheduler}.Monitor()
	}
	s.background("locality report", func(ctx context.Context) error { return s.locality.Run(ctx, s.log) })
	return s.metrics.Registry.Register(s.locality)
}

// addOnAttach applies locality.on_attach, and serves /v1/locality. It goes after addLocality and addRollouts.
func addOnAttach(s *service) error {
	apply := func(cfg config.Locality) {
		move := cfg.OnAttach == config.OnAttachMove
		if s.openstack != nil {
			s.rollouts.SetFollowPolicy(
				rollout.FollowPolicy{Move: move, Budget: cfg.MoveBudget, MaxMovingGB: cfg.MaxMovingGB})
		} else if move {
			s.log.Warn("locality.on_attach is move, but only OpenStack's volumes can be migrated")
		}
	}
	apply(s.config.Locality)
	s.onReload(func(next *Settings) { apply(next.Config.Locality) })
	api.Locality{Monitor: s.locality, Engine: s.rollouts, Forwarder: s.forwarder}.Mount(s.routes)
	return nil
}
