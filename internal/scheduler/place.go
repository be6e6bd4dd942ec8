package scheduler

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
)

const (
	// maxRefusals bounds how often a refusal is decided again because the claims that it
	// counted have been corrected since.
	maxRefusals = 3
	// yieldingAttempts is how often a long request lets others claim while it decides. After
	// that it keeps its turn, or a stream of small requests could send it back for ever.
	yieldingAttempts = 4
	// maxCopies bounds the long requests that each hold a copy of the host state.
	maxCopies = 4
	// slowInstance is the longest that one instance may take for a long request to keep the ledger while nobody
	// waits. A caller that arrives is noticed only between two instances.
	slowInstance = 2 * time.Millisecond
)

// placer takes one job from deciding to its claims.
type placer struct {
	*Scheduler
	job *decide.Job
	// choices has, for each instance, the latest that was made.
	choices []*decide.Choice
	// version and corrections are those of the ledger on which the choices were made.
	version, corrections uint64
	attempt, refusals    int
	plan                 *Decision
	// only is the claim for the plan, if that is all there is to change in the ledger.
	only *Claim

	fingerprint, bootFingerprint string
}

func (s *Scheduler) newPlacer(job *decide.Job) *placer {
	p := &placer{Scheduler: s, job: job, choices: make([]*decide.Choice, len(job.IDs()))}
	if req := job.Request(); !req.DryRun && !s.options.Ephemeral {
		if p.fingerprint = job.Fingerprint(); len(req.InstanceIDs) == 0 {
			p.bootFingerprint = job.BootFingerprint()
		}
	}
	return p
}

// run decides and commits, and decides again whenever the committer sends the plan back.
func (p *placer) run(ctx context.Context) (*Decision, *Error) {
	err := claims.ErrSentBack
	for ; err == claims.ErrSentBack; p.attempt++ {
		switch {
		case p.job.Request().DryRun:
			err = p.decide(ctx, func() {})
		case p.options.Ephemeral: // Nothing can come between deciding and claiming.
			err = p.Do(ctx, func(tx *claims.Tx) *Error { return p.decideOn(ctx, tx, 0) })
		default:
			err = p.claim(ctx)()
		}
	}
	if err != nil {
		return nil, err
	}
	return p.plan, nil
}

// claim decides in its turn, and hands the outcome to the committer.
func (p *placer) claim(ctx context.Context) (wait func() *Error) {
	if err := p.takeTurn(ctx); err != nil {
		return func() *Error { return err }
	}
	endTurn := sync.OnceFunc(func() { <-p.turn })
	defer endTurn()
	refusal := p.decide(ctx, func() {
		if p.attempt < yieldingAttempts {
			endTurn()
		}
	})
	if refusal == nil {
		return p.Start(ctx, func(tx *claims.Tx) *Error { return p.commit(ctx, tx) })
	}
	if refusal.Code != NoValidHost && refusal.Code != Conflict && refusal.Code != BadRequest {
		return func() *Error { return refusal }
	}
	p.refusals++
	// The claims in its way may be unstored, or have been freed through another replica.
	return p.Start(ctx, func(tx *claims.Tx) *Error {
		if tx.Corrections() != p.corrections && p.refusals < maxRefusals {
			return claims.ErrSentBack
		}
		return refusal
	})
}

func (p *placer) takeTurn(ctx context.Context) *Error {
	p.waitingForTurn.Add(1)
	defer p.waitingForTurn.Add(-1)
	select {
	case p.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return decide.Ended(ctx.Err())
	}
}

// decide makes the plan, and leaves the ledger as it was. One instance is decided beside other
// readers. Several must each see what those before took, which needs the ledger to itself. If
// that would hold up others, it calls leave and goes on with a copy.
func (p *placer) decide(ctx context.Context, leave func()) (err *Error) {
	done := false
	if len(p.choices) == 1 {
		if err = p.Read(func(tx *claims.Tx) *Error {
			if done = !tx.HasClaimsFor(p.job); done {
				return p.decideOn(ctx, tx, 0)
			}
			return nil
		}); err != nil || done {
			return err
		}
	}
	err = p.Try(func(tx *claims.Tx) *Error { return p.decideOn(ctx, tx, copyTime(tx.Snapshot())) })
	if err != errTooSlow {
		return err
	}
	leave()
	return p.decideOnCopy(ctx)
}

func (p *placer) decideOnCopy(ctx context.Context) *Error {
	select {
	case p.copies <- struct{}{}:
		defer func() { <-p.copies }()
	case <-ctx.Done():
		return decide.Ended(ctx.Err())
	}
	var private *claims.Tx
	if err := p.Read(func(tx *claims.Tx) *Error { private = tx.Copy(p.job); return nil }); err != nil {
		return err
	}
	return p.decideOn(ctx, private, 0)
}

