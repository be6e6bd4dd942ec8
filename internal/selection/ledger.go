package selection

import (
	"context"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/wait"
)

// release frees the scheduler's claims for the last decision. One that cannot be freed expires.
func (s *search) release(ctx context.Context) {
	decided := s.decision != nil
	if s.decision = nil; !decided || s.request.DryRun {
		return
	}
	free := s.Scheduler.Release
	if s.request.Move {
		free = s.Scheduler.ReleaseMove
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Timeout)
	defer cancel()
	ids := s.call.InstanceIDs
	// Freed all at once, they take few commits.
	_ = wait.Each(ctx, len(ids), ids, func(ctx context.Context, id string) error {
		if err := free(ctx, id); err != nil && scheduler.CodeOf(err) != scheduler.NotFound {
			s.Log.WarnContext(ctx, "cannot free a claim; it will expire", "instance", id, "error", err)
		}
		return nil
	})
}

// releaseEarlierMove frees what an earlier call claimed for a move that is now refused. A conductor
// asks again only after it has turned that host down.
func (s *search) releaseEarlierMove(ctx context.Context) {
	if !s.request.Move || s.request.DryRun {
		return
	}
	for _, id := range s.call.InstanceIDs {
		if claim, err := s.Scheduler.Claim(ctx, id); err == nil && claim.Move && claim.Allocation != nil {
			_ = s.Scheduler.ReleaseMove(ctx, id) // Otherwise the sweep does.
		}
	}
}

// moveClaimsTo moves the scheduler's claims to the hosts that another delivery of the call has chosen,
// since this one's have replaced that one's. A claim that no longer fits there is left to settle.
func (s *search) moveClaimsTo(ctx context.Context, answer Answer) {
	own := s.decision.Placements
	s.decision = nil
	names := map[string]string{}
	_ = s.Scheduler.View(func(cloud *hoststate.Snapshot) {
		for h := range cloud.Hosts() {
			names[h.ProviderID] = h.Name
		}
	})
	for i, selections := range answer {
		if host := names[selections[0].ProviderID]; host != own[i].Host {
			there := s.request
			there.InstanceIDs, there.Hosts, there.IgnoreHosts = []string{own[i].InstanceID}, []string{host}, nil
			there.Replace, there.Final = true, new(*s.request.Final)
			there.Final.Forced = true
			_, _ = s.Scheduler.Attempt(ctx, &there)
		}
	}
}
