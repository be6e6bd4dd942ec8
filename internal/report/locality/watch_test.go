package locality

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/scheduler"
)

const refresh = 5 * time.Second

func (c *fakeCloud) Server(_ context.Context, id string) (*openstack.Server, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, "server "+id)
	if at := slices.IndexFunc(c.servers, func(s openstack.Server) bool { return s.ID == id }); at >= 0 {
		return new(c.servers[at]), nil
	}
	return nil, hoststate.ErrNotFound
}

func (c *fakeCloud) ServersChangedSince(_ context.Context, since time.Time) ([]openstack.Server, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, "nova")
	return slices.DeleteFunc(slices.Clone(c.servers), func(s openstack.Server) bool { return c.changedAt[s.ID].Before(since) }), nil
}

func (c *fakeCloud) VolumesChangedSince(_ context.Context, since time.Time) ([]hoststate.Volume, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, "cinder")
	return slices.DeleteFunc(slices.Clone(c.volumes), func(v hoststate.Volume) bool { return c.changedAt[v.ID].Before(since) }), c.feedErr
}

func (c *fakeCloud) VolumeType(_ context.Context, name string) (*hoststate.VolumeType, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &hoststate.VolumeType{ExtraSpecs: map[string]string{modeSpec: name}}, c.typeErr
}

// watched is a running monitor of the servers 1, 2 and 3 on a. The volume v is on b and detached, and 3 has w, on a.
type watched struct {
	*fakeCloud
	monitor *Monitor
	log     *strings.Builder
}

func watch(t *testing.T) watched {
	w := watched{log: &strings.Builder{}, fakeCloud: &fakeCloud{
		servers: []openstack.Server{{ID: "1", Host: "a"}, {ID: "2", Host: "a"}, {ID: "3", Host: "a", VolumeIDs: []string{"w"}}},
		volumes: []hoststate.Volume{
			{ID: "v", Host: "b@lvm#p", SizeGB: 4}, {ID: "w", Host: "a@lvm#p", SizeGB: 1, AttachedTo: []string{"3"}},
		},
		changedAt: map[string]time.Time{},
	}}
	w.monitor = NewMonitor(OpenStack{Cloud: w}, w, time.Hour)
	w.monitor.ChangeInterval = refresh
	w.monitor.Modes = &Modes{Chain: func() *scheduler.Chain { return &scheduler.Chain{} }, Types: w}
	go func() { _ = w.monitor.Run(t.Context(), slog.New(slog.NewTextHandler(w.log, nil))) }()
	w.pass(time.Second)
	return w
}

// pass lets time go by. The lock orders what the test has read with what the monitor does next.
func (w watched) pass(d time.Duration) {
	w.mu.Lock()
	w.calls = nil
	w.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
}

// after makes a change, stamps some ids, and returns the strays of one refresh later.
func (w watched) after(change func(), ids ...string) (strays []string) {
	w.mu.Lock()
	change()
	for _, id := range ids {
		w.changedAt[id] = time.Now()
	}
	w.mu.Unlock()
	w.pass(refresh)
	for s := range w.monitor.Latest().Strays() {
		strays = append(strays, s.Server.InstanceID+s.Volume.ID+map[bool]string{true: " migrated"}[s.Volume.Migrated])
	}
	return strays
}

func (w watched) attach() {
	w.servers[1].VolumeIDs, w.volumes[0].AttachedTo = []string{"v"}, []string{"2"}
}

func (w watched) logged() int {
	return strings.Count(w.log.String(), "a volume is away from its server")
}

