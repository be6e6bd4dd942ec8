// Package scheduler turns a request into claims on hosts: it resolves what the
// request names, filters, weighs, and holds the result.
//
// All I/O for a request comes first, with no lock held. A dry run then reads
// the host state beside other dry runs. Whatever changes claims goes through
// one committer, which decides for a batch of requests in turn and makes the
// batch durable in one write before any of them is answered.
package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hoststate"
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
	// Observe is called after each Schedule, concurrently.
	Observe func(Outcome)
	Logger  *slog.Logger
	Now     func() time.Time
}

// Scheduler places instances. It is safe for concurrent use, and is the
// hoststate.Sink of its source.
type Scheduler struct {
	options   Options
	chain     atomic.Pointer[Chain]
	scratches scratchPool

	mu     sync.RWMutex
	ledger ledger
	// storeErr is nil while the ledger is known to follow the store.
	storeErr *Error

	queue    chan *operation
	stopped  chan struct{}
	sweepDue atomic.Bool
	// revision is that of the claims in the ledger. Only the committer uses it.
	revision store.Revision
}

var _ hoststate.Sink = (*Scheduler)(nil)

// New returns a Scheduler that has no hosts yet.
func New(options Options) *Scheduler {
	options.MaxAge = cmp.Or(options.MaxAge, 2*time.Minute)
	options.ClaimTTL = cmp.Or(options.ClaimTTL, 5*time.Minute)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &Scheduler{
		options:   options,
		scratches: newScratchPool(),
		ledger:    newLedger(),
		queue:     make(chan *operation, cmp.Or(options.QueueSize, 4096)),
		stopped:   make(chan struct{}),
	}
	if options.Store == nil {
		s.options.Store = store.NewMemory()
	} else {
		s.storeErr = errorf(Unavailable, "the claims are not loaded yet")
	}
	s.chain.Store(options.Chain)
	return s
}

// SetChain changes the policy for requests that have not begun.
func (s *Scheduler) SetChain(chain *Chain) { s.chain.Store(chain) }

// Schedule places a request's instances, all or none.
func (s *Scheduler) Schedule(ctx context.Context, req *Request) (*Decision, error) {
	began := time.Now()
	decision, err := s.schedule(ctx, req)
	if s.options.Observe != nil {
		outcome := Outcome{RequestID: requestid.RequestID(ctx), At: began, Took: time.Since(began), Request: req, Decision: decision, Err: err}
		if err != nil {
			outcome.Decision = err.Decision
		}
		s.options.Observe(outcome)
	}
	return decision, plain(err)
}

// Probe is a dry run that is not observed, for polling.
func (s *Scheduler) Probe(ctx context.Context, req Request) (*Decision, error) {
	req.DryRun = true
	decision, err := s.schedule(ctx, &req)
	return decision, plain(err)
}

func (s *Scheduler) schedule(ctx context.Context, req *Request) (decision *Decision, err *Error) {
	defer s.recoverInto(&err)
	if err := validate(req); err != nil {
		return nil, err
	}
	if err := s.ready(); err != nil {
		return nil, err
	}
	j, err := s.newJob(ctx, req)
	if err != nil {
		return nil, err
	}
	if req.DryRun {
		return s.dryRun(j)
	}
	err = s.submit(ctx, func(tx *transaction) (err *Error) {
		if err = s.stale(); err == nil {
			decision, err = j.place(tx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return decision, nil
}

// dryRun needs the state to itself only for several instances, each of which
// must see what those before it took, or to set a claim aside.
func (s *Scheduler) dryRun(j *job) (*Decision, *Error) {
	tx := s.begin()
	if len(j.ids) == 1 && !j.ask.Replace {
		s.mu.RLock()
		defer s.mu.RUnlock()
		return j.place(tx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer tx.rollBackTo(0)
	return j.place(tx)
}

// View calls read with the host state, which holds still until read returns.
func (s *Scheduler) View(read func(*hoststate.Snapshot)) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.stale(); err != nil {
		return err
	}
	read(&s.ledger.editor.Snapshot)
	return nil
}
