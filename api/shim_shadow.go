package api

import (
	"context"
	"log/slog"
	"slices"

	"github.com/berth/berth/internal/scheduler"
)

// How Berth's choice compares with Nova's.
const (
	shadowSame      = "same"
	shadowTie       = "tie"
	shadowDifferent = "different"
	shadowRefused   = "refused"
	shadowFailed    = "failed"
)

// ShadowOutcomes lists what [Shim.Compared] may be told.
var ShadowOutcomes = []string{shadowSame, shadowTie, shadowDifferent, shadowRefused, shadowFailed}

// compare decides as a dry run, and lets every candidate through.
func (s Shim) compare(ctx context.Context, q *shimQuestion) (*shimAnswer, error) {
	answer := &shimAnswer{Passed: q.Request.Hosts}
	// After the boot API, Nova's choice is Berth's own, and a dry run would count the boot twice.
	if !q.Request.Move && len(q.Request.Hints[scheduler.HintClaim]) > 0 {
		return answer, nil
	}
	q.Request.DryRun, q.Request.Labels = true, map[string]text{"nova_choice": text(q.NovaChoice)}
	own, decision, err := s.decide(ctx, q)
	switch {
	case err != nil:
		s.Compared(shadowFailed)
		return nil, err
	case own.Refusal != "":
		answer.Shadow, answer.Refusal = shadowRefused, own.Refusal
	case decision == nil:
		return own, nil
	default:
		answer.Shadow, answer.Preferred = likeness(decision, q.NovaChoice), own.Preferred
	}
	s.Compared(answer.Shadow)
	Note(ctx, slog.String("shadow", answer.Shadow), slog.String("nova_choice", q.NovaChoice))
	return answer, nil
}

func likeness(decision *scheduler.Decision, novaChoice string) string {
	own := &decision.Placements[0]
	switch {
	case own.Host == novaChoice:
		return shadowSame
	case slices.ContainsFunc(decision.Hosts, func(v scheduler.Verdict) bool {
		return v.Name == novaChoice && v.Weight != nil && *v.Weight >= own.Weight
	}):
		return shadowTie
	}
	return shadowDifferent
}
