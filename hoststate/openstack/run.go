package openstack

import (
	"context"
	"time"

	"github.com/berth/berth/hoststate"
)

// requestedRefresh is one that callers of [Source.Refresh] wait for. err is set before done is closed.
type requestedRefresh struct {
	done chan struct{}
	err  error
}

// Run publishes the cloud after every refresh that succeeds, until ctx ends. A
// refresh that fails publishes nothing, so the sink keeps the last good state.
func (s *Source) Run(ctx context.Context, sink hoststate.Sink) error {
	pools := newPoolWatcher(s.api, s.options.Logger)
	defer pools.wait()
	refresh, stop := s.refresher(sink, func(ctx context.Context) []hoststate.Pool {
		latest := pools.latest(ctx)
		s.cinderAsks.Store(PluginMode(latest) == PluginServes)
		return latest
	})
	defer stop()
	health := failureLog{logger: s.options.Logger, what: "host state"}
	for {
		began, requested := time.Now(), s.requested.Swap(nil)
		pools.start(ctx)
		err := refresh(ctx, requested != nil)
		if requested != nil {
			requested.err = err
			close(requested.done)
		}
		if ctx.Err() != nil {
			return nil
		}
		health.note(err)
		if s.options.OnRefresh != nil {
			s.options.OnRefresh(time.Since(began), err)
		}
		if !s.pause(ctx) {
			return nil
		}
	}
}

// pause lasts until the next refresh is due or requested. It reports false if ctx ended first.
func (s *Source) pause(ctx context.Context) bool {
	due := time.After(s.options.RefreshInterval)
	for s.requested.Load() == nil {
		select {
		case <-ctx.Done():
			return false
		case <-due:
			return true
		case <-s.wake:
		}
	}
	return true
}

// refresher returns a function that reads the cloud and publishes it. It is urgent if somebody waits for it.
func (s *Source) refresher(sink hoststate.Sink, pools func(context.Context) []hoststate.Pool) (
	refresh func(ctx context.Context, urgent bool) error, stop func(),
) {
	if s.databases != nil {
		d := newDBReader(s, sink, pools)
		s.dbReader.Store(d)
		return d.refresh, func() { s.dbReader.Store(nil); d.polls.Wait() }
	}
	apiReader := newAPIReader(s.api, s.options)
	return func(ctx context.Context, _ bool) error {
		cloud, err := apiReader.read(ctx, sink.Pending)
		if err != nil {
			return err
		}
		if cloud.Pools = pools(ctx); ctx.Err() == nil {
			sink.Replace(cloud)
		}
		return ctx.Err()
	}, func() {}
}

// Refresh returns once [Source.Run] has published a state that was read wholly after
// the call, or with the reason why that read failed. Concurrent callers share a read.
func (s *Source) Refresh(ctx context.Context) error {
	var requested *requestedRefresh
	for requested == nil {
		s.requested.CompareAndSwap(nil, &requestedRefresh{done: make(chan struct{})})
		requested = s.requested.Load()
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-requested.done:
		return requested.err
	}
}

// RefreshHosts reads some hosts again and publishes them, beside any refresh that is under way.
// It ignores names that were never published. Without [Options.Cells] it is [Source.Refresh].
func (s *Source) RefreshHosts(ctx context.Context, names ...string) error {
	if d := s.dbReader.Load(); d != nil {
		return d.refreshHosts(ctx, names)
	}
	return s.Refresh(ctx)
}

// MarkChanged has the next refresh read a compute service's host, whose instances have changed.
// It never blocks.
func (s *Source) MarkChanged(host string) {
	if d := s.dbReader.Load(); d != nil {
		select {
		case d.marks <- host:
		default: // The queue is full. The next poll finds nearly all such changes anyway.
		}
	}
}

// Read reads the whole cloud once. Unlike a refresh, it fails if Cinder or a cell does.
func (s *Source) Read(ctx context.Context) (cloud *hoststate.Cloud, err error) {
	if s.databases != nil {
		cloud, err = readOnce(ctx, s)
	} else {
		cloud, err = newAPIReader(s.api, s.options).read(ctx, func() []hoststate.Pending { return nil })
	}
	if err != nil {
		return nil, err
	}
	if cloud.Pools, err = s.Pools(ctx); err != nil {
		return nil, err
	}
	return cloud, nil
}
