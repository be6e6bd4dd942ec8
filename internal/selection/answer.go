package selection

import (
	"slices"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/scheduler"
)

// answer describes the plan's hosts. It gives errDecideAgain if a chosen one has gone meanwhile.
func (s *search) answer() (answer Answer, err error) {
	placements := s.decision.Placements
	chosen := map[string]bool{}
	for _, p := range placements {
		chosen[p.Host] = true
	}
	// These were found when all but one of the instances had their hosts, so few of them are chosen.
	last := placements[len(placements)-1].Alternates
	if failed := s.Scheduler.View(func(cloud *hoststate.Snapshot) {
		for _, p := range placements {
			h := cloud.Host(p.Host)
			if h == nil {
				s.failed, err = append(s.failed, p.Host), errDecideAgain
				return
			}
			selections := []novaobject.Selection{s.selection(h, p.Allocation)}
			names := last
			if s.call.Spec.ServerGroup == nil { // Otherwise the earlier ones may break the group.
				names = slices.Concat(last, p.Alternates)
			}
			for _, name := range names {
				if alternate := cloud.Host(name); alternate != nil && !chosen[name] && s.request.Allows(name) {
					selections = s.addAlternate(selections, alternate)
				}
			}
			answer = append(answer, selections)
		}
	}); failed != nil {
		return nil, failed
	}
	return answer, err
}

func (s *search) addAlternate(selections []novaobject.Selection, h *hoststate.Host) []novaobject.Selection {
	listed := slices.ContainsFunc(selections, func(other novaobject.Selection) bool {
		return other.ProviderID == h.ProviderID
	})
	if !s.call.Alternates || s.request.DryRun || len(selections) >= s.chain.MaxAttempts ||
		h.Cell != selections[0].Cell || listed {
		return selections
	}
	if allocation := scheduler.Allocate(h, &s.request, s.chain); allocation != nil {
		return append(selections, s.selection(h, allocation))
	}
	return selections
}

func (s *search) selection(h *hoststate.Host, allocation *hoststate.Allocation) novaobject.Selection {
	selection := novaobject.Selection{
		Service: h.ServiceHost(), Node: h.HypervisorHostname, ProviderID: h.ProviderID, Cell: h.Cell, Zone: h.Zones[0],
	}
	if !s.request.DryRun {
		selection.Allocation = allocation
	}
	judged := !s.request.Final.Forced && s.chain.HasFilter(filters.NUMATopology)
	if want := s.request.Topology; judged && want != nil && len(want.Cells) > 0 {
		selection.Limits = &novaobject.NUMALimits{
			CPURatio: h.VCPUs.AllocationRatio, RAMRatio: h.MemoryMB.AllocationRatio,
		}
	}
	return selection
}
