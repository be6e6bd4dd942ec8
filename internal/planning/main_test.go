package planning_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/test/seed"
)

func TestMain(m *testing.M) { seed.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type testingT interface {
	Cleanup(func())
	Context() context.Context
}

// load returns the planner of an inventory, whose scheduler claims in memory.
func load(t testingT, text string, configure ...func(*config.Config)) *planning.Planner {
	return open(t, must(inventory.Parse("cloud.yaml", []byte(text))), configure...)
}

func open(t testingT, file *inventory.Inventory, configure ...func(*config.Config)) *planning.Planner {
	s := scheduler.New(options(file, configure...))
	stopped := make(chan struct{})
	ctx, stop := context.WithCancel(context.Background())
	go func() { _ = s.Run(ctx); close(stopped) }()
	t.Cleanup(func() { stop(); <-stopped })
	return must(planning.OfFile(file, s), file.Run(ctx, s))
}

func options(file *inventory.Inventory, configure ...func(*config.Config)) scheduler.Options {
	cfg := config.Default()
	for _, change := range configure {
		change(cfg)
	}
	chain, _, err := policy.Build(cfg, nil, nil)
	return scheduler.Options{Chain: must(chain, err), Catalog: file, Settings: policy.Settings(cfg)}
}

func withFilters(names ...string) func(*config.Config) {
	return func(cfg *config.Config) { cfg.FilterScheduler.ExtraFilters = names }
}

func withGPUs(cfg *config.Config) {
	cfg.PCI.Alias = []string{`{"name": "gpu", "vendor_id": "10de", "product_id": "20b5", "device_type": "type-PCI"}`}
}

func sized(vcpus, memoryMB int64) *scheduler.Request {
	return &scheduler.Request{Request: hoststate.Request{Flavor: hoststate.Flavor{VCPUs: vcpus, MemoryMB: memoryMB}}}
}

// hosts writes an inventory's first list: h0, h1 and so on, with this much memory and plenty of the rest.
func hosts(memoryMB ...int) string {
	text := "hosts:\n"
	for i, total := range memoryMB {
		text += fmt.Sprintf("  - {name: h%d, vcpus: {total: 64}, memory_mb: {total: %d}, disk_gb: {total: 1000}}\n", i, total)
	}
	return text
}

// boot claims a server on a host.
func boot(t testingT, p *planning.Planner, id, host string, req *scheduler.Request) {
	req.InstanceIDs, req.Hosts = []string{id}, []string{host}
	must(p.Scheduler.Schedule(t.Context(), req))
}
