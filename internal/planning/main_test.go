package planning_test

import (
	"context"
	"testing"

	_ "pgregory.net/rapid" // It defines the flag for the seed.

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
	cfg := config.Default()
	for _, change := range configure {
		change(cfg)
	}
	chain, _, err := policy.Build(cfg, nil, nil)
	s := scheduler.New(scheduler.Options{Chain: must(chain, err), Catalog: file, Settings: policy.Settings(cfg)})
	stopped := make(chan struct{})
	ctx, stop := context.WithCancel(context.Background())
	go func() { _ = s.Run(ctx); close(stopped) }()
	t.Cleanup(func() { stop(); <-stopped })
	return must(planning.OfFile(file, s), file.Run(ctx, s))
}
