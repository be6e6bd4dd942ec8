package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/api"
	"github.com/berth/berth/api/extender"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/store/replica"
)

// openKubernetes calls nothing, so Berth starts while the API server is down.
func (s *service) openKubernetes() (source, error) {
	cfg := s.config.Source
	client, err := kubernetes.Connect(cfg.Kubeconfig)
	if err != nil {
		return nil, BadInput(fmt.Errorf("%s: source.kubeconfig: %w", s.config.Origin("source.kubeconfig"), err))
	}
	s.kubernetes = kubernetes.New(client, kubernetes.Options{
		LonghornNamespace: cfg.LonghornNamespace, RefreshInterval: cfg.RefreshInterval, Timeout: cfg.Timeout, Logger: s.log,
		TopologyLabels: strings.Join(cfg.TopologyLabels, ","),
	})
	return s.kubernetes, nil
}

// addExtender serves kube-scheduler.
func addExtender(s *service) error {
	if s.kubernetes == nil {
		return nil
	}
	e := extender.New(s.scheduler, s.kubernetes, s.log)
	forwarder, err := s.forwarder()
	if err != nil {
		return err
	}
	e.Forward = func(w http.ResponseWriter, r *http.Request) (bool, error) {
		// The scheduler's certificate cannot be passed on.
		if r = r.Clone(r.Context()); s.config.Server.Token != "" {
			r.Header.Set("X-Auth-Token", s.config.Server.Token)
		}
		return forwarder.Forward(w, r, extender.Role)
	}
	s.background("holding room for pods", func(ctx context.Context) error {
		return replica.Keep(ctx, s.store, extender.Role, s.log, func(ctx context.Context, _ store.Tables) error {
			return e.Lead(ctx, s.kubernetes)
		})
	})
	s.background("waking pods", e.Run)
	if s.config.Extender.ClientCAFile == "" {
		if s.config.Server.Token != "" {
			s.log.Warn("kube-scheduler cannot send server.token: set extender.client_ca_file")
		}
		e.Mount(s.routes.Operator)
		return nil
	}
	admit, err := s.admitByCertificate()
	if err == nil {
		e.Mount(s.routes.Public.With(admit))
	}
	return err
}

// admitByCertificate returns middleware whose authorities are read again on a reload.
func (s *service) admitByCertificate() (func(http.Handler) http.Handler, error) {
	var clients atomic.Pointer[extender.Clients]
	load := func() error {
		loaded, err := loadClients(s.config)
		if err == nil {
			clients.Store(loaded)
		}
		return err
	}
	s.onReload(func(*Settings) {
		if err := load(); err != nil {
			s.log.Error("the old client authorities stay", "cause", err)
		}
	})
	return func(next http.Handler) http.Handler {
		return api.Handle(func(w http.ResponseWriter, r *http.Request) error {
			err := clients.Load().Check(r)
			if err != nil && replica.Forwarded(r) && s.config.Server.Token != "" {
				_, err = s.auth.Identify(r)
			}
			if err == nil {
				next.ServeHTTP(w, r)
			}
			return err
		})
	}, load()
}

func loadClients(cfg *config.Config) (*extender.Clients, error) {
	trusted, err := Trusting(cfg.Extender.ClientCAFile)
	if err != nil {
		return nil, BadInput(fmt.Errorf("%s: extender.client_ca_file: %w", cfg.Origin("extender.client_ca_file"), err))
	}
	return &extender.Clients{Authorities: trusted.RootCAs, Names: cfg.Extender.ClientNames}, nil
}
