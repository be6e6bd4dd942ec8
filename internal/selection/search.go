package selection

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
	"github.com/berth/berth/internal/support/wait"
)

const (
	// maxShortLists is how often Placement is asked about the best few hosts, before it is asked about all.
	maxShortLists = 2
	// serviceTimeout is how long a cell may take to say whether a host is in service.
	serviceTimeout = 3 * time.Second
	// maxShortListHosts is the most hosts that Placement is asked about one by one.
	maxShortListHosts = 8
)

// search is the work on one delivery of a call: it decides and claims until Placement accepts.
type search struct {
	*Selector
	call  *Call
	chain *scheduler.Chain
	began time.Time
	// delivery tells this search's record from that of another delivery of the call.
	delivery string

	request  scheduler.Request
	decision *scheduler.Decision
	// refreshed says that the host state is newer than the call.
	refreshed  bool
	shortLists int
	// conflicted lists the hosts on which Placement has refused a claim. failed and downCells are not tried again.
	conflicted, failed, downCells []string
}

// errDecideAgain says that the search should decide again, with what it has found out.
var errDecideAgain = errors.New("the choice did not hold")

func (s *Selector) newSearch(call *Call) *search {
	spec := call.Spec
	request := scheduler.Request{
		Request: spec.Request, InstanceIDs: call.InstanceIDs, Replace: true,
		DryRun: spec.Rebuild || len(call.InstanceIDs) == 0,
		Final:  &scheduler.Final{Forced: len(spec.ForceHosts)+len(spec.ForceNodes) > 0, Group: spec.ServerGroup},
	}
	if len(call.InstanceIDs) == 0 {
		if request.Count = spec.NumInstances; spec.NumInstances <= 1 && spec.InstanceID != "" {
			request.InstanceIDs = []string{spec.InstanceID}
		}
	}
	return &search{
		Selector: s, call: call, chain: s.Scheduler.Chain(), began: time.Now(), delivery: uuid.NewString(),
		request: request,
	}
}

func (s *search) run(ctx context.Context) (Answer, error) {
	instance, err := s.lookUpInstances(ctx)
	if err != nil {
		return nil, err
	}
	if answer, err := s.resume(ctx); !errors.Is(err, errDecideAgain) {
		return answer, err
	}
	if err := s.prepare(ctx, instance); err != nil {
		return nil, err
	}
	for {
		answer, err := s.attempt(ctx)
		if err != nil {
			s.release(ctx)
		}
		if !errors.Is(err, errDecideAgain) {
			if scheduler.CodeOf(err) == scheduler.NoValidHost {
				s.releaseEarlierMove(ctx)
			}
			return answer, err
		}
	}
}

func (s *search) attempt(ctx context.Context) (Answer, error) {
	if err := s.decide(ctx); err != nil {
		return nil, err
	}
	answer, err := s.answer()
	if err != nil || s.request.DryRun {
		return answer, err
	}
	if err := s.checkServices(ctx, answer); err != nil {
		return nil, err
	}
	answer, err = s.claim(ctx, answer)
	if noRoom, is := errors.AsType[*placement.NoRoom](err); is {
		return nil, s.handleNoRoom(ctx, noRoom)
	}
	return answer, err
}

// decide sets s.decision to hosts that each have an allocation, unless the call is for a rebuild.
// It refuses only on a host state that is newer than the call.
func (s *search) decide(ctx context.Context) error {
	for s.request.Replace = true; ; s.request.Replace = false {
		if err := s.resolveHosts(); err != nil {
			return err
		}
		decision, refusal := s.Scheduler.Attempt(ctx, &s.request)
		if refusal != nil && refusal.Code == scheduler.NoValidHost && !s.refreshed {
			if s.refreshed = true; s.Source.Refresh(ctx) == nil {
				return errDecideAgain
			}
		}
		if refusal != nil && refusal.Code == scheduler.NoValidHost && s.downCells != nil {
			// The cell may only be slow. If it is down, the host state soon says so.
			if s.downCells = nil; wait.Sleep(ctx, time.Second) {
				return errDecideAgain
			}
			return unavailable("a cell's database does not answer", ctx.Err())
		}
		if refusal != nil {
			return refusal
		}
		if s.decision = decision; s.call.Spec.Rebuild {
			return nil
		}
		if asked, err := s.askPlacement(ctx); err != nil {
			return err
		} else if !asked {
			return s.dropUnallocated()
		}
	}
}

