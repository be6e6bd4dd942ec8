package planning

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// LostVolume is one whose every copy is on a lost host.
type LostVolume struct {
	ID        string  `json:"id"`
	SizeGB    float64 `json:"size_gb"`
	ProjectID string  `json:"project_id,omitempty"`
	// Servers has the servers or pods that use it, wherever they run.
	Servers []string `json:"servers"`
}

// soleCopies lists the volumes that only compute hosts hold, under the first of those.
type soleCopies map[string][]*heldVolume

type heldVolume struct {
	LostVolume
	hosts []string
}

func (p *Planner) soleCopies(ctx context.Context, m *Model) (soleCopies, error) {
	volumes, err := p.volumes(ctx)
	if err != nil {
		return nil, scheduler.Failure(scheduler.Unavailable, "the volumes could not be listed", err)
	}
	copies, byID := soleCopies{}, map[string]*heldVolume{}
	add := func(v *hoststate.Volume, users ...string) {
		held, seen := byID[v.ID]
		if !seen {
			if hosts := rollout.SoleHolders(m.Snapshot(), v); hosts != nil {
				held = &heldVolume{LostVolume{ID: v.ID, SizeGB: v.SizeGB, ProjectID: v.ProjectID}, hosts}
				copies[hosts[0]] = append(copies[hosts[0]], held)
			}
			byID[v.ID] = held
		}
		if held != nil {
			held.Servers = append(held.Servers, users...)
		}
	}
	for i := range volumes {
		if volumes[i].HostHidden {
			return nil, scheduler.Errorf(scheduler.Unavailable,
				"Cinder does not show Berth's account where volumes are; it needs the admin role")
		}
		add(&volumes[i], volumes[i].AttachedTo...)
	}
	if p.File != nil { // There a claim is all that tells of its new volumes, and of its use of others.
		for _, server := range m.Servers {
			for i := range server.Volumes {
				add(&server.Volumes[i], server.ID)
			}
		}
	}
	return copies, nil
}

func (p *Planner) volumes(ctx context.Context) ([]hoststate.Volume, error) {
	switch {
	case p.File != nil:
		return p.File.Volumes, nil
	case p.Volumes != nil:
		return p.Volumes(ctx)
	}
	return nil, nil
}

// lostWith takes the hosts in name order.
func (s soleCopies) lostWith(hosts []string) (lost []LostVolume) {
	remains := func(host string) bool {
		_, isLost := slices.BinarySearch(hosts, host)
		return !isLost
	}
	for _, host := range hosts {
		for _, held := range s[host] {
			if !slices.ContainsFunc(held.hosts, remains) {
				held.Servers = texts.Set(held.Servers)
				lost = append(lost, held.LostVolume)
			}
		}
	}
	slices.SortFunc(lost, func(a, b LostVolume) int { return cmp.Compare(a.ID, b.ID) })
	return lost
}
