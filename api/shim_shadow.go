package api

import (
	"context"
	"log/slog"

	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
)

// ShadowOutcomes lists what [Shim.Compared] may be told.
var ShadowOutcomes = []string{
	scheduler.ShadowSame, scheduler.ShadowTie, scheduler.ShadowDifferent, scheduler.ShadowRefused, scheduler.ShadowFailed,
}

// compare decides as a dry run, and lets every candidate through.
func (s Shim) compare(ctx context.Context, q *shimQuestion) (*shimAnswer, error) {
	answer := &shimAnswer{Passed: q.Request.Hosts}
	// After the boot API, Nova's choice is Berth's own, and a dry run would count the boot twice.
	if !q.Request.Move && len(q.Request.Hints[scheduler.HintClaim]) > 0 {
		return answer, nil
	}
	q.Request.DryRun, q.Request.Labels = true, map[string]text{scheduler.LabelNovaChoice: text(q.NovaChoice)}
	q.Request.Focus = &scheduler.Focus{Best: decisions.ShadowBest, Hosts: []string{q.NovaChoice}}
	own, decision, err := s.decide(ctx, q)
	switch {
	case err != nil:
		s.Compared(scheduler.ShadowFailed)
		return nil, err
	case own.Refusal != "":
		answer.Shadow, answer.Refusal = scheduler.ShadowRefused, own.Refusal
	case decision == nil:
		return own, nil
	default:
		answer.Shadow, answer.Preferred = decision.CompareWithNova(q.NovaChoice), own.Preferred
	}
	s.Compared(answer.Shadow)
	Note(ctx, slog.String("shadow", answer.Shadow), slog.String("nova_choice", q.NovaChoice))
	return answer, nil
}
