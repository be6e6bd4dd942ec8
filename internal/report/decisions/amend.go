package decisions

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/scheduler"
)

// longestRequest is how far back the earlier records of a request are looked for.
const longestRequest = time.Hour

// correction changes the records of one request, with what became known after they were made.
type correction struct {
	requestID string
	since     time.Time
	// apply reports whether the record is one that is meant. They come newest first.
	apply func(*Record) bool
	// newestOnly stops at the first of those.
	newestOnly bool
	// otherwise, unless nil, is added if there is none.
	otherwise *Record
}

// Fail records that a request which began at o.At failed outside the scheduler. If the scheduler
// placed it meanwhile, that record is corrected; if it refused it, that record says enough.
// o.Err.Public, if set, is what the caller was told, and so all that its project may read.
func (l *Log) Fail(o scheduler.Outcome) {
	failure := NewRecord(o)
	failure.told = failure.public != ""
	l.enqueue(event{correction: &correction{
		requestID: o.RequestID, since: o.At, otherwise: failure,
		apply: func(r *Record) bool {
			if r.Outcome == Placed {
				r.Outcome, r.Message = Failed, failure.Message
			}
			if failure.told && r.Request.ProjectID == failure.Request.ProjectID {
				r.public, r.told = failure.public, true
			}
			return true
		},
	}}, 1)
}

// FailBatch corrects the records of a multi-create's earlier servers. Nova fails them all if one is refused.
func (l *Log) FailBatch(requestID, projectID, refusedID, why string) {
	public := clip("Nova failed the whole multi-create, since server "+refusedID+" was refused", maxMessage)
	message := clip(public+": "+why, maxMessage)
	l.enqueue(event{correction: &correction{
		requestID: requestID, since: time.Now().Add(-longestRequest),
		apply: func(r *Record) bool {
			meant := r.batch && r.Request.ProjectID == projectID && r.Outcome == Placed
			if meant {
				r.Outcome, r.Message, r.public = Failed, message, public
			}
			return meant
		},
	}}, 1)
}

// Name adds the ids that Nova gave to a request's newest record; see Record.Servers.
func (l *Log) Name(requestID string, servers map[string]string) {
	servers = maps.Clone(servers)
	l.enqueue(event{correction: &correction{
		requestID: requestID, since: time.Now().Add(-longestRequest), newestOnly: true,
		apply: func(r *Record) bool {
			// The shim's record may have the same request id as the boot API's, but has Nova's ids already.
			meant := len(r.Request.InstanceIDs) == 0 && r.placesAll(servers)
			if meant {
				maps.Copy(servers, r.Servers)
				r.Servers = servers
			}
			return meant
		},
	}}, 1)
}

func (r *Record) placesAll(servers map[string]string) bool {
	for _, provisional := range servers {
		if provisional != "" && r.PlacementOf(provisional) == nil {
			return false
		}
	}
	return true
}

// PlacementOf takes Nova's id or the provisional one. It returns nil if that server was not placed.
func (r *Record) PlacementOf(id string) *scheduler.Placement {
	for i := range r.Placements {
		if p := &r.Placements[i]; p.InstanceID == id || p.InstanceID == r.Servers[id] {
			return p
		}
	}
	return nil
}

// AsFailed returns a copy of a placed record that says what went wrong afterwards.
func (r *Record) AsFailed(message string) *Record {
	failed := *r
	failed.Outcome, failed.Message = Failed, message
	failed.Cause = failed.cause()
	return &failed
}

// correct applies a correction to the records that are not encoded yet, and then to the real
// lane. It returns the record to add instead, if any. It needs l.mu.
func (l *Log) correct(c *correction, fresh []*Record) *Record {
	found := c.applyTo(fresh)
	for i, s := range slices.Backward(l.real.segments) {
		if found && c.newestOnly {
			break
		}
		if s.newest.Before(c.since) || !strings.Contains(s.encoded, c.requestID) {
			continue
		}
		if records := s.records(); c.applyTo(records) {
			corrected := encode(s.key, records, math.MaxInt)
			l.real.segments[i], l.real.bytes, found = corrected, l.real.bytes+corrected.bytes()-s.bytes(), true
			l.markDirty(corrected)
		}
	}
	if found {
		return nil
	}
	return c.otherwise
}

func (c *correction) applyTo(records []*Record) (found bool) {
	for _, r := range slices.Backward(records) {
		if r.RequestID == c.requestID && !r.At.Before(c.since) && c.apply(r) {
			if found = true; c.newestOnly {
				break
			}
		}
	}
	return found
}
