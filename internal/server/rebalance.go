package server

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/planning/rebalance"
)

// addRebalance serves /v1/rebalance/plan, on every replica. It goes after addPlanning.
func addRebalance(s *service) error {
	planner := rebalance.New(s.planner)
	api.Rebalancer{Placer: s.placer(), Planner: planner}.Mount(s.routes)
	return s.metrics.Registry.Register(planner)
}
