// Package simulate replays a trace through the scheduler, and reports on what
// each of several policies made of it.
package simulate

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/simulate/trace"
)

// Policy is a configuration to try.
type Policy struct {
	Name     string
	Chain    *scheduler.Chain
	Settings hoststate.Settings
}

// Simulation is a trace, to be replayed on a cloud once for each policy.
type Simulation struct {
	Cloud    *inventory.Inventory
	Trace    *trace.Trace
	Policies []Policy

	done atomic.Int64
}

// Report is the outcome of a Simulation.
type Report struct {
	Trace string `json:"trace"`
	Hosts int    `json:"hosts"`
	// Requests, Placed and Refused repeat those of the first run.
	Requests int       `json:"requests"`
	Placed   int       `json:"placed"`
	Refused  int       `json:"refused"`
	Runs     []*Result `json:"runs"`
}

// Progress counts requests, over all policies. It may be called during Run.
func (s *Simulation) Progress() (done, total int64) {
	return s.done.Load(), int64(len(s.Trace.Requests) * len(s.Policies))
}

// Run replays the trace. Equal inputs give an equal Report. A request that is
// neither placed nor refused ends it, with the scheduler's error.
func (s *Simulation) Run(ctx context.Context) (*Report, error) {
	if len(s.Trace.Requests) == 0 || len(s.Policies) == 0 {
		return nil, errors.New("a simulation needs a request and a policy")
	}
	// A replay makes much garbage beside a small heap. This heap ballast makes the garbage collector run
	// less often. It is never touched, so it takes no resident memory itself.
	defer runtime.KeepAlive(make([]byte, 64<<20))
	sizes, runs := mainSizes(s.Trace.Requests), make([]*Result, len(s.Policies))
	replays, ctx := errgroup.WithContext(ctx)
	replays.SetLimit(runtime.GOMAXPROCS(0))
	for i, policy := range s.Policies {
		replays.Go(func() (err error) {
			if runs[i], err = s.replay(ctx, policy, sizes); err != nil && len(s.Policies) > 1 {
				err = fmt.Errorf("%w (policy %s)", err, policy.Name)
			}
			return err
		})
	}
	if err := replays.Wait(); err != nil {
		return nil, err
	}
	return &Report{
		Trace: s.Trace.Name, Hosts: len(s.Cloud.Cloud.Hosts),
		Requests: runs[0].Requests, Placed: runs[0].Placed, Refused: runs[0].Refused, Runs: runs,
	}, nil
}
