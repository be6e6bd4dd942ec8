package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/store/replica"
	"github.com/berth/berth/internal/support/cache"
	"github.com/berth/berth/internal/support/hook"
)

// projectNames is how many names of projects are kept.
const projectNames = 10_000

// withHostOverrides lays what rollouts have enabled and disabled over an inventory.
func (s *service) withHostOverrides(from source) source {
	if s.inventory == nil {
		return from
	}
	s.overrides = driver.NewHostOverrides(s.inventory, s.store)
	return s.overrides
}

// addRollouts serves /v1/rollouts, and runs them whenever this replica is their leader.
func addRollouts(s *service) error {
	cfg := s.config.Rollout
	engine := &rollout.Engine{
		Scheduler: s.scheduler, Poll: cfg.PollInterval, MoveTimeout: cfg.MoveTimeout, ResolveTimeout: cfg.ResolveTimeout,
		Attempts: rollout.NewAttempts(s.store, hook.NameProcess(), s.processEnded), Log: s.log,
	}
	switch {
	case s.openstack != nil:
		engine.Cloud = driver.OpenStack{
			Session: s.cloud, Source: s.openstack, View: s.scheduler.View, Forget: s.catalog.Forget, Poll: cfg.PollInterval,
			Projects: cache.New[string](projectNames),
		}
		engine.Locality = s.locality.Latest
	case s.kubernetes != nil:
		s.rollOutOnKubernetes(engine)
	default:
		file := driver.NewInventory(s.overrides, s.scheduler)
		engine.Cloud = file
		s.onReload(func(*Settings) { file.Relocate() })
	}
	hooks, err := rolloutHooks(cfg)
	if err != nil {
		return BadInput(err)
	}
	engine.SetHooks(hooks)
	s.prepareReload(func(next *Settings) (func(), error) {
		hooks, err := rolloutHooks(next.Config.Rollout)
		return func() { engine.SetHooks(hooks) }, err
	})
	s.rollouts = engine
	s.metrics.Registry.MustRegister(engine)
	api.Rollouts{Engine: engine, Forwarder: s.forwarder}.Mount(s.routes)
	s.background("rollout hooks", engine.Attempts.Run)
	s.lead("rollouts", rollout.Role, engine.Run)
	return nil
}

// rollOutOnKubernetes sets up the driver. With etcd, a replica that knows its own pod also registers as a
// standby, so that a leader can hand over before it drains its own node.
func (s *service) rollOutOnKubernetes(engine *rollout.Engine) {
	cfg := s.config
	engine.StallTimeout, engine.OwnPod = cfg.Rollout.StallTimeout, cfg.Source.OwnPod
	engine.Cloud = driver.Kubernetes{
		Source: s.kubernetes, Timeout: cfg.Source.Timeout, Overdue: cfg.Rollout.StallTimeout,
		Schedulers: cfg.Locality.SchedulerNames,
	}
	if engine.OwnPod == "" && cfg.Source.Kubeconfig == kubernetes.InCluster {
		s.log.Warn("source.own_pod is not set, so a rollout may evict this Berth")
	}
	if engine.OwnPod == "" || len(cfg.Store.EtcdEndpoints) == 0 {
		return
	}
	engine.StandsBy = func(ctx context.Context, pod string) (bool, error) {
		owner, err := s.store.Owner(ctx, rollout.StandbyRole(pod))
		return owner != "", err
	}
	s.background("standing by for rollouts", func(ctx context.Context) error {
		if err := s.scheduler.WaitReady(ctx); err != nil {
			return err
		}
		return replica.Keep(ctx, s.store, rollout.StandbyRole(engine.OwnPod), s.log,
			func(ctx context.Context, _ store.Tables) error { <-ctx.Done(); return ctx.Err() })
	})
}

// processEnded reports whether the Berth that began a hook has exited. Without etcd it must have, as only
// one process at a time can open the store.
func (s *service) processEnded(name string) bool {
	return len(s.config.Store.EtcdEndpoints) == 0 || hook.ProcessEnded(name)
}

func rolloutHooks(cfg config.Rollout) (hooks rollout.Hooks, _ error) {
	open := func(key, target string, into *rollout.Hook) error {
		if target == "" {
			return nil
		}
		h, err := hook.New(target, cfg.HookTimeout)
		if *into = h; err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		return nil
	}
	err := errors.Join(open("rollout.hook", cfg.Hook, &hooks.Host), open("rollout.join_hook", cfg.JoinHook, &hooks.Join))
	return hooks, err
}
