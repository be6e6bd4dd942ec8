package rollout_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/hook"
)

const poll = time.Second

type tester interface {
	require.TestingT
	Cleanup(func())
}

// hookFunc is a program with an hour to run.
type hookFunc func(ctx context.Context, call hookCall) error

type hookCall struct {
	Host, Action string
	Left         []rollout.Left
}

func (f hookFunc) Run(ctx context.Context, call hook.Call) (hook.Result, error) {
	var input hookCall
	if err := json.Unmarshal(call.Input, &input); err != nil {
		return hook.Result{}, err
	}
	return hook.Result{Output: "output of " + call.Env["BERTH_HOST"]}, f(ctx, input)
}

func (hookFunc) Timeout() time.Duration { return time.Hour }
func (hookFunc) IsWebhook() bool        { return false }

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// rig is an engine and a scheduler on an inventory, under synctest's clock.
type rig struct {
	*rollout.Engine
	t   tester
	inv *inventory.Inventory
	// tables has the claims and the hosts' states, and so stands for the cloud. journal has the rollouts.
	tables, journal store.Tables
	// hook takes a minute unless it is replaced before boot.
	hook rollout.Hook
	// cloud, if set, stands between the engine and the inventory.
	cloud func(*driver.Inventory) rollout.Cloud
	plain *driver.Inventory
	// equip, if set, is given each engine before it runs.
	equip func(*rollout.Engine)

	// life ends with all processes, and resign ends the present one's leadership.
	life         context.Context
	running      sync.WaitGroup
	stop, resign func()
	// processes have numbers for names. Those below firstAlive have ended.
	processes, firstAlive int
}

func newRig(t tester, cloud string) *rig {
	inv, err := inventory.Parse("cloud.yaml", []byte(cloud))
	require.NoError(t, err)
	r := &rig{t: t, inv: inv, tables: store.NewMemory(), journal: &flakyStore{Tables: store.NewMemory()}, stop: func() {}}
	r.hook = hookFunc(func(ctx context.Context, _ hookCall) error { return pause(ctx, time.Minute) })
	t.Cleanup(func() { r.stop() })
	return r
}

// boot starts all afresh on the same store.
func (r *rig) boot() *rig {
	r.stop()
	cfg := config.Default()
	cfg.FilterScheduler.ExtraFilters = []string{"DifferentHostFilter"}
	chain, _, err := policy.Build(cfg, nil, nil)
	require.NoError(r.t, err)
	s := scheduler.New(scheduler.Options{
		Chain: chain, Catalog: r.inv, Store: r.tables, Settings: policy.Settings(cfg), Logger: slog.New(slog.DiscardHandler),
	})
	plain := driver.NewInventory(driver.NewHostOverrides(r.inv, r.tables), s)
	ctx, cancel := context.WithCancel(context.Background())
	r.running.Go(func() { _ = s.Run(ctx) })
	r.running.Go(func() { _ = plain.Run(ctx, s) })
	r.life, r.plain, r.firstAlive, r.resign = ctx, plain, r.processes, func() {}
	r.stop = func() { cancel(); r.running.Wait() }
	require.NoError(r.t, s.WaitReady(ctx))
	return r.failOver()
}

// failOver gives the role to a new process. The last one lives on, and so do its hooks.
func (r *rig) failOver() *rig {
	r.resign()
	firstAlive, journal := r.firstAlive, r.journal
	engine := &rollout.Engine{
		Scheduler: r.plain.Scheduler, Cloud: r.plain, Poll: poll, MoveTimeout: 10 * time.Minute, ResolveTimeout: 5 * time.Minute,
		Log: slog.New(slog.DiscardHandler),
		Attempts: rollout.NewAttempts(journal, strconv.Itoa(r.processes), func(process string) bool {
			number, _ := strconv.Atoi(process)
			return number < firstAlive
		}),
	}
	engine.SetHooks(rollout.Hooks{Host: r.hook, Join: r.hook})
	if r.processes++; r.cloud != nil {
		engine.Cloud = r.cloud(r.plain)
	}
	if r.equip != nil {
		r.equip(engine)
	}
	life := r.life
	leading, cancel := context.WithCancel(life)
	resigned := make(chan struct{})
	r.running.Go(func() { _ = engine.Attempts.Run(life) })
	r.running.Go(func() {
		defer close(resigned)
		for _ = engine.Run(leading, journal); pause(leading, poll) == nil; {
			_ = engine.Run(leading, journal)
		}
	})
	r.Engine, r.resign = engine, func() { cancel(); <-resigned }
	synctest.Wait()
	return r
}

func wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// begin starts an approved rollout, and lets it run for ten seconds.
func (r *rig) begin(spec rollout.Spec) string {
	spec.Approved = true
	status, err := r.Start(context.Background(), spec)
	require.NoError(r.t, err)
	wait(10 * time.Second)
	return status.ID
}

func (r *rig) status(id string) rollout.Status {
	status, err := r.Status(context.Background(), id)
	require.NoError(r.t, err)
	require.NoError(r.t, r.CheckIndexes())
	return status
}

func (r *rig) end(id string, state rollout.State) rollout.Status {
	for began := time.Now(); !r.status(id).State.Ended() && time.Since(began) < 5*time.Hour; {
		wait(10 * time.Second)
	}
	status := r.status(id)
	require.Equal(r.t, state, status.State, "%+v", status)
	return status
}

func (r *rig) slots(id string) (hosts []string) {
	for _, slot := range r.status(id).Slots {
		hosts = append(hosts, slot.Host)
	}
	return hosts
}

// place claims a server of 1 GB with these volumes on a host.
func (r *rig) place(id, host string, hints hoststate.Hints, volumes ...string) {
	req := &scheduler.Request{InstanceIDs: []string{id}, Hosts: []string{host}}
	req.Flavor, req.Hints = hoststate.Flavor{VCPUs: 1, MemoryMB: 1024}, hints
	for _, volume := range volumes {
		req.Volumes = append(req.Volumes, hoststate.VolumeRequest{ID: volume})
	}
	_, err := r.Scheduler.Schedule(context.Background(), req)
	require.NoError(r.t, err)
}

// where lists the hosts that count a server.
func (r *rig) where(id string) string {
	var hosts []string
	require.NoError(r.t, r.Scheduler.View(func(s *hoststate.Snapshot) {
		for _, index := range s.HostsOf(nil, id) {
			hosts = append(hosts, s.At(index).Name)
		}
	}))
	return strings.Join(hosts, " ")
}

func (r *rig) enabled(host string) (enabled bool) {
	require.NoError(r.t, r.plain.Scheduler.View(func(s *hoststate.Snapshot) { enabled = s.Host(host).Enabled }))
	return enabled
}

// hosts lists hosts that each have a pool. A name may be followed by more keys: "a, up: false".
func hosts(memoryMB int, names ...string) string {
	list, pools := "hosts:\n", "pools:\n"
	for _, name := range names {
		list += fmt.Sprintf("  - {name: %s, vcpus: {total: 8}, memory_mb: {total: %d}, disk_gb: {total: 100}}\n", name, memoryMB)
		name, _, _ = strings.Cut(name, ",")
		pools += fmt.Sprintf("  - {name: '%s@lvm#p', total_capacity_gb: 100, free_capacity_gb: 100}\n", name)
	}
	return list + pools
}

func volume(id string, sizeGB int, holders ...string) string {
	var replicas []string
	for _, host := range holders[1:] {
		replicas = append(replicas, "'"+host+"@lvm#p'")
	}
	return fmt.Sprintf("  - {id: %s, size_gb: %d, host: '%s@lvm#p', replicas: [%s]}\n",
		id, sizeGB, holders[0], strings.Join(replicas, ", "))
}

func maintain(budget int, hosts ...string) rollout.Spec {
	return rollout.Spec{Action: rollout.Maintain, Hosts: hosts, Budget: &budget}
}
