package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
	"github.com/berth/berth/internal/scheduler"
)

// storage is a Cinder whose migrations go on while Berth is down. It is guarded by its cloudState.
type storage struct {
	*cloudState
	volumes map[string]*rollout.Volume
	// copying is how long a migration lasts, and failing has the volumes whose migrations fail.
	copying time.Duration
	failing map[string]bool
	// asking is how long a request for one takes to arrive.
	asking time.Duration
	// migrations has those that Berth has asked for.
	migrations []migration
	log        strings.Builder
}

type migration struct {
	volume, to   string
	gb           float64
	began, ends  time.Time
	fails, ended bool
}

// locked runs work once the migrations that are due have ended.
func (s *storage) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.migrations {
		if m := &s.migrations[i]; !m.ended && !time.Now().Before(m.ends) {
			v := s.volumes[m.volume]
			if m.ended, v.Busy, v.Migrating, v.MigrationFailed = true, "", false, m.fails; !m.fails {
				v.Host = m.to
			}
		}
	}
	work()
}

func (s *storage) Write(line []byte) (n int, err error) {
	s.locked(func() { n, err = s.log.Write(line) })
	return n, err
}

func (s *storage) list(keep func(*rollout.Volume) bool) (volumes []rollout.Volume) {
	s.locked(func() {
		for _, id := range slices.Sorted(maps.Keys(s.volumes)) {
			if keep(s.volumes[id]) {
				volumes = append(volumes, *s.volumes[id])
			}
		}
	})
	return volumes
}

// storageCloud is a fakeCloud with that Cinder.
type storageCloud struct {
	fakeCloud
	storage *storage
}

func (c storageCloud) withVolumes(server *rollout.Server) {
	for _, v := range c.storage.list(func(v *rollout.Volume) bool { return slices.Contains(v.AttachedTo, server.ID) }) {
		server.Volumes = append(server.Volumes, v.Volume)
	}
}

func (c storageCloud) Server(ctx context.Context, id string) (rollout.Server, error) {
	server, err := c.fakeCloud.Server(ctx, id)
	c.withVolumes(&server)
	return server, err
}

func (c storageCloud) Servers(ctx context.Context, host string) ([]rollout.Server, error) {
	servers, err := c.fakeCloud.Servers(ctx, host)
	for i := range servers {
		c.withVolumes(&servers[i])
	}
	return servers, err
}

func (c storageCloud) Volumes(_ context.Context, host string) ([]rollout.Volume, error) {
	return c.storage.list(func(v *rollout.Volume) bool { return v.Host == poolOn(host) }), c.do(func() {})
}

func (c storageCloud) Volume(_ context.Context, id string) (rollout.Volume, error) {
	return c.storage.list(func(v *rollout.Volume) bool { return v.ID == id })[0], c.do(func() {})
}

func (c storageCloud) VolumeAtRest(ctx context.Context, id string) (*hoststate.Volume, error) {
	v, err := c.Volume(ctx, id)
	if v.Busy != "" {
		return nil, err
	}
	return &v.Volume, err
}

func (c storageCloud) MoveVolume(ctx context.Context, id, pool, _ string) error {
	for s, asked := c.storage, false; ; {
		switch v, err := c.VolumeAtRest(ctx, id); {
		case err != nil:
			return err
		case v == nil:
		case v.Host == pool:
			return nil
		case asked:
			return rollout.Refusal("Cinder left it on " + v.Host)
		default:
			if err := pause(ctx, s.asking); err != nil {
				return err
			}
			asked = true
			s.locked(func() {
				s.volumes[id].Busy, s.volumes[id].Migrating = "Cinder is migrating it", true
				s.migrations = append(s.migrations, migration{
					volume: id, to: pool, gb: v.SizeGB, began: time.Now(), ends: time.Now().Add(s.copying), fails: s.failing[id],
				})
			})
		}
		if err := pause(ctx, s.copying/4); err != nil {
			return err
		}
	}
}

