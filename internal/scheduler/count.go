package scheduler

import (
	"context"
	"time"

	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Room is how many more instances one host takes.
type Room = decide.Room

// MaxPerHost is where the count for one host stops.
const MaxPerHost = decide.MaxPerHost

// Consumable says what runs out when a filter refuses a host, or is empty if the filter is not about room.
func Consumable(filter string) string { return decide.Consumables[filter] }

// maxCountInPlace is the longest that claims wait for a count.
const maxCountInPlace = 100 * time.Millisecond

// CountInPlace counts, host by host, how many of a request fit, beside other readers of the host state.
// If that would keep claims waiting for long it returns no job, and what it has counted is void: that takes a [Trial].
func (s *Scheduler) CountInPlace(ctx context.Context, req *Request, each func(*Job, *Room)) (*Job, error) {
	if err := s.Ready(); err != nil {
		return nil, err
	}
	job, err := prepare(ctx, req, s.chain.Load(), knownGroups{s.options.Catalog, s.Ledger})
	if err != nil || job.AsksPlugins() || job.KeepsHeadroom() {
		return nil, err
	}
	err = decide.OrNil(s.Read(func(tx *claims.Tx) *Error {
		brief, stop := context.WithTimeout(ctx, maxCountInPlace)
		defer stop()
		failure := job.Count(brief, tx.Snapshot(), tx.Instance(job, 0), func(room *Room) { each(job, room) })
		if brief.Err() != nil && ctx.Err() == nil {
			job, failure = nil, nil
		}
		return failure
	}))
	return job, err
}

// Count counts, host by host, how many of a job's instances fit.
func (t *Trial) Count(ctx context.Context, job *Job, each func(*Job, *Room)) error {
	return decide.OrNil(job.Count(ctx, t.Snapshot(), t.tx.Instance(job, 0), func(room *Room) { each(job, room) }))
}
