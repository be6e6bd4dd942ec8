package selection

import (
	"context"
	"errors"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/wait"
)

// maxExplained is the largest cloud in which each call explains every host. In a larger one that would take
// too much time and memory, so only Nova's host is explained, once it is known.
const maxExplained = 1000

// Shadow decides copies of nova-scheduler's calls as dry runs, and compares its own choice with Nova's.
type Shadow struct {
	*Selector
	// Compared is told one of the scheduler's Shadow outcomes for each call that claims.
	Compared func(outcome string)
}

// Select changes nothing, and always gives [ErrAbandoned], as nobody waits for it.
func (s Shadow) Select(ctx context.Context, call *Call) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	search := s.newSearch(call)
	if search.request.DryRun { // Nova's choice would not show in Placement.
		return nil, ErrAbandoned
	}
	// Nova's choice is not known yet, so every host needs its verdict.
	search.request.DryRun, search.request.Verdicts = true, true
	_ = s.Scheduler.View(func(cloud *hoststate.Snapshot) { // The search meets the same failure.
		search.request.Explain = cloud.All().Len() <= maxExplained
	})
	instance, err := search.lookUpInstances(ctx)
	if errors.Is(err, ErrAbandoned) {
		return nil, err
	}
	if err == nil {
		// A refresh could show Nova's own claim for this call, and so cause a refusal.
		search.refreshed = true
		err = search.prepare(ctx, instance)
	}
	for again := err == nil; again; again = errors.Is(err, errDecideAgain) {
		err = search.decide(ctx)
	}
	failure := asFailure(err)
	choice, err := s.novaChoice(ctx, call, instance.Building || instance.Busy)
	outcome := scheduler.ShadowFailed
	refused := failure != nil && (failure.Code == scheduler.NoValidHost || failure.Code == scheduler.BadRequest)
	switch {
	case err != nil:
	case failure == nil:
		outcome = search.decision.CompareWithNova(choice)
	case refused && choice == "":
		outcome = scheduler.ShadowSame
	case refused:
		outcome = scheduler.ShadowRefused
	}
	if !search.request.Explain && (outcome == scheduler.ShadowDifferent || outcome == scheduler.ShadowRefused) {
		search.explainHost(ctx, decisionOf(search.decision, failure), choice)
	}
	search.request.Labels = map[string]string{scheduler.LabelNovaChoice: choice}
	if err != nil {
		search.request.Labels[scheduler.LabelNovaChoiceError] = err.Error()
	}
	s.Scheduler.Conclude(ctx, search.began, &search.request, search.decision, failure)
	s.Compared(outcome)
	if outcome != scheduler.ShadowSame && outcome != scheduler.ShadowTie {
		notes := []any{"shadow", outcome, "instance", call.InstanceIDs[0], "nova_choice", choice}
		if failure == nil {
			notes = append(notes, "host", search.decision.Placements[0].Host)
		} else {
			err = errors.Join(failure, err)
		}
		if err != nil {
			notes = append(notes, "cause", err)
		}
		s.Log.InfoContext(ctx, "Berth and nova-scheduler disagree", notes...)
	}
	if choice != "" {
		// So that the next call is decided on a state that has this server. If it fails, a refresh soon shows it.
		_ = s.Source.RefreshHosts(ctx, choice)
	}
	return nil, ErrAbandoned
}

func decisionOf(decision *scheduler.Decision, failure *scheduler.Error) *scheduler.Decision {
	if failure != nil {
		return failure.Decision
	}
	return decision
}

// explainHost adds the reason or the weighers' shares to a host's verdict, by judging it once more.
// It adds nothing if the host state has come to count the server there, or now gives another verdict.
func (s *search) explainHost(ctx context.Context, decision *scheduler.Decision, host string) {
	verdict, counted := decision.VerdictOn(host), true
	_ = s.Scheduler.View(func(cloud *hoststate.Snapshot) { // If it fails, counted stays true.
		h := cloud.Host(host)
		counted = h == nil || !s.request.Move && h.HasInstance(s.call.InstanceIDs[0])
	})
	if verdict == nil || counted {
		return
	}
	request := s.request
	request.Verdicts, request.Focus = false, &scheduler.Focus{Hosts: []string{host}}
	again := decisionOf(s.Scheduler.Attempt(ctx, &request)).VerdictOn(host)
	if again != nil && again.RejectedBy == verdict.RejectedBy {
		verdict.Reason, verdict.Weights = again.Reason, again.Weights
	}
}

// novaChoice waits for the first instance's allocation, and returns its host. It returns "" if Nova found none.
// known says that Nova's databases showed work on the instance, so that the end of that work can be seen.
func (s Shadow) novaChoice(ctx context.Context, call *Call, known bool) (host string, err error) {
	id := call.InstanceIDs[0]
	for polls := 1; wait.Sleep(ctx, wait.Backoff(polls, 100*time.Millisecond, time.Second)); polls++ {
		progress, err := s.lookUpProgress(ctx, id, requestid.RequestID(ctx))
		if err != nil {
			return "", err
		}
		consumer, err := s.Placement.Get(ctx, id)
		if err != nil {
			return "", err
		}
		err = s.Scheduler.View(func(cloud *hoststate.Snapshot) {
			for h := range cloud.Hosts() {
				// An evacuation keeps its allocation on the host that it leaves.
				if consumer.Resources[h.ProviderID] != nil && !containsHost(call.Spec.IgnoreHosts, h.ServiceHost()) {
					host = h.Name
				}
			}
		})
		if err != nil || host != "" || known && !progress.awaited() {
			return host, err
		}
	}
	return "", ctx.Err()
}
