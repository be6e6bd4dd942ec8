package scheduler

import (
	"context"

	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Room is how many more instances one host takes.
type Room = decide.Room

// MaxPerHost is where the count for one host stops.
const MaxPerHost = decide.MaxPerHost

// Consumable says what runs out when a filter refuses a host, or is empty if the filter is not about room.
func Consumable(filter string) string { return decide.Consumables[filter] }

// CountInPlace counts, host by host, how many of a request fit, beside other readers of the host state.
// It returns no job, and counts nothing, if that would keep claims waiting for long: that takes a [Trial].
func (s *Scheduler) CountInPlace(ctx context.Context, req *Request, each func(*Job, *Room)) (*Job, error) {
	if err := s.Ready(); err != nil {
		return nil, err
	}
	job, err := prepare(ctx, req, s.chain.Load(), knownGroups{s.options.Catalog, s.Ledger})
	if err != nil || !job.CountsByBisection() || job.KeepsHeadroom() {
		return nil, err
	}
	return job, decide.OrNil(s.Read(func(tx *claims.Tx) *Error {
		return job.Count(ctx, tx.Snapshot(), tx.Instance(job, 0), func(room *Room) { each(job, room) })
	}))
}

// Count counts, host by host, how many of a job's instances fit.
func (t *Trial) Count(ctx context.Context, job *Job, each func(*Job, *Room)) error {
	return decide.OrNil(job.Count(ctx, t.Snapshot(), t.tx.Instance(job, 0), func(room *Room) { each(job, room) }))
}
