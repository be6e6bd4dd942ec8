package selection

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// Placement is a [placement.Client].
type Placement interface {
	Get(ctx context.Context, id string) (placement.Consumer, error)
	Set(ctx context.Context, consumers map[string]placement.Consumer) error
	Candidates(ctx context.Context, queries []url.Values) (map[string][]hoststate.Allocation, error)
}

// Nova is what Nova's databases say now.
type Nova interface {
	Instances(ctx context.Context, ids []string) (map[string]novadb.Instance, error)
	Action(ctx context.Context, cell, instanceID, requestID string) (novadb.Action, error)
	InService(ctx context.Context, cell, host string) (bool, error)
}

// Source is that of the scheduler's host state.
type Source interface {
	Refresh(ctx context.Context) error
	RefreshHosts(ctx context.Context, names ...string) error
	MarkChanged(host string)
}

// Options configure a Selector. All are required.
type Options struct {
	Scheduler *scheduler.Scheduler
	Placement Placement
	Nova      Nova
	Source    Source
	// Segments returns the sets of aggregates that reach some networks.
	Segments func(context.Context, []novaobject.Network) ([][]string, error)
	Store    store.Tables
	// Timeout is the longest time for one call.
	Timeout time.Duration
	Log     *slog.Logger
}

// Selector answers calls. It is safe for concurrent use.
type Selector struct {
	Options
	journal *store.Records[record]
	// announced counts the changes to aggregates that Nova has announced, and read those in the host state.
	announced, read atomic.Uint64

	sweeping sync.Mutex
	// unused has the calls in which the last sweep found a claim that Nova had not used.
	unused map[string]bool
}

// New returns a Selector. Whoever calls Select must see to it that [Selector.Sweep] is called too.
func New(options Options) *Selector {
	return &Selector{Options: options, journal: store.NewRecords[record](options.Store, table)}
}

// AggregatesChanged has the next call wait for a new host state.
func (s *Selector) AggregatesChanged() { s.announced.Add(1) }

// InstancesChanged has the next refresh read a host.
func (s *Selector) InstancesChanged(host string) { s.Source.MarkChanged(host) }

// Select chooses and claims hosts for all of a call's instances, or for none. A call that
// comes again gets the same answer. An error is [ErrAbandoned] or a [*scheduler.Error].
func (s *Selector) Select(ctx context.Context, call *Call) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	search := s.newSearch(call)
	answer, err := search.run(ctx)
	if errors.Is(err, ErrAbandoned) {
		return nil, err
	}
	failure := asFailure(err)
	if failure != nil || search.decision != nil {
		s.Scheduler.Conclude(ctx, search.began, &search.request, search.decision, failure)
	}
	if failure != nil {
		return nil, failure
	}
	return answer, nil
}

func asFailure(err error) *scheduler.Error {
	if failure, is := errors.AsType[*scheduler.Error](err); is || err == nil {
		return failure
	}
	return scheduler.Failure(scheduler.Internal, "scheduling failed", err)
}

// unavailable returns nil for a nil cause.
func unavailable(what string, cause error) error {
	if cause == nil {
		return nil
	}
	return scheduler.Failure(scheduler.Unavailable, what, cause)
}

// awaitFreshState waits for a host state that is fresh, and that has the aggregates as Nova last announced them.
func (s *Selector) awaitFreshState(ctx context.Context) error {
	if err := s.Scheduler.WaitReady(ctx); err != nil {
		return err
	}
	if announced := s.announced.Load(); announced != s.read.Load() {
		if err := s.Source.Refresh(ctx); err != nil {
			return unavailable("the aggregates could not be read", err)
		}
		s.read.Store(announced)
	}
	return nil
}
