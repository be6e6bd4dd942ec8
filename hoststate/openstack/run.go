package openstack

import (
	"context"
	"time"

	"github.com/berth/berth/hoststate"
)

// wantedRefresh has its outcome in err once done is closed.
type wantedRefresh struct {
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
	health := outage{logger: s.options.Logger, what: "host state"}
	for {
		began, wanted := time.Now(), s.wanted.Swap(nil)
		pools.start(ctx)
		err := refresh(ctx, wanted != nil)
		if wanted != nil {
			wanted.err = err
			close(wanted.done)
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

// pause lasts until the next refresh is due or wanted. It reports false if ctx ended first.
func (s *Source) pause(ctx context.Context) bool {
	due := time.After(s.options.RefreshInterval)
	for s.wanted.Load() == nil {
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
		m := newMirror(s, sink, pools)
		s.mirror.Store(m)
		return m.refresh, func() { s.mirror.Store(nil); m.surveys.Wait() }
	}
	reader := newReader(s.api, s.options)
	return func(ctx context.Context, _ bool) error {
		cloud, err := reader.read(ctx, sink.Pending)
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
	var wanted *wantedRefresh
	for wanted == nil {
		s.wanted.CompareAndSwap(nil, &wantedRefresh{done: make(chan struct{})})
		wanted = s.wanted.Load()
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-wanted.done:
		return wanted.err
	}
}

// RefreshHosts reads some hosts again and publishes them, beside any refresh that is under way.
// It ignores names that were never published. Without [Options.Cells] it is [Source.Refresh].
func (s *Source) RefreshHosts(ctx context.Context, names ...string) error {
	if m := s.mirror.Load(); m != nil {
		return m.refreshHosts(ctx, names)
	}
	return s.Refresh(ctx)
}

// Touch has the next refresh look at a compute service's host, whose instances have changed.
// It never blocks.
func (s *Source) Touch(host string) {
	if m := s.mirror.Load(); m != nil {
		select {
		case m.touched <- host:
		default: // The databases show nearly all that a touch does.
		}
	}
}

// Read reads the whole cloud once. Unlike a refresh, it fails if Cinder or a cell does.
func (s *Source) Read(ctx context.Context) (cloud *hoststate.Cloud, err error) {
	if s.databases != nil {
		cloud, err = readOnce(ctx, s)
	} else {
		cloud, err = newReader(s.api, s.options).read(ctx, func() []hoststate.Pending { return nil })
	}
	if err != nil {
		return nil, err
	}
	if cloud.Pools, err = s.Pools(ctx); err != nil {
		return nil, err
	}
	return cloud, nil
}
