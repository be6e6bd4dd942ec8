package server

import (
	"github.com/berth/berth/api/cinder"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/provisioning"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
)

// addCinder serves the plug-in that runs inside cinder-scheduler. It goes after addDecisions.
func addCinder(s *service) error {
	if s.kubernetes != nil {
		return nil
	}
	decided := s.counterBy("outcome", "berth_volume_decisions_total",
		"Questions of cinder-scheduler outside shadow mode, by outcome.",
		decisions.Placed, string(scheduler.NoValidHost), string(scheduler.Unavailable))
	placer := provisioning.Placer{
		Scheduler: s.scheduler, Servers: provisioning.Claims{Scheduler: s.scheduler},
		Observe: func(outcome scheduler.Outcome) {
			if s.decisions.Add(outcome); !outcome.Request.DryRun {
				decided(decisions.OutcomeOf(outcome))
			}
		},
	}
	if s.openstack != nil {
		placer.Servers = provisioning.Allocations{Placement: placement.New(s.cloud), Scheduler: s.scheduler}
		placer.Refresh = s.openstack.Refresh
		follower := provisioning.Follower{Session: s.cloud, Ledger: s.scheduler}
		s.every(s.config.Source.RefreshInterval, "follow new volumes", follower.Follow)
	}
	compared := s.counterBy("outcome", "berth_shadow_volume_decisions_total",
		"Choices of Cinder's that Berth shadowed, by how Berth's compared.", cinder.ShadowOutcomes...)
	cinder.Door{Placer: placer, Compared: compared}.Mount(s.routes)
	return nil
}
