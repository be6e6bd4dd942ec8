// Package openstack reads host state from a live cloud: capacity and usage from
// Placement, services, aggregates and groups from Nova's API or its databases, and pools from Cinder.
//
// The files named api_* read Nova through its API, and those named db_* from its databases.
package openstack

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/support/cache"
)

// Options tune a [Source]. The zero value of each is its default.
type Options struct {
	// RefreshInterval is the pause between refreshes. Default 5 s.
	RefreshInterval time.Duration
	// CacheTTL is how long a flavor, image or volume type is kept. Default one minute.
	CacheTTL time.Duration
	// Concurrency is how many providers or servers are read at once. Default 8.
	Concurrency int
	// Cells, if set, is read in place of Nova's API, and gives the facts that the API lacks.
	Cells *novadb.Cells
	// ImageProperties counts the image properties of each host's instances, which is costly. It needs Cells.
	ImageProperties bool
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// OnRefresh, if set, is called after each refresh of [Source.Run].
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
	// cinderAsks is [Source.AsksBerth].
	cinderAsks atomic.Bool

	// databases is nil without Options.Cells.
	databases databases
	// dbReader is set while Run reads the databases.
	dbReader atomic.Pointer[dbReader]
	// requested is the refresh that callers of Refresh wait for, and that has not begun. wake tells Run of it.
	requested atomic.Pointer[requestedRefresh]
	wake      chan struct{}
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
	s := &Source{
		api:         session,
		options:     options,
		flavors:     cache.New[*hoststate.Flavor](cacheSize),
		images:      cache.New[*hoststate.Image](cacheSize),
		volumeTypes: cache.New[*hoststate.VolumeType](cacheSize),
		wake:        make(chan struct{}, 1),
	}
	if options.Cells != nil {
		s.databases = options.Cells
	}
	return s
}

// failureLog logs a failure when it begins, once a minute while it lasts, and when it ends.
type failureLog struct {
	logger   *slog.Logger
	what     string
	loggedAt time.Time
}

func (o *failureLog) note(err error) {
	switch {
	case err != nil && time.Since(o.loggedAt) >= time.Minute:
		o.logger.Warn("cannot refresh "+o.what+"; keeping what was last read", "error", err)
		o.loggedAt = time.Now()
	case err == nil && !o.loggedAt.IsZero():
		o.logger.Info("refreshing " + o.what + " again")
		o.loggedAt = time.Time{}
	}
}
