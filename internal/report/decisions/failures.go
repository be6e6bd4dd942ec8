package decisions

import (
	"slices"

	"github.com/berth/berth/internal/scheduler"
)

// Fail records that a request which began at o.At failed outside the scheduler. If the scheduler
// placed it meanwhile, that record is corrected; if it refused it, that record says enough.
func (l *Log) Fail(o scheduler.Outcome) {
	if !l.markFailed(o.Err.Message, func(r *Record) bool { return r.RequestID == o.RequestID && !r.At.Before(o.At) }) {
		l.Add(o)
	}
}

// FailBatch corrects the records of a multi-create's earlier servers. Nova fails them all if one is refused.
func (l *Log) FailBatch(requestID, projectID, refusedID, why string) {
	l.markFailed("Nova failed the whole multi-create, since server "+refusedID+" was refused: "+why,
		func(r *Record) bool { return r.batch && r.RequestID == requestID && r.Request.ProjectID == projectID })
}

// markFailed reports whether any record matched, placed or not.
func (l *Log) markFailed(message string, matches func(*Record) bool) (found bool) {
	var added size
	message = added.text(message, maxMessage)
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, e := range slices.Backward(l.real.entries) {
		if !matches(e.Record) {
			continue
		}
		if found = true; e.Outcome == Placed {
			l.real.entries[i] = entry{e.AsFailed(message), e.bytes + added}
			l.real.bytes += added
		}
	}
	l.real.trim()
	return found
}

// AsFailed returns a copy of a placed record that says what went wrong afterwards.
func (r *Record) AsFailed(message string) *Record {
	failed := *r
	failed.Outcome, failed.Message = Failed, message
	return &failed
}
