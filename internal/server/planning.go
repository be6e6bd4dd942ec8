package server

import "github.com/berth/berth/internal/planning"

// addPlanning goes after addRollouts, whose driver lists the servers.
func addPlanning(s *service) error {
	s.planner = &planning.Planner{Scheduler: s.scheduler, File: s.inventory}
	if s.rollouts != nil && s.kubernetes == nil {
		s.planner.Cloud = s.rollouts.Cloud
	}
	return nil
}
