// Package openstack reads host state from a live cloud: capacity and usage from
// Placement, services, aggregates and groups from Nova, and pools from Cinder.
package openstack

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/cache"
	"github.com/berth/berth/internal/support/wait"
)

// Options tune a [Source]. The zero value of each is its default.
type Options struct {
	// RefreshInterval is the pause between refreshes. Default 5 s.
	RefreshInterval time.Duration
	// CacheTTL is how long a flavor, image or volume type is kept. Default one minute.
	CacheTTL time.Duration
	// Concurrency is how many providers or servers are read at once. Default 8.
	Concurrency int
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// OnRefresh, if set, hears how each refresh of [Source.Run] ended.
	OnRefresh func(took time.Duration, err error)
}

// Source is a [hoststate.Source] and a [hoststate.Catalog]. It is safe for
// concurrent use.
type Source struct {
	api     *openstack.Session
	options Options

	flavors     *cache.Cache[*hoststate.Flavor]
	images      *cache.Cache[*hoststate.Image]
	volumeTypes *cache.Cache[*hoststate.VolumeType]
	// oldCinder says that Cinder refused [clusterMicroversion].
	oldCinder atomic.Bool
}

var (
	_ hoststate.Source  = (*Source)(nil)
	_ hoststate.Catalog = (*Source)(nil)
)

// New returns a source without calling the cloud.
func New(session *openstack.Session, options Options) *Source {
	options.RefreshInterval = cmp.Or(options.RefreshInterval, 5*time.Second)
	options.CacheTTL = cmp.Or(options.CacheTTL, time.Minute)
	options.Concurrency = cmp.Or(options.Concurrency, 8)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	return &Source{
		api:         session,
		options:     options,
		flavors:     cache.New[*hoststate.Flavor](cacheSize),
		images:      cache.New[*hoststate.Image](cacheSize),
		volumeTypes: cache.New[*hoststate.VolumeType](cacheSize),
	}
}

// Run publishes the cloud after every refresh that succeeds, until ctx ends. A
// refresh that fails publishes nothing, so the sink keeps the last good state.
func (s *Source) Run(ctx context.Context, sink hoststate.Sink) error {
	reader := newReader(s.api, s.options)
	pools := newPoolWatcher(s.api, s.options.Logger)
	defer pools.wait()
	health := outage{logger: s.options.Logger, what: "host state"}
	for {
		began := time.Now()
		pools.start(ctx)
		cloud, err := reader.read(ctx, sink.Pending)
		if err == nil {
			cloud.Pools = pools.latest(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err == nil {
			sink.Replace(cloud)
		}
		health.note(err)
		if s.options.OnRefresh != nil {
			s.options.OnRefresh(time.Since(began), err)
		}
		if !wait.Sleep(ctx, s.options.RefreshInterval) {
			return nil
		}
	}
}

// Read reads the whole cloud once. Unlike a refresh, it fails if Cinder does.
func (s *Source) Read(ctx context.Context) (*hoststate.Cloud, error) {
	cloud, err := newReader(s.api, s.options).read(ctx, func() []hoststate.Pending { return nil })
	if err != nil {
		return nil, err
	}
	if cloud.Pools, err = s.Pools(ctx); err != nil {
		return nil, err
	}
	return cloud, nil
}

// outage logs a failure when it begins, once a minute while it lasts, and when it ends.
type outage struct {
	logger   *slog.Logger
	what     string
	loggedAt time.Time
}

func (o *outage) note(err error) {
	switch {
	case err != nil && time.Since(o.loggedAt) >= time.Minute:
		o.logger.Warn("cannot refresh "+o.what+"; keeping what was last read", "error", err)
		o.loggedAt = time.Now()
	case err == nil && !o.loggedAt.IsZero():
		o.logger.Info("refreshing " + o.what + " again")
		o.loggedAt = time.Time{}
	}
}