func TestChangesShowWithinARefresh(t *testing.T) {
	for name, play := range map[string]func(*testing.T, watched){
		"an attach, which only Cinder tells of, is logged once and lists nothing": func(t *testing.T, w watched) {
			assert.Equal(t, []string{"2v"}, w.after(w.attach, "v"))
			assert.Equal(t, []string{"cinder", "nova", "server 2"}, w.calls)
			assert.Equal(t, Summary{Servers: 2, ServersAway: 1, LocalGB: 1, AwayGB: 4}, w.monitor.Latest().Summary)
			assert.Equal(t, []string{"2v"}, w.after(func() {}))
			assert.Equal(t, []string{"cinder", "nova"}, w.calls)
			assert.Equal(t, 1, w.reads)
			w.pass(2 * time.Hour)
			w.after(func() {})
			assert.Equal(t, 1, w.logged())
		},
		"a detach that Nova records after Cinder": func(t *testing.T, w watched) {
			w.after(w.attach, "v")
			assert.Equal(t, []string{"2v"}, w.after(func() { w.volumes[0].AttachedTo = nil }, "v"))
			assert.Empty(t, w.after(func() { w.servers[1].VolumeIDs = nil }))
		},
		"a server that moves, and is deleted": func(t *testing.T, w watched) {
			assert.Equal(t, []string{"3w"}, w.after(func() { w.servers[2].Host = "b" }, "3"))
			assert.Empty(t, w.after(func() { w.servers[2].Status = "DELETED" }, "3"))
			assert.Zero(t, w.monitor.Latest().Summary)
		},
		"a volume that leaves its server is marked, until the server moves": func(t *testing.T, w watched) {
			assert.Equal(t, []string{"3w migrated"}, w.after(func() { w.volumes[1].Host = "b@lvm#p" }, "w"))
			w.pass(2 * time.Hour)
			assert.Equal(t, []string{"3w migrated"}, w.after(func() {}))
			assert.Equal(t, []string{"3w"}, w.after(func() { w.servers[2].Host = "c" }, "3"))
		},
		"a volume that need not be local is not logged": func(t *testing.T, w watched) {
			w.after(func() { w.attach(); w.volumes[0].Type = "disabled" }, "v")
			assert.True(t, w.monitor.Latest().Volume("2", "a", "v").LocalityDisabled)
			assert.Equal(t, Summary{Servers: 2, LocalGB: 1, DisabledGB: 4}, w.monitor.Latest().Summary)
			assert.Zero(t, w.logged())
		},
		"a volume that is only hinted is no stray": func(t *testing.T, w watched) {
			assert.Empty(t, w.after(func() { w.servers[0].Hints = hoststate.Hints{hoststate.HintVolume: {"v"}} }, "1"))
			assert.Equal(t, 1, w.monitor.Latest().Summary.ServersAway)
		},
		"an outage loses nothing, and is logged once": func(t *testing.T, w watched) {
			assert.Empty(t, w.after(func() { w.attach(); w.feedErr = errors.New("503") }, "v"))
			w.pass(time.Minute)
			assert.Equal(t, []string{"2v"}, w.after(func() { w.feedErr = nil }))
			assert.Equal(t, 1, strings.Count(w.log.String(), "cannot read what has changed"))
		},
		"nor does a type that cannot be read": func(t *testing.T, w watched) {
			assert.Empty(t, w.after(func() { w.attach(); w.volumes[0].Type, w.typeErr = "fast", errors.New("503") }, "v"))
			w.pass(time.Minute)
			assert.Equal(t, []string{"2v"}, w.after(func() { w.typeErr = nil }))
		},
		"a slow listing neither delays a change nor undoes it": func(t *testing.T, w watched) {
			w.after(func() { w.listingTakes = time.Minute })
			go func() { _, _ = w.monitor.Refresh(t.Context()) }()
			synctest.Wait()
			assert.Equal(t, []string{"2v"}, w.after(w.attach, "v"))
			w.pass(time.Minute - refresh)
			assert.Equal(t, []any{2, 1}, []any{w.reads, w.monitor.Latest().Summary.ServersAway})
		},
		"an old Cinder is asked once, and leaves the report its age": func(t *testing.T, w watched) {
			before := w.monitor.Latest()
			w.after(func() { w.feedErr = fmt.Errorf("406: %w", errors.ErrUnsupported) })
			w.after(func() {})
			assert.Empty(t, w.calls)
			assert.Same(t, before, w.monitor.Latest())
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { play(t, watch(t)) }) })
	}
}
