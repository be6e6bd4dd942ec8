// Package scheduler is the one way in for every front door. It resolves a request,
// has package decide make a plan, and has package claims hold and store it.
package scheduler

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/requestid"
)

// Options configure a Scheduler. Chain and Catalog are required.
type Options struct {
	Chain   *Chain
	Catalog hoststate.Catalog
	// Store keeps the claims, and nothing is answered until Run has read it.
	// With none they are kept in memory, and dry runs need no Run.
	Store store.Tables
	// Ephemeral, for a simulation, stores claims nowhere and changes them on the
	// caller's goroutine. Store must be nil, Run is not called, and a request with
	// the id of an earlier one is taken for its repeat.
	Ephemeral bool
	Settings  hoststate.Settings
	// MaxAge is how old the state of a live cloud may get; ClaimTTL is how long
	// a claim there waits for its instance.
	MaxAge   time.Duration
	ClaimTTL time.Duration
	// QueueSize is how many changes may wait for the committer.
	QueueSize int
	// Cinder is nil unless the source is OpenStack.
	Cinder Cinder
	// DataHosts, unless nil, names the hosts that hold an instance's volumes. It must not block.
	DataHosts func(instanceID string) []string
	// Observe is called after each Schedule, concurrently.
	Observe func(Outcome)
	Logger  *slog.Logger
	Now     func() time.Time
}

// Outcome is what Options.Observe learns of one call to Schedule. The observer
// must change nothing in it.
type Outcome struct {
	RequestID string
	At        time.Time
	Took      time.Duration
	Request   *Request
	// VolumeOperation is set if a volume was placed, and not instances.
	VolumeOperation string
	// Decision is nil if the request failed before any host was judged.
	Decision *Decision
	// Err is nil if the request was placed.
	Err *Error
}

// Scheduler places instances. It is safe for concurrent use. Its ledger makes it the
// hoststate.Sink of its source.
type Scheduler struct {
	*claims.Ledger
	options Options
	catalog knownGroups
	chain   atomic.Pointer[Chain]
	// turn lets requests that claim decide one after another, so that each counts the one before.
	turn chan struct{}
	// waitingForTurn counts the requests that are about to take it.
	waitingForTurn atomic.Int32
	// copies has a token for each copy of the host state that is in use.
	copies chan struct{}
}

// New returns a Scheduler that has no hosts yet.
func New(o Options) *Scheduler {
	o.Logger = cmp.Or(o.Logger, slog.Default())
	s := &Scheduler{options: o, turn: make(chan struct{}, 1), copies: make(chan struct{}, maxCopies)}
	s.Ledger = claims.New(claims.Options{
		Store: o.Store, Ephemeral: o.Ephemeral, Settings: o.Settings, MaxAge: o.MaxAge, ClaimTTL: o.ClaimTTL,
		QueueSize: o.QueueSize, DataHosts: o.DataHosts, Logger: o.Logger, Now: o.Now,
	})
	s.catalog = knownGroups{o.Catalog, s.Ledger}
	s.chain.Store(o.Chain)
	return s
}

// SetChain changes the policy for requests that have not begun.
func (s *Scheduler) SetChain(chain *Chain) { s.chain.Store(chain) }

// Chain returns the present policy.
func (s *Scheduler) Chain() *Chain { return s.chain.Load() }

// LocalityDisabled is [decide.LocalityDisabled] under the present policy.
func (s *Scheduler) LocalityDisabled(
	ctx context.Context, server hoststate.Request, v *hoststate.Volume, own hoststate.Locality,
) (bool, error) {
	return decide.LocalityDisabled(ctx, s.Chain(), s.catalog, server, v, own)
}

// Schedule places a request's instances, all or none.
func (s *Scheduler) Schedule(ctx context.Context, req *Request) (*Decision, error) {
	began := time.Now()
	decision, err := s.Attempt(ctx, req)
	s.Conclude(ctx, began, req, decision, err)
	return decision, decide.OrNil(err)
}

// Conclude has the outcome of a request's last [Scheduler.Attempt] observed.
func (s *Scheduler) Conclude(ctx context.Context, began time.Time, req *Request, decision *Decision, err *Error) {
	if s.options.Observe != nil {
		outcome := Outcome{
			RequestID: requestid.RequestID(ctx), At: began, Took: time.Since(began), Request: req, Decision: decision,
			Err: err,
		}
		if err != nil {
			outcome.Decision = err.Decision
		}
		s.options.Observe(outcome)
	}
}

// Probe is a dry run that is not observed, for polling.
func (s *Scheduler) Probe(ctx context.Context, req Request) (*Decision, error) {
	req.DryRun = true
	decision, err := s.Attempt(ctx, &req)
	return decision, decide.OrNil(err)
}

// Attempt is Schedule for a caller that may try again. It is not observed.
func (s *Scheduler) Attempt(ctx context.Context, req *Request) (_ *Decision, err *Error) {
	defer decide.Recover(s.options.Logger, &err)
	if err := decide.Validate(req); err != nil {
		return nil, err
	}
	if notReady, is := errors.AsType[*Error](s.Ready()); is {
		return nil, notReady
	}
	if req, err = s.withNewVolumes(ctx, req); err != nil {
		return nil, err
	}
	job, err := decide.Resolve(ctx, req, s.chain.Load(), &s.catalog)
	if err != nil {
		return nil, err
	}
	return s.newPlacer(job).run(ctx)
}

// knownGroups is a catalog that looks for a server group in the host state first.
type knownGroups struct {
	hoststate.Catalog
	ledger *claims.Ledger
}

func (c knownGroups) Group(ctx context.Context, id string) (group *hoststate.Group, err error) {
	if err := c.ledger.View(func(s *hoststate.Snapshot) { group = s.Group(id) }); err != nil || group != nil {
		return group, err
	}
	if CheckID("group", id) != nil {
		return nil, hoststate.ErrNotFound
	}
	return c.Catalog.Group(ctx, id)
}
