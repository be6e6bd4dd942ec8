package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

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
	decided := s.outcomes("berth_volume_decisions_total", "Questions of cinder-scheduler outside shadow mode, by outcome.",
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
	cinder.Door{Placer: placer, Compared: s.outcomes("berth_shadow_volume_decisions_total",
		"Choices of Cinder's that Berth shadowed, by how Berth's compared.", cinder.ShadowOutcomes...),
	}.Mount(s.routes)
	return nil
}

// outcomes adds a counter by outcome, in which the usual ones start at 0.
func (s *service) outcomes(name, help string, usual ...string) (count func(outcome string)) {
	counter := promauto.With(s.metrics.Registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"outcome"})
	for _, outcome := range usual {
		counter.WithLabelValues(outcome)
	}
	return func(outcome string) { counter.WithLabelValues(outcome).Inc() }
}
