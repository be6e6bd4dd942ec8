package server

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/rollout"
)

// addOnAttach applies locality.on_attach, and serves the report with its verdicts. It goes after addLocality and addRollouts.
func addOnAttach(s *service) error {
	apply := func(cfg config.Locality) {
		move := cfg.OnAttach == config.OnAttachMove
		if s.openstack != nil {
			s.rollouts.SetFollowPolicy(rollout.FollowPolicy{Move: move, Budget: cfg.MoveBudget, MaxMovingGB: cfg.MaxMovingGB})
		} else if move {
			s.log.Warn("locality.on_attach is move, but only OpenStack's volumes can be migrated")
		}
	}
	apply(s.config.Locality)
	s.onReload(func(next *Settings) { apply(next.Config.Locality) })
	if s.locality == nil {
		return nil
	}
	forwarder, err := s.forwarder()
	api.Locality{Monitor: s.locality, Engine: s.rollouts, Forwarder: forwarder}.Mount(s.routes)
	return err
}
