package api

import (
	"context"
	"net/http"

	"github.com/berth/berth/internal/planning/rebalance"
)

// Rebalancer serves /v1/rebalance/plan. A plan is carried out through /v1/rollouts.
type Rebalancer struct {
	Placer  Placer
	Planner *rebalance.Planner
}

// RebalanceRequest is the body of POST /v1/rebalance/plan.
type RebalanceRequest struct {
	rebalance.Options
	// Request is what the goal make_room makes room for.
	Request *ScheduleRequest `json:"request,omitempty"`
}

// Mount adds the route.
func (a Rebalancer) Mount(router *Router) {
	router.Operator.Post("/v1/rebalance/plan", handleJSON(a.postPlan))
}

func (a Rebalancer) postPlan(r *http.Request) (any, error) {
	var body RebalanceRequest
	if err := Decode(r, &body); err != nil {
		return nil, err
	}
	return a.Plan(r.Context(), &body)
}

// Plan is POST /v1/rebalance/plan without the HTTP.
func (a Rebalancer) Plan(ctx context.Context, body *RebalanceRequest) (_ *rebalance.Plan, err error) {
	if err := a.Planner.Check(); err != nil {
		return nil, err
	}
	request := rebalance.Request{Options: body.Options}
	var warnings []string
	if body.Request != nil {
		if request.Boot, warnings, err = a.Placer.resolveInner(ctx, body.Request); err != nil {
			return nil, err
		}
	}
	plan, err := a.Planner.Plan(ctx, request)
	if err == nil {
		plan.Warnings = append(warnings, plan.Warnings...)
	}
	return plan, err
}
