// Package decisions keeps the scheduler's recent decisions, and sums them up.
//
// A request only puts its record in a queue. From there records are encoded, many at once, into
// segments, which every replica holds in memory and [Log.Run] shares through a store. Reading is rare,
// so there is no index: a search decodes the segments in whose bytes its text occurs.
package decisions

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// maxQueued is how many placements and corrections may wait to be encoded.
const maxQueued = 256

// Options configure a [Log].
type Options struct {
	// Keep and MaxBytes bound each lane, and MaxAge does unless it is 0.
	Keep, MaxBytes int
	MaxAge         time.Duration
	// Store may be nil, and then decisions end with the process.
	Store store.Tables
	// BytesPerHour, unless 0, bounds what all replicas together write to the store for each lane.
	BytesPerHour int
	// Recorded, unless nil, is told of each new record. It must be quick, and keep nothing.
	Recorded func(*Record)
	Logger   *slog.Logger
}

// Log is safe for concurrent use.
type Log struct {
	options Options

	queueMu sync.Mutex
	queue   []event
	queued  int
	// added wakes Run.
	added chan struct{}
	// mirror is nil if there is no store.
	mirror *store.Mirror

	// mu is never held while the store is called.
	mu sync.Mutex
	// Dry runs have a lane of their own, so that a flood of them pushes out no real decision.
	real, dryRuns lane
	// next is the next record's number. Those below reserved are taken in the store, and never change.
	next, reserved uint64
	// dirty has the keys of the segments that the store lacks as they are, stored of those that it has in some
	// version, and writing of those in the commit that is under way.
	dirty, stored, writing map[string]bool
	// kept has the corrections that also apply to what other replicas have yet to store, oldest first.
	kept []*correction
	// dropped lists the keys to delete from the store.
	dropped        []string
	lost, failures uint64
	// recovering says that a commit has failed, and that what has waited since is not all stored yet.
	recovering bool
}

// event is a new record, or a correction to earlier ones.
type event struct {
	record *Record
	*correction
}

// lane holds the segments of either real decisions or dry runs, in the order of their numbers.
type lane struct {
	segments     []*segment
	count, bytes int
	budget       budget
}

// New returns an empty log. One with a store needs [Log.Run].
func New(options Options) *Log {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	l := &Log{
		options: options, added: make(chan struct{}, 1),
		next: 1, reserved: 1, dirty: map[string]bool{}, stored: map[string]bool{}, writing: map[string]bool{},
	}
	if options.Store != nil {
		l.mirror = store.NewMirror(options.Store, table, l.storedKeys)
	}
	for _, lane := range l.lanes() {
		lane.budget.perHour = float64(options.BytesPerHour)
	}
	return l
}

func (l *Log) lanes() [2]*lane { return [...]*lane{&l.real, &l.dryRuns} }

func (l *Log) laneOf(s *segment) *lane {
	if s.dryRuns {
		return &l.dryRuns
	}
	return &l.real
}

// inDryRunLane says that the record belongs in the lane of dry runs. Shadow mode's are about real servers.
func (r *Record) inDryRunLane() bool { return r.Request.DryRun && r.Shadow == nil }

// recordPool reuses the records that have been encoded, as collecting them would be most of the log's cost.
var recordPool = sync.Pool{New: func() any { return new(Record) }}

// Add records an outcome. It never waits for the store.
func (l *Log) Add(o scheduler.Outcome) {
	if l.options.Keep == 0 && o.Err == nil && !o.Request.DryRun { // Not even the metrics need it.
		return
	}
	record := recordPool.Get().(*Record).set(o)
	l.announce(record)
	l.enqueue(event{record: record}, max(len(record.Placements), 1))
}

func (l *Log) announce(r *Record) {
	if l.options.Recorded != nil {
		l.options.Recorded(r)
	}
}

func (l *Log) enqueue(e event, weight int) {
	if l.options.Keep == 0 {
		return
	}
	l.queueMu.Lock()
	before := l.queued
	l.queue, l.queued = append(l.queue, e), before+weight
	l.queueMu.Unlock()
	if before == 0 {
		select {
		case l.added <- struct{}{}:
		default:
		}
	}
	if before < maxQueued && before+weight >= maxQueued {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.drainQueue()
	}
}

// drainQueue empties the queue into the lanes, and trims them. It needs l.mu.
func (l *Log) drainQueue() {
	l.queueMu.Lock()
	events := l.queue
	l.queue, l.queued = make([]event, 0, len(events)), 0
	l.queueMu.Unlock()

	real, dryRuns := make([]*Record, 0, len(events)), []*Record(nil)
	for _, e := range events {
		if e.correction != nil {
			l.keepForLater(e.correction)
			if e.record = l.correct(e.correction, real); e.record == nil {
				continue
			}
			l.announce(e.record)
		}
		e.record.Sequence = l.next
		if l.next++; e.record.inDryRunLane() {
			dryRuns = append(dryRuns, e.record)
		} else {
			real = append(real, e.record)
		}
	}
	for _, s := range slices.Concat(segments(real), segments(dryRuns)) {
		if s.bytes() > l.options.MaxBytes { // It would push out all others, and then itself.
			l.lost += uint64(s.count)
			continue
		}
		l.laneOf(s).add(s)
		l.markDirty(s)
	}
	for _, r := range append(real, dryRuns...) {
		*r = Record{}
		recordPool.Put(r)
	}
	if l.options.Store == nil {
		l.reserved = l.next
	}
	l.trim()
}

func (l *Log) markDirty(s *segment) {
	if l.options.Store != nil {
		l.dirty[s.key] = true
	}
}

func (n *lane) add(s *segment) {
	n.segments, n.count, n.bytes = append(n.segments, s), n.count+s.count, n.bytes+s.bytes()
}

// cutoff is the time before which decisions are too old.
func (l *Log) cutoff() time.Time {
	if l.options.MaxAge == 0 {
		return time.Time{}
	}
	return time.Now().Add(-l.options.MaxAge)
}

// trim drops whole segments, so the oldest may have records past the limits. Readers skip those.
func (l *Log) trim() {
	cutoff := l.cutoff()
	for _, n := range l.lanes() {
		for len(n.segments) > 0 {
			s := n.segments[0]
			if n.count-s.count < l.options.Keep && n.bytes <= l.options.MaxBytes && !s.newest.Before(cutoff) {
				break
			}
			n.segments[0] = nil
			n.segments, n.count, n.bytes = n.segments[1:], n.count-s.count, n.bytes-s.bytes()
			if l.stored[s.key] {
				l.dropped = append(l.dropped, s.key)
			} else if l.dirty[s.key] && !l.writing[s.key] {
				l.lost += uint64(s.count)
			}
			delete(l.stored, s.key)
			delete(l.dirty, s.key)
		}
	}
}

// Stats are a log's figures, over both lanes.
type Stats struct {
	// Kept counts the decisions in memory, and Unsaved those of them that the store lacks.
	Kept, Unsaved, Bytes int
	// Lost counts the decisions that were dropped before they were stored, and Failures the failed attempts to store.
	Lost, Failures uint64
}

// Stats does not call the store.
func (l *Log) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drainQueue()
	stats := Stats{Lost: l.lost, Failures: l.failures}
	for _, n := range l.lanes() {
		stats.Kept, stats.Bytes = stats.Kept+min(n.count, l.options.Keep), stats.Bytes+n.bytes
	}
	for s := range l.dirtySegments() {
		stats.Unsaved += s.count
	}
	return stats
}
