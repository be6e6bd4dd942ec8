package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
)

// Read lists the whole cluster once, in place of [Source.Run]. Like Run, it
// keeps trying until ctx ends.
func (s *Source) Read(ctx context.Context) (*hoststate.Cloud, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	sink := collectingSink{stop: stop}
	if err := s.Run(running, &sink); err != nil || !sink.whole() {
		return nil, fmt.Errorf("%w: %w", errNotLoaded, cmp.Or(err, context.Cause(ctx)))
	}
	return sink.cloud, nil
}

// collectingSink joins the batches of the first report, which ends with the one that has a time of observation.
type collectingSink struct {
	cloud *hoststate.Cloud
	stop  func()
}

func (f *collectingSink) whole() bool { return f.cloud != nil && !f.cloud.ObservedAt.IsZero() }

func (f *collectingSink) Replace(cloud *hoststate.Cloud) { f.cloud = cloud }

func (f *collectingSink) Update(change hoststate.Change) {
	if f.whole() {
		return
	}
	for _, update := range change.Hosts {
		f.cloud.Hosts, f.cloud.Pools = append(f.cloud.Hosts, update.Host), append(f.cloud.Pools, update.Pools...)
	}
	if f.cloud.ObservedAt = change.ObservedAt; f.whole() {
		f.stop()
	}
}

func (*collectingSink) Pending() []hoststate.Pending { return nil }

// Storage lists all that [Source.Volume] and [Source.VolumeType] would find now.
func (s *Source) Storage(ctx context.Context) (volumes []hoststate.Volume, types []hoststate.VolumeType) {
	s.cluster.mu.RLock()
	names, classes := slices.Sorted(maps.Keys(s.cluster.volumes.rows)), slices.Sorted(maps.Keys(s.cluster.classes.rows))
	s.cluster.mu.RUnlock()
	// A lookup fails only for what has just been deleted.
	for _, name := range names {
		if v, err := s.Volume(ctx, name); err == nil {
			volumes = append(volumes, *v)
		}
	}
	for _, name := range classes {
		if t, err := s.VolumeType(ctx, name); err == nil {
			types = append(types, hoststate.VolumeType{Name: name, ExtraSpecs: t.ExtraSpecs})
		}
	}
	return volumes, types
}
