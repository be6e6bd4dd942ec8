package server

import (
	"context"
	"fmt"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
	"github.com/berth/berth/internal/store/replica"
	"github.com/berth/berth/internal/support/hook"
)

// withHostOverrides lays what rollouts have enabled and disabled over an inventory.
func (s *service) withHostOverrides(from source) source {
	if s.inventory == nil {
		return from
	}
	s.overrides = driver.NewHostOverrides(s.inventory, s.store)
	return s.overrides
}

// addRollouts serves /v1/rollouts, and runs them whenever this replica has the role.
func addRollouts(s *service) (err error) {
	cfg := s.config.Rollout
	engine := &rollout.Engine{
		Scheduler: s.scheduler, Poll: cfg.PollInterval, MoveTimeout: cfg.MoveTimeout, ResolveTimeout: cfg.ResolveTimeout,
		Log: s.log,
	}
	switch {
	case s.openstack != nil:
		engine.Cloud = driver.OpenStack{
			Session: s.cloud, Source: s.openstack, Forget: s.catalog.Forget, Poll: cfg.PollInterval,
		}
	case s.kubernetes != nil:
		engine.Cloud = driver.Kubernetes{Source: s.kubernetes, Timeout: s.config.Source.Timeout}
	case s.inventory != nil:
		engine.Cloud = driver.Inventory{HostOverrides: s.overrides, Scheduler: s.scheduler}
	default:
		return nil
	}
	if engine.Hook, err = s.rolloutHook("rollout.hook", cfg.Hook); err != nil {
		return err
	}
	if engine.JoinHook, err = s.rolloutHook("rollout.join_hook", cfg.JoinHook); err != nil {
		return err
	}
	forwarder, err := s.forwarder()
	if err != nil {
		return err
	}
	api.Rollouts{Engine: engine, Forwarder: forwarder}.Mount(s.routes)
	s.background("rollouts", func(ctx context.Context) error {
		return replica.Keep(ctx, s.store, rollout.Role, s.log, engine.Run)
	})
	return nil
}

func (s *service) rolloutHook(key, target string) (none rollout.Hook, _ error) {
	if target == "" {
		return none, nil
	}
	h, err := hook.New(target, s.config.Rollout.HookTimeout)
	if err != nil {
		return none, BadInput(fmt.Errorf("%s: %w", key, err))
	}
	return h, nil
}
