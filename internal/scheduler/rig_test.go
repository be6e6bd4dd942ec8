package scheduler_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/store"
)

const (
	claimTTL = 5 * time.Minute
	maxAge   = 2 * time.Minute
)

// rig is a running scheduler on an inventory, with a clock that moves only when told.
type rig struct {
	*scheduler.Scheduler
	t     require.TestingT
	inv   *inventory.Inventory
	clock *clock
	stop  func()
}

type clock struct{ nanos atomic.Int64 }

func (c *clock) now() time.Time { return time.Unix(1_800_000_000, c.nanos.Load()) }

func (c *clock) advance(d time.Duration) time.Time {
	c.nanos.Add(int64(d))
	return c.now()
}

type setup struct {
	config  func(*config.Config)
	chain   func(*scheduler.Chain)
	options func(*scheduler.Options)
	store   store.Tables
	clock   *clock
	live    bool
}

type cleaner interface {
	require.TestingT
	Cleanup(func())
}

func start(t cleaner, cloud string, s setup) *rig {
	inv, err := inventory.Parse("cloud.yaml", []byte(cloud))
	require.NoError(t, err)
	return startOn(t, inv, s)
}

func startOn(t cleaner, inv *inventory.Inventory, s setup) *rig {
	cfg := config.Default()
	if s.config != nil {
		s.config(cfg)
	}
	chain, _, err := policy.Build(cfg, nil, nil)
	require.NoError(t, err)
	if s.chain != nil {
		s.chain(chain)
	}
	r := &rig{t: t, inv: inv, clock: s.clock}
	if r.clock == nil {
		r.clock = &clock{}
	}
	options := scheduler.Options{
		Chain: chain, Catalog: inv, Store: s.store, Settings: policy.Settings(cfg),
		MaxAge: maxAge, ClaimTTL: claimTTL, Now: r.clock.now, Logger: slog.New(slog.DiscardHandler),
	}
	if s.options != nil {
		s.options(&options)
	}
	r.Scheduler = scheduler.New(options)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- r.Run(ctx) }()
	r.stop = sync.OnceFunc(func() { cancel(); require.NoError(t, <-done) })
	t.Cleanup(r.stop)
	inv.Cloud.Live = s.live
	r.publish(nil)
	waiting, giveUp := context.WithTimeout(ctx, time.Minute)
	defer giveUp()
	require.NoError(t, r.WaitReady(waiting))
	return r
}

// publish reports, a second later, the inventory's cloud as changed by edit.
func (r *rig) publish(edit func(*hoststate.Cloud)) {
	cloud := r.inv.Cloud
	cloud.Hosts = append([]hoststate.Host{}, cloud.Hosts...)
	cloud.Pools = append([]hoststate.Pool{}, cloud.Pools...)
	cloud.ObservedAt = r.clock.advance(time.Second)
	if edit != nil {
		edit(&cloud)
	}
	r.Replace(&cloud)
}

// running shows an instance of some memory on the cloud's nth host.
func running(nth int, id string, memoryMB int64) func(*hoststate.Cloud) {
	return func(cloud *hoststate.Cloud) {
		h := &cloud.Hosts[nth]
		h.Instances = append([]string{id}, h.Instances...)
		h.MemoryMB.Used += memoryMB
	}
}

func (r *rig) place(req *scheduler.Request) scheduler.Placement {
	decision, err := r.Schedule(context.Background(), req)
	require.NoError(r.t, err)
	return decision.Placements[0]
}

func (r *rig) fail(req *scheduler.Request, code scheduler.Code) scheduler.Error {
	_, err := r.Schedule(context.Background(), req)
	var failure *scheduler.Error
	require.ErrorAs(r.t, err, &failure)
	require.Equal(r.t, code, failure.Code, failure.Message)
	return *failure
}

// claimed lists the ids that have claims. It also waits for any sweep that is due.
func (r *rig) claimed() []string {
	claims, err := r.Claims(context.Background(), "", 0, nil)
	require.NoError(r.t, err)
	ids := []string{}
	for _, c := range claims {
		ids = append(ids, c.InstanceID)
	}
	return ids
}

func (r *rig) usedMB(host string) (used int64) {
	require.NoError(r.t, r.View(func(s *hoststate.Snapshot) { used = s.Host(host).MemoryMB.Used }))
	return used
}

func (r *rig) heldGB(pool string) (held float64) {
	require.NoError(r.t, r.View(func(s *hoststate.Snapshot) { held = s.Pool(pool).HeldGB }))
	return held
}

func ask(memoryMB int64, ids ...string) *scheduler.Request {
	return &scheduler.Request{Request: hoststate.Request{Flavor: hoststate.Flavor{MemoryMB: memoryMB}}, InstanceIDs: ids}
}

func with(req *scheduler.Request, change func(*scheduler.Request)) *scheduler.Request {
	change(req)
	return req
}

func hinted(req *scheduler.Request, key string, values ...string) *scheduler.Request {
	if req.Hints == nil {
		req.Hints = hoststate.Hints{}
	}
	req.Hints[key] = values
	return req
}

func newVolumes(req *scheduler.Request, mode hoststate.Locality, sizes ...float64) *scheduler.Request {
	req.Locality = mode
	for _, size := range sizes {
		req.Volumes = append(req.Volumes, hoststate.VolumeRequest{SizeGB: size})
	}
	return req
}

// hosts writes an inventory of hosts a, b, c… with that much memory.
func hosts(memoryMB ...int) string {
	text := "hosts:\n"
	for i, mb := range memoryMB {
		text += fmt.Sprintf("  - {name: %c, vcpus: {total: 64}, memory_mb: {total: %d}, disk_gb: {total: 1000}}\n", 'a'+i, mb)
	}
	return text
}

func pool(name string, gb int) string {
	return fmt.Sprintf("  - {name: %q, total_capacity_gb: %d, free_capacity_gb: %d}\n", name, gb, gb)
}

func subtests[C any](t *testing.T, cases map[string]C, run func(*testing.T, C)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { run(t, c) })
	}
}
