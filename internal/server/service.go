package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth/berth/api"
	"github.com/berth/berth/api/nova"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/hoststate/kubernetes"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/report/metrics"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/scheduler/volumecache"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/store/replica"
	"github.com/berth/berth/internal/support/wait"
)

// service is what `berth serve` runs, and what a feature builds on. Its methods
// are for start-up only.
type service struct {
	// config is as it was at start-up; see onReload.
	config    *config.Config
	log       *slog.Logger
	metrics   *metrics.Metrics
	store     store.Store
	catalog   *volumecache.Cache
	scheduler *scheduler.Scheduler
	decisions *decisions.Log
	auth      api.Auth
	routes    *api.Router
	forwarder replica.Forwarder

	// cloud and openstack are nil unless the source is OpenStack.
	cloud     *openstack.Session
	openstack *openstacksource.Source
	// cells is nil unless Nova's databases are read too.
	cells *novadb.Cells
	// kubernetes is nil unless the source is a cluster.
	kubernetes *kubernetes.Source
	// inventory is nil unless the source is a file or the demo.
	inventory *inventory.Inventory
	// overrides is the inventory with the hosts that rollouts have enabled or disabled.
	overrides *driver.HostOverrides

	locality *locality.Monitor
	rollouts *rollout.Engine
	planner  *planning.Planner

	// compared counts an outcome of shadow mode.
	compared func(outcome string)
	// interceptors answer some of Nova's calls in its place.
	interceptors []nova.Interceptor

	// draining is closed when shutdown begins, for handlers that wait.
	draining chan struct{}

	// doors take requests, other than over HTTP. They stop before the workers, which those requests need.
	doors     []worker
	workers   []worker
	observers []func(scheduler.Outcome)
	reloaders []func(*Settings) (apply func(), _ error)
	closers   []func() error
}

// background runs work while the service does. Its context ends once requests
// have drained, and the scheduler outlasts it. An error stops the service.
func (s *service) background(name string, work func(context.Context) error) {
	s.workers = append(s.workers, worker{name, work})
}

// every does work now and after each pause, unless that is 0. It logs a failure when it begins and when it ends.
func (s *service) every(pause time.Duration, what string, work func(context.Context) error) {
	s.background(what, func(ctx context.Context) error {
		for failing := false; pause > 0; {
			err := work(ctx)
			switch {
			case ctx.Err() != nil:
			case err != nil && !failing:
				s.log.Warn("cannot "+what, "error", err)
			case err == nil && failing:
				s.log.Info("can " + what + " again")
			}
			if failing = err != nil; !wait.Sleep(ctx, pause) {
				break
			}
		}
		return nil
	})
}

// observe has see called, concurrently, after every decision. It must be quick.
func (s *service) observe(see func(scheduler.Outcome)) { s.observers = append(s.observers, see) }

// onReload has apply called with each good configuration that SIGHUP brings.
func (s *service) onReload(apply func(*Settings)) {
	s.prepareReload(func(next *Settings) (func(), error) { return func() { apply(next) }, nil })
}

// prepareReload is onReload for a step that can fail. Then the reload changes nothing at all.
func (s *service) prepareReload(prepare func(*Settings) (apply func(), _ error)) {
	s.reloaders = append(s.reloaders, prepare)
}

// onClose has release called at the very end, last added first.
func (s *service) onClose(release func() error) { s.closers = append(s.closers, release) }

func (s *service) close() (err error) {
	for _, release := range slices.Backward(s.closers) {
		err = errors.Join(err, release())
	}
	return err
}

func newService(cfg *config.Config, log *slog.Logger) *service {
	return &service{config: cfg, log: log, metrics: metrics.New(), draining: make(chan struct{})}
}

// assemble starts nothing. Whether or not it succeeds, close must be called.
func (s *service) assemble(chain *scheduler.Chain, toReplicas http.RoundTripper) error {
	if err := checkNovaRPC(s.config); err != nil {
		return err
	}
	from, err := s.openSource()
	if err != nil {
		return err
	}
	if s.store, err = s.openStore(); err != nil {
		return err
	}
	s.onClose(s.store.Close)
	s.forwarder = replica.Forwarder{Store: s.store, Transport: toReplicas}
	s.addScheduler(chain, s.withHostOverrides(from))
	s.addRouter()
	for _, add := range features {
		if err := add(s); err != nil {
			return err
		}
	}
	return nil
}

func (s *service) addScheduler(chain *scheduler.Chain, from source) {
	cfg := s.config
	s.catalog = volumecache.New(from, volumecache.Options{
		Size: cfg.VolumeAffinity.CacheSize, TTL: cfg.VolumeAffinity.CacheTTL, Timeout: cfg.Source.Timeout,
	})
	options := scheduler.Options{
		Chain: chain, Catalog: s.catalog, Store: s.store, Settings: policy.Settings(cfg),
		MaxAge: cfg.Source.MaxAge, ClaimTTL: cfg.Claims.TTL, Logger: s.log,
		Observe: func(outcome scheduler.Outcome) {
			for _, see := range s.observers {
				see(outcome)
			}
		},
	}
	if s.openstack != nil {
		options.Cinder, options.DataHosts = s.openstack, func(id string) []string { return s.locality.DataHosts(id) }
	}
	s.scheduler = scheduler.New(options)
	s.onReload(func(next *Settings) {
		s.scheduler.SetChain(next.Chain)
		s.scheduler.Relocate(next.Config.VolumeAffinity.HostMap, next.Config.VolumeAffinity.SharedBackends)
	})
	s.background("host state", func(ctx context.Context) error { return from.Run(ctx, s.scheduler) })
}

func (s *service) addRouter() {
	server := s.config.Server
	s.auth = api.Auth{Token: server.Token}
	if s.cloud != nil {
		s.auth = api.Auth{Keystone: s.cloud, Access: new(api.Access(s.config.Access))}
		if server.Token != "" {
			s.log.Warn("server.token is not used: callers are checked with Keystone")
		}
	}
	s.routes = api.NewRouter(api.Options{
		Log: s.log, Metrics: s.metrics, Auth: s.auth, Ready: s.scheduler.Ready,
		MaxConcurrent: server.MaxConcurrentRequests, Timeout: server.RequestTimeout,
	})
}

func (s *service) placer() api.Placer { return api.Placer{Scheduler: s.scheduler, Catalog: s.catalog} }

// counterBy adds a counter with one label. The usual values of that are exported from the start, as 0.
func (s *service) counterBy(label, name, help string, usual ...string) (count func(value string)) {
	counter := promauto.With(s.metrics.Registry).NewCounterVec(
		prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range usual {
		counter.WithLabelValues(value)
	}
	return func(value string) { counter.WithLabelValues(value).Inc() }
}