func (c storageCloud) Workloads(ctx context.Context) (workloads []locality.Workload, _ locality.Feed, _ error) {
	servers, err := c.Servers(ctx, "")
	for _, server := range servers {
		w := locality.Workload{ID: server.ID, Host: server.Host, Status: server.Cold}
		for i := range server.Volumes {
			w.Volumes = append(w.Volumes, &server.Volumes[i])
		}
		workloads = append(workloads, w)
	}
	return workloads, nil, err
}

func poolOn(host string) string { return host + "@lvm#p" }

// followRig is a rig with locality.on_attach: move, two volumes and 20 GB at once. A migration takes a minute.
type followRig struct {
	*rig
	*storage
	policy rollout.FollowPolicy
}

func newFollowRig(t tester, cloud string, every time.Duration) *followRig {
	r := &followRig{rig: newRig(t, cloud), policy: rollout.FollowPolicy{Move: true, Budget: 2, MaxMovingGB: 20}}
	r.storage = &storage{
		cloudState: r.likeOpenStack(), volumes: map[string]*rollout.Volume{}, copying: time.Minute, failing: map[string]bool{},
	}
	r.cloud = func(d *driver.Inventory) rollout.Cloud { return storageCloud{fakeCloud{d, r.cloudState}, r.storage} }
	r.equip = func(e *rollout.Engine) {
		monitor := locality.NewMonitor(e.Cloud.(locality.Source), e.Scheduler, every)
		monitor.Modes = &locality.Modes{Chain: e.Scheduler.Chain, Types: r.inv}
		life := r.life
		r.running.Go(func() { _ = monitor.Run(life, slog.New(slog.DiscardHandler)) })
		e.Locality, e.Poll, e.Log = monitor.Latest, every, slog.New(slog.NewTextHandler(r.storage, nil))
		e.SetFollowPolicy(r.policy)
	}
	r.boot()
	return r
}

// attach gives a server a new volume on a host.
func (r *followRig) attach(server, id string, gb float64, host string, changes ...func(*rollout.Volume)) {
	v := &rollout.Volume{Volume: hoststate.Volume{ID: id, SizeGB: gb, Host: poolOn(host), AttachedTo: []string{server}}}
	for _, change := range changes {
		change(v)
	}
	r.locked(func() { r.volumes[id] = v })
}

// migrateByHand does nothing to a volume that is being migrated, and reports whether it has moved.
func (r *followRig) migrateByHand(id, host string) (moved bool) {
	r.locked(func() {
		if v := r.volumes[id]; v.Busy == "" && v.Host != poolOn(host) {
			v.Host, moved = poolOn(host), true
		}
	})
	return moved
}

func (r *followRig) moveByHand(server, host string) {
	req := &scheduler.Request{InstanceIDs: []string{server}, Hosts: []string{host}, Replace: true}
	req.Flavor, req.Move = hoststate.Flavor{VCPUs: 1, MemoryMB: 1024}, true
	_, err := r.Scheduler.Schedule(context.Background(), req)
	require.NoError(r.t, errors.Join(err, r.Scheduler.FinishMove(context.Background(), server)))
}

// holder is the host of a volume.
func (r *followRig) holder(id string) (host string) {
	r.locked(func() { host, _, _ = strings.Cut(r.volumes[id].Host, "@") })
	return host
}

// asked lists Berth's migrations, as "v to a".
func (r *followRig) asked() (moves []string) {
	r.locked(func() {
		for _, m := range r.migrations {
			moves = append(moves, fmt.Sprint(m.volume, " to ", strings.TrimSuffix(m.to, poolOn(""))))
		}
	})
	return moves
}

// verdict is "status: reason", or empty.
func (r *followRig) verdict(id string) string {
	for stray := range r.Locality().Strays() {
		if verdict := r.Verdict(stray); stray.Volume.ID == id && verdict != nil {
			return verdict.Status + ": " + verdict.Reason
		}
	}
	return ""
}

func (r *followRig) logged(text string) (n int) {
	r.locked(func() { n = strings.Count(r.log.String(), text) })
	return n
}

// repairs lists the follower's, newest first.
func (r *followRig) repairs() []rollout.Status {
	list, err := r.List(context.Background())
	require.NoError(r.t, err)
	return slices.DeleteFunc(list, func(s rollout.Status) bool { return !s.Follows })
}
