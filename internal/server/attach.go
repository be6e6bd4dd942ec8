package server

import (
	"context"

	"github.com/berth/berth/api"
	"github.com/berth/berth/api/nova"
	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store/replica"
	"github.com/berth/berth/internal/support/hook"
)

// addAttachments serves the volume queues. It must come before addNova.
func addAttachments(s *service) error {
	cfg := s.config.Attach
	if s.cloud == nil {
		if cfg.Hook != "" {
			s.log.Warn("attach.hook is not used: attaching volumes needs OpenStack as the source")
		}
		return nil
	}
	program, err := loadAttachHook(s.config)
	if err != nil {
		return err
	}
	cloud := attach.OpenStack{Session: s.cloud, NovaTimeout: s.config.Server.RequestTimeout}
	executors := map[attach.Kind]attach.Executor{attach.Server: attach.Servers{Nova: cloud, Cinder: cloud, Log: s.log}}
	var nodes *attach.Nodes
	if program != nil {
		nodes = &attach.Nodes{Cinder: cloud, Hook: program, Concurrency: cfg.Concurrency, Log: s.log}
		executors[attach.Node] = nodes
	}
	queues := attach.New(attach.Options{
		Executors: executors, Merge: cfg.Merge, Depth: cfg.QueueDepth, Retention: cfg.Retention, MaxRecords: cfg.MaxRecords,
		Registry: s.metrics.Registry, Log: s.log,
	})
	api.Attachments{
		Queues: queues, Nodes: nodes, Auth: s.auth, Forwarder: s.forwarder, Draining: s.draining,
	}.Mount(s.routes)
	if cfg.QueueServers {
		servers := &nova.Attachments{
			Queues: queues, Nova: cloud, Versions: s.cloud, Auth: s.auth,
			Forwarder: s.forwarder, Log: s.log,
		}
		s.interceptors = append(s.interceptors, servers.Intercept)
	}
	s.background("attachment queues", func(ctx context.Context) error { return s.runQueues(ctx, queues) })
	return nil
}

// loadAttachHook returns nil if there is none.
func loadAttachHook(cfg *config.Config) (*hook.Hook, error) {
	if cfg.Attach.Hook == "" {
		return nil, nil
	}
	program, err := hook.New(cfg.Attach.Hook, cfg.Attach.HookTimeout)
	if err != nil {
		return nil, badSetting(cfg, "attach.hook", "%w", err)
	}
	return program, nil
}

// runQueues gives accepted operations half of the time for shutting down.
func (s *service) runQueues(ctx context.Context, queues *attach.Queues) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() {
		grace, cancel := context.WithTimeout(running, s.config.Server.ShutdownTimeout/2)
		defer cancel()
		queues.Drain(grace)
		stop()
	})
	return replica.Keep(running, s.store, attach.Role, s.log, queues.Run)
}
