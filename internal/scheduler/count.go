package scheduler

import (
	"context"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Room is how many more instances one host takes.
type Room = decide.Room

// MaxPerHost is where the count for one host stops.
const MaxPerHost = decide.MaxPerHost

// Consumable says what runs out when a filter refuses a host, or is empty if the filter is not about room.
func Consumable(filter string) string { return decide.Consumables[filter] }

// maxCountInPlace is how long claims wait for a count, before it makes its copy.
const maxCountInPlace = 100 * time.Millisecond

// CountInPlace counts, host by host, how many of a request fit, beside other readers of the host state.
// If that takes long, it goes on with a copy. It returns no job, and counts nothing, for a request that needs a [Trial].
func (s *Scheduler) CountInPlace(ctx context.Context, req *Request, each func(*Job, *Room)) (*Job, error) {
	if err := s.Ready(); err != nil {
		return nil, err
	}
	job, err := prepare(ctx, req, s.chain.Load(), &s.catalog)
	if err != nil || job.AsksPlugins() || job.KeepsHeadroom() {
		return nil, err
	}
	var counted hoststate.Set
	count := func(ctx context.Context, tx *claims.Tx) *Error {
		return job.Count(ctx, tx.Snapshot(), tx.Instance(job, 0), &counted, func(room *Room) { each(job, room) })
	}
	var copied *claims.Tx
	failure := s.Read(func(tx *claims.Tx) *Error {
		brief, stop := context.WithTimeout(ctx, maxCountInPlace)
		defer stop()
		failure := count(brief, tx)
		if failure != nil && brief.Err() != nil && ctx.Err() == nil {
			copied = tx.Copy(job)
		}
		return failure
	})
	if copied != nil {
		failure = count(ctx, copied)
	}
	return job, decide.OrNil(failure)
}

// Count counts, host by host, how many of a job's instances fit.
func (t *Trial) Count(ctx context.Context, job *Job, each func(*Job, *Room)) error {
	instance := t.tx.Instance(job, 0)
	return decide.OrNil(job.Count(ctx, t.Snapshot(), instance, &hoststate.Set{}, func(room *Room) { each(job, room) }))
}