// copyTime estimates how long it takes to copy a snapshot.
func copyTime(s *hoststate.Snapshot) time.Duration {
	return max(time.Duration(s.All().Len())*2*time.Microsecond, 2*time.Millisecond)
}

var errTooSlow = decide.Errorf(Unavailable, "the request must go on with a copy of the host state")

// holdsUpOthers reports whether a request that has the ledger to itself, and has spent some time on its first
// instances, should give it up: the rest would take longer than limit, and someone waits or would be noticed late.
func (p *placer) holdsUpOthers(spent time.Duration, done int, limit time.Duration) bool {
	each := spent / time.Duration(done)
	return each*time.Duration(len(p.choices)-done) > limit &&
		(each > slowInstance || p.Contended() || p.waitingForTurn.Load() > 0)
}

// decideOn gives up once it holds up others for longer than limit, unless that is 0.
// It keeps the earlier choices that still hold, so that a large request gets through on a busy cloud.
func (p *placer) decideOn(ctx context.Context, tx *claims.Tx, limit time.Duration) *Error {
	p.version, p.corrections = tx.Version(), tx.Corrections()
	began, several := time.Now(), len(p.choices) > 1
	hold := several || p.options.Ephemeral && !p.job.Request().DryRun
	kept := false
	choose := func(instance decide.Instance, earlier *decide.Choice) (*decide.Choice, *Error) {
		if earlier != nil && several && earlier.SameGroup(instance) {
			if choice := p.job.Recheck(tx.Snapshot(), instance, earlier); choice != nil {
				kept = p.attempt > 0
				return choice, nil
			}
		}
		if limit > 0 && instance.Nth > 0 && p.holdsUpOthers(time.Since(began), instance.Nth, limit) {
			return nil, errTooSlow
		}
		return p.job.Choose(ctx, tx.Snapshot(), instance)
	}
	err := p.place(ctx, tx, hold, choose)
	if err != nil && err.Code == NoValidHost && kept {
		// The kept choices may be what is in the way, as in an affinity group.
		tx.RollBack()
		clear(p.choices)
		return p.place(ctx, tx, hold, choose)
	}
	return err
}

// commit claims the choices. If the ledger has changed since, it checks each again. It also sends
// back a first plan whose weights may be off: its group has changed, or this replica was behind and is not busy.
func (p *placer) commit(ctx context.Context, tx *claims.Tx) *Error {
	unchanged, first := tx.Version() == p.version, p.attempt == 0
	if unchanged && p.only != nil {
		tx.Put(p.only)
		return nil
	}
	if first && tx.Alone && tx.Corrections() != p.corrections {
		return claims.ErrSentBack
	}
	return p.place(ctx, tx, true, func(instance decide.Instance, choice *decide.Choice) (*decide.Choice, *Error) {
		if choice == nil || first && !choice.SameGroup(instance) {
			return nil, claims.ErrSentBack
		}
		if !unchanged {
			if choice = p.job.Recheck(tx.Snapshot(), instance, choice); choice == nil {
				return nil, claims.ErrSentBack
			}
		}
		return choice, nil
	})
}

// place gives each instance in turn its earlier answer, or else what choose returns, and sets p.plan.
// With hold it puts the claims in the ledger.
func (p *placer) place(
	ctx context.Context, tx *claims.Tx, hold bool,
	choose func(decide.Instance, *decide.Choice) (*decide.Choice, *Error),
) *Error {
	placements := make([]Placement, len(p.choices))
	var first *decide.Choice
	p.only = nil
	for nth := range p.choices {
		claim, err := tx.Earlier(p.job, nth, p.fingerprint)
		if err != nil {
			return err
		}
		if claim != nil {
			placements[nth] = tx.Placement(tx.Allocated(p.job, claim))
			continue
		}
		instance := tx.Instance(p.job, nth)
		instance.Explain = first == nil
		choice, err := choose(instance, p.choices[nth])
		if ended := ctx.Err(); ended != nil { // Whatever was found may have been cut short.
			return decide.Ended(ended)
		} else if err != nil {
			return err
		}
		p.choices[nth], first = choice, cmp.Or(first, choice)
		claim = tx.NewClaim(p.job, nth, choice)
		claim.Fingerprint, claim.BootFingerprint = p.fingerprint, p.bootFingerprint
		placements[nth] = tx.Placement(claim)
		if placements[nth].Weights = choice.Weights; hold {
			tx.Put(claim)
		} else if !tx.Changed() {
			p.only = claim
		}
	}
	p.plan = p.job.Plan(placements, first)
	return nil
}
