// Package rebalance plans few moves towards a goal. It tries each with the scheduler's own chain, on a copy
// of the host state, and changes nothing; a rollout carries a plan out. docs/rebalancing.md describes it.
package rebalance

import (
	"context"
	"fmt"
	"time"

	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
)

// SearchTime is how long a search may last.
const SearchTime = 10 * time.Second

// Planner makes one plan at a time, since each holds a copy of the cloud. It is a prometheus.Collector.
type Planner struct {
	*metrics
	cloud *planning.Planner
	turn  chan struct{}
	// searchTime is SearchTime, except in tests.
	searchTime time.Duration
}

// New returns the planner of a cloud.
func New(cloud *planning.Planner) *Planner {
	return &Planner{metrics: newMetrics(), cloud: cloud, turn: make(chan struct{}, 1), searchTime: SearchTime}
}

// Check returns why the cloud can have no plan at all, or nil.
func (p *Planner) Check() error {
	if p.cloud.Cloud == nil {
		return scheduler.Errorf(scheduler.BadRequest, "%s", rollout.NoRebalanceOnKubernetes)
	}
	return nil
}

// strategy is one goal's part of a plan.
type strategy interface {
	// makeMoves makes moves towards the goal.
	makeMoves()
	// shortfall says how the cloud, as the moves have left it, falls short of the goal, or is empty.
	shortfall() string
}

// Plan returns a plan, whether or not it reaches the goal. Its errors are [*scheduler.Error].
func (p *Planner) Plan(ctx context.Context, req Request) (*Plan, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	if err := req.validate(); err != nil {
		return nil, err
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, scheduler.Errorf(scheduler.Unavailable, "other plans took until the request's time was up")
	}
	began := time.Now()
	model, err := p.cloud.Model(ctx)
	if err != nil {
		return nil, err
	}
	s, err := newSearch(ctx, model, &req)
	if err != nil {
		return nil, err
	}
	plan, err := s.run(p.searchTime)
	if err == nil {
		p.count(plan, time.Since(began))
	}
	return plan, err
}

func (s *search) run(limit time.Duration) (*Plan, error) {
	goal := map[Goal]strategy{
		MakeRoom: &makeRoom{search: s}, Consolidate: &consolidate{search: s}, Spread: spread{s}, Groups: repairGroups{s},
	}[s.req.Goal]
	start, before := s.mark(), s.summary()

	// The search has half of the caller's time at most, so that what it has found can be checked and sent.
	whole := s.ctx
	if deadline, has := whole.Deadline(); has {
		limit = min(limit, time.Until(deadline)/2)
	}
	bounded, cancel := context.WithTimeout(whole, limit)
	defer cancel()
	s.ctx = bounded
	goal.makeMoves()
	outOfTime := bounded.Err() != nil
	s.ctx = whole

	// Making the moves once more, with nothing else on the copy, proves each in its turn.
	s.replay(s.rewind(start))
	if s.req.Goal == MakeRoom && goal.shortfall() != "" { // A boot is all or nothing.
		s.rewind(start)
	}
	plan := &Plan{Goal: s.req.Goal, Reason: goal.shortfall(), Before: before, After: s.summary()}
	if err := whole.Err(); err != nil {
		return nil, decide.Ended(err)
	} else if s.err != nil {
		return nil, s.err
	}
	switch plan.Reached = plan.Reason == ""; {
	case plan.Reached:
	case outOfTime:
		plan.Reason += fmt.Sprintf("; the search ended after %s", limit.Round(time.Millisecond))
	case s.hitMaxMoves:
		plan.Reason += fmt.Sprintf("; max_moves is %d", *s.req.MaxMoves)
	}
	s.describe(plan)
	plan.Hosts = s.hostChanges(start)
	return plan, nil
}
