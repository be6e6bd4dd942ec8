package server

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/api"
	"github.com/berth/berth/api/extender"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/store/replica"
	"github.com/berth/berth/internal/support/certs"
)

// openKubernetes calls nothing, so Berth starts while the API server is down.
func (s *service) openKubernetes() (source, error) {
	cfg := s.config.Source
	client, err := kubernetes.Connect(cfg.Kubeconfig)
	if err != nil {
		return nil, badSetting(s.config, "source.kubeconfig", "%w", err)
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
	e.Forward = func(w http.ResponseWriter, r *http.Request) (bool, error) {
		// The scheduler's certificate cannot be passed on.
		if r = r.Clone(r.Context()); s.config.Server.Token != "" {
			r.Header.Set("X-Auth-Token", s.config.Server.Token)
		}
		return s.forwarder.Forward(w, r, extender.Role)
	}
	s.lead("holding room for pods", extender.Role, func(ctx context.Context, _ store.Tables) error {
		return e.Lead(ctx, s.kubernetes)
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
	first, err := loadClients(s.config)
	if err != nil {
		return nil, err
	}
	var clients atomic.Pointer[extender.Clients]
	clients.Store(first)
	s.prepareReload(func(*Settings) (func(), error) {
		next, err := loadClients(s.config)
		return func() { clients.Store(next) }, err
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
	}, nil
}

func loadClients(cfg *config.Config) (*extender.Clients, error) {
	authorities, err := certs.ReadPool(cfg.Extender.ClientCAFile)
	if err != nil {
		return nil, badSetting(cfg, "extender.client_ca_file", "%w", err)
	}
	return &extender.Clients{Authorities: authorities, Names: cfg.Extender.ClientNames}, nil
}
