// Package decisions remembers the scheduler's recent decisions, in memory.
//
// Adding is on the path of every request and reading is rare, so there is no
// index: a reader takes a copy of the list and searches that.
package decisions

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/berth/berth/internal/scheduler"
)

// Log is safe for concurrent use. Dry runs have limits of their own, so that a
// flood of them pushes out no real decision.
type Log struct {
	mu            sync.Mutex
	sequence      uint64
	real, dryRuns queue
}

// New returns a log that keeps, of each kind, at most count records and bytes bytes.
func New(count, bytes int) *Log {
	limits := queue{maxCount: count, maxBytes: size(bytes)}
	return &Log{real: limits, dryRuns: limits}
}

type entry struct {
	*Record
	bytes size
}

// queue holds entries from the oldest to the newest.
type queue struct {
	entries         []entry
	maxCount        int
	bytes, maxBytes size
}

func (q *queue) trim() {
	for len(q.entries) > q.maxCount || q.bytes > q.maxBytes {
		q.bytes -= q.entries[0].bytes
		q.entries[0] = entry{}
		q.entries = q.entries[1:]
	}
}

// Add records an outcome, and forgets the oldest if that takes room.
func (l *Log) Add(o scheduler.Outcome) {
	q := &l.real
	if o.Request.DryRun {
		q = &l.dryRuns
	}
	if q.maxCount == 0 {
		return
	}
	record, bytes := newRecord(o)
	if bytes > q.maxBytes {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sequence++
	record.Sequence = l.sequence
	q.entries, q.bytes = append(q.entries, entry{record, bytes}), q.bytes+bytes
	q.trim()
}

// Name adds the ids that Nova gave to a request's newest record; see Record.Servers.
func (l *Log) Name(requestID string, servers map[string]string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, e := range slices.Backward(l.real.entries) {
		if e.RequestID != requestID || !e.placesAll(servers) {
			continue
		}
		named := *e.Record // A reader may hold the old one.
		named.Servers = maps.Clone(servers)
		maps.Copy(named.Servers, e.Servers)
		added := 2 * mapSize(len(servers))
		l.real.entries[i] = entry{&named, e.bytes + added}
		l.real.bytes += added
		l.real.trim()
		return
	}
}

// placesAll tells the boot API's record from the shim's, which may have the same request id.
func (r *Record) placesAll(servers map[string]string) bool {
	for _, provisional := range servers {
		if provisional != "" && !r.places(provisional) {
			return false
		}
	}
	return true
}

// Query selects records. A field that is not set selects all.
type Query struct {
	// ID is a request's or an instance's.
	ID        string
	Outcome   string
	ProjectID string
	// Host is one that was chosen.
	Host   string
	DryRun *bool
	// Before is a Sequence.
	Before uint64
}

func (q *Query) selects(r *Record) bool {
	return (q.Before == 0 || r.Sequence < q.Before) &&
		(q.Outcome == "" || r.Outcome == q.Outcome) &&
		(q.ProjectID == "" || r.Request.ProjectID == q.ProjectID) &&
		(q.DryRun == nil || r.Request.DryRun == *q.DryRun) &&
		(q.ID == "" || r.concerns(q.ID)) &&
		(q.Host == "" || slices.ContainsFunc(r.Placements, func(p scheduler.Placement) bool { return p.Host == q.Host }))
}

// Find returns up to limit records, newest first.
func (l *Log) Find(query Query, limit int) []*Record {
	l.mu.Lock()
	entries := slices.Concat(l.real.entries, l.dryRuns.entries)
	l.mu.Unlock()
	var found []*Record
	for _, e := range entries {
		if query.selects(e.Record) {
			found = append(found, e.Record)
		}
	}
	slices.SortFunc(found, func(a, b *Record) int { return cmp.Compare(b.Sequence, a.Sequence) })
	return found[:min(len(found), limit)]
}

// Page is Find, with the marker of the next page if there are older records.
func (l *Log) Page(query Query, limit int) (records []*Record, nextMarker string) {
	if records = l.Find(query, limit+1); len(records) <= limit {
		return records, ""
	}
	return records[:limit], strconv.FormatUint(records[limit-1].Sequence, 10)
}
