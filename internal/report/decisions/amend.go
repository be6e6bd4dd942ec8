package decisions

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/scheduler"
)

const (
	// longestRequest is how far back the earlier records of a request are looked for.
	longestRequest = time.Hour
	// The last maxKept corrections of multi-creates wait for other replicas' records, for keepFor.
	maxKept, keepFor = 100, time.Minute
	// clockSkew is how far another replica's clock may be ahead.
	clockSkew = 2 * time.Second
)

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
	// keepUntil is set if other replicas may have records that are meant, and may not have stored them yet.
	keepUntil time.Time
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
			// A caller may give one request id to several boots at once.
			if differ(r.Request.ProjectID, failure.Request.ProjectID) || differ(r.Request.Name, failure.Request.Name) {
				return false
			}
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

// differ is false if either is not known.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// FailBatch corrects the records of a multi-create's earlier servers. Nova fails them all if one is refused.
func (l *Log) FailBatch(requestID, projectID, refusedID, why string) {
	public := clip("Nova failed the whole multi-create, since server "+refusedID+" was refused", maxMessage)
	message, now := clip(public+": "+why, maxMessage), time.Now()
	l.enqueue(event{correction: &correction{
		requestID: requestID, since: now.Add(-longestRequest), keepUntil: now.Add(keepFor),
		apply: func(r *Record) bool {
			meant := r.batch && r.Request.ProjectID == projectID && r.Outcome == Placed &&
				r.At.Before(now.Add(clockSkew))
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

// keepForLater keeps a correction for the records that other replicas have yet to store. It needs l.mu.
func (l *Log) keepForLater(c *correction) {
	if !c.keepUntil.IsZero() && l.options.Store != nil {
		l.kept = append(l.kept[max(len(l.kept)+1-maxKept, 0):], c)
	}
}

// applyKept corrects what has just come from other replicas. It needs l.mu.
func (l *Log) applyKept(n loaded) {
	l.kept = slices.DeleteFunc(l.kept, func(c *correction) bool { return time.Now().After(c.keepUntil) })
	for _, c := range l.kept {
		for _, s := range n.segments {
			if s != nil && strings.Contains(s.encoded, c.requestID) {
				l.correct(c, nil)
				break
			}
		}
	}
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