// askPlacement gets candidates for the plan's hosts that the host state cannot judge, if there are any.
func (s *search) askPlacement(ctx context.Context) (asked bool, err error) {
	wanted := s.request.Final.Allocation
	var roots []string
	err = s.Scheduler.View(func(cloud *hoststate.Snapshot) {
		for i := range s.decision.Placements {
			for _, name := range s.decision.Placements[i].Preferred() {
				if h := cloud.Host(name); h != nil && !wanted.Exact(h) && !slices.Contains(roots, h.ProviderID) {
					roots = append(roots, h.ProviderID)
				}
			}
		}
	})
	if err != nil || roots == nil {
		return false, err
	}
	const failure = "Placement could not be asked for candidates"
	if s.shortLists++; s.shortLists > maxShortLists || len(roots) > maxShortListHosts {
		byRoot, err := s.Placement.Candidates(ctx, wanted.Queries(""))
		wanted.OfferAll(byRoot)
		return true, unavailable(failure, err)
	}
	for _, root := range roots {
		byRoot, err := s.Placement.Candidates(ctx, wanted.Queries(root))
		if err != nil {
			return true, unavailable(failure, err)
		}
		wanted.Offer(root, byRoot[root])
	}
	return true, nil
}

// dropUnallocated gives up the chosen hosts that have no allocation. A host that has one
// for another instance of the call is only full, and is given up the second time.
func (s *search) dropUnallocated() (err error) {
	for _, p := range s.decision.Placements {
		if p.Allocation == nil {
			if err = errDecideAgain; !slices.ContainsFunc(s.decision.Placements, func(other scheduler.Placement) bool {
				return other.Host == p.Host && other.Allocation != nil
			}) || s.conflict(p.Host) {
				s.failed = append(s.failed, p.Host)
			}
		}
	}
	return err
}

// conflict notes that a host could not take what was chosen for it, and reports whether that has happened before.
func (s *search) conflict(host string) (again bool) {
	if again = slices.Contains(s.conflicted, host); !again {
		s.conflicted = append(s.conflicted, host)
	}
	return again
}

// checkServices checks that the chosen hosts are enabled and up, since Placement accepts a claim
// on one that has just been disabled.
func (s *search) checkServices(ctx context.Context, answer Answer) (verdict error) {
	if s.request.Final.Forced {
		return nil
	}
	checked := map[string]bool{}
	for i, selections := range answer {
		chosen, name := selections[0], s.decision.Placements[i].Host
		if checked[name] || slices.Contains(s.downCells, chosen.Cell) {
			continue
		}
		checked[name] = true
		brief, cancel := context.WithTimeout(ctx, serviceTimeout)
		inService, err := s.Nova.InService(brief, chosen.Cell, chosen.Service)
		cancel()
		if err != nil {
			s.Log.WarnContext(ctx, "leaving out a cell that does not answer", "cell", chosen.Cell, "error", err)
			s.downCells, verdict = append(s.downCells, chosen.Cell), errDecideAgain
		} else if !inService {
			s.failed, verdict = append(s.failed, name), errDecideAgain
			s.Source.MarkChanged(chosen.Service)
		}
	}
	return verdict
}

// handleNoRoom reads again the hosts that Placement may have meant. The second time, a host is given up.
func (s *search) handleNoRoom(ctx context.Context, refusal *placement.NoRoom) error {
	var suspects, all []string
	for _, p := range s.decision.Placements {
		if all = append(all, p.Host); p.Allocation.Resources[refusal.ProviderID] != nil {
			suspects = append(suspects, p.Host)
		}
	}
	if suspects == nil {
		suspects = all
	}
	suspects = texts.Set(suspects)
	for _, host := range suspects {
		if s.conflict(host) {
			s.failed = append(s.failed, host)
		}
	}
	s.Log.InfoContext(ctx, "Placement refused a claim; choosing again", "hosts", suspects, "cause", refusal)
	if err := s.Source.RefreshHosts(ctx, suspects...); err != nil {
		s.failed = append(s.failed, suspects...)
	}
	return errDecideAgain
}
