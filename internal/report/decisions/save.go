package decisions

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/wait"
)

const (
	// savePause lies between two writes, so that a busy scheduler's decisions are stored many at once.
	savePause = 500 * time.Millisecond
	// idlePause is how often a log to which nothing is added drops what is too old, and writes what had to wait.
	idlePause = 10 * time.Second
	// After a commit has failed, each has at most about so many bytes and deletions, which etcd takes in one request.
	// It keeps the parts of a larger one that is given up, so a backlog that failed again and again would fill it.
	recoveryBytes, recoveryDeletions = 96 << 10, 1000
)

// Run stores decisions as they come, until ctx ends. A store that fails is tried again.
func (l *Log) Run(ctx context.Context) error {
	for failures := 0; ; {
		err := l.Save(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			if failures++; failures == 1 {
				l.options.Logger.Warn("decisions cannot be stored, and wait in memory", "error", err)
			}
			wait.Sleep(ctx, wait.Backoff(failures, savePause, idlePause))
			continue
		case failures > 0:
			failures = 0
			l.options.Logger.Info("decisions are stored again")
		}
		wait.Sleep(ctx, savePause)
		select {
		case <-l.added:
		case <-time.After(idlePause):
		case <-ctx.Done():
		}
	}
}

// Save takes in what other replicas have stored, and stores what this one has added.
//
// Numbers are taken by the compare-and-swap that stores their records. So no two replicas give out
// the same, and a new record is above every number that a reader has seen: pages neither skip nor repeat.
func (l *Log) Save(ctx context.Context) error {
	if l.mirror == nil {
		return nil
	}
	var err error
	for more := true; more && err == nil; {
		err = l.mirror.Update(ctx, l.load, func() (*store.Write, error) {
			w := l.prepare()
			if more = w != nil && w.partial; w == nil {
				return nil, nil
			}
			return &store.Write{Changes: w.changes(), Done: func(err error) { l.finish(w, err) }}, nil
		})
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		l.mu.Lock()
		l.failures++
		l.mu.Unlock()
	}
	return err
}

func (l *Log) storedKeys(yield func(string) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.Keys(l.stored)(yield)
}

// load takes in what other replicas, or an earlier process, have stored.
func (l *Log) load(changes []store.Change) error {
	n, err := l.decode(changes)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.adoptBudgets(&n.counters)
	l.merge(n)
	l.applyKept(n)
	return nil
}

// adoptBudgets needs l.mu.
func (l *Log) adoptBudgets(stored *counters) {
	for i, lane := range l.lanes() {
		lane.budget.adopt(stored.budgetFullAt[i])
	}
}

// loaded is what the store had that was new, decoded.
type loaded struct {
	counters
	// segments has nil for a key that was deleted.
	segments map[string]*segment
	damaged  []string
}

func (l *Log) decode(changes []store.Change) (loaded, error) {
	n := loaded{segments: map[string]*segment{}}
	for _, change := range changes {
		var err error
		switch s := (&segment{key: change.Key}); {
		case change.Value == nil:
			n.segments[change.Key] = nil
		case change.Key == nextKey:
			err = decodeRow(change.Value, n.layout)
		default:
			if err = decodeRow(change.Value, s.layout); err == nil {
				n.segments[change.Key], n.next = s, max(n.next, s.first+s.span+1)
			} else {
				n.damaged = append(n.damaged, change.Key)
			}
		}
		if errors.Is(err, store.ErrNewerFormat) {
			return n, err
		} else if err != nil {
			l.options.Logger.Error("some stored decisions are damaged, and are dropped", "key", change.Key)
		}
	}
	return n, nil
}

// merge needs l.mu.
func (l *Log) merge(n loaded) {
	l.dropped = append(l.dropped, n.damaged...)
	if len(n.segments) == 0 && n.next <= l.reserved {
		return
	}
	var numbered, unnumbered []*segment
	for _, s := range slices.Concat(l.real.segments, l.dryRuns.segments) {
		theirs, changed := n.segments[s.key]
		switch {
		case theirs != nil && l.dirty[s.key] && theirs.encoded != s.encoded: // A correction is yet to be stored.
			corrected := *s
			corrected.first, n.segments[s.key] = theirs.first, &corrected
		case changed:
			delete(l.dirty, s.key)
			delete(l.stored, s.key)
		case s.first < l.reserved:
			numbered = append(numbered, s)
		default:
			unnumbered = append(unnumbered, s)
		}
	}
	for key, s := range n.segments {
		if s != nil {
			numbered, l.stored[key] = append(numbered, s), true
		}
	}
	l.reserved = max(l.reserved, n.next)
	all := append(numbered, l.renumber(unnumbered)...)
	slices.SortFunc(all, func(a, b *segment) int { return cmp.Compare(a.first, b.first) })
	for _, lane := range l.lanes() {
		lane.segments, lane.count, lane.bytes = nil, 0, 0
	}
	for _, s := range all {
		l.laneOf(s).add(s)
	}
}

// renumber moves segments to just after the numbers that are taken.
func (l *Log) renumber(segments []*segment) []*segment {
	lowest := l.next
	for _, s := range segments {
		lowest = min(lowest, s.first)
	}
	for i, s := range segments {
		moved := *s
		moved.first, segments[i] = s.first-lowest+l.reserved, &moved
	}
	l.next = l.next - lowest + l.reserved
	return segments
}

// write is one commit.
type write struct {
	segments []*segment
	dropped  []string
	// counters are as they will be after it.
	counters
	// partial says that more is left for the next commit.
	partial bool
	// compress is for etcd, where every member pays for each byte. On a local file it costs more than it saves.
	compress bool
}

// prepare stores the newest first, so that after a flood the budget goes to new decisions.
// Those that must wait get their numbers all the same. It returns nil if there is nothing to write.
func (l *Log) prepare() *write {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drainQueue()
	w := &write{counters: counters{next: l.next}, compress: l.options.BytesPerHour > 0}
	budgets := map[*lane]*budget{&l.real: new(l.real.budget), &l.dryRuns: new(l.dryRuns.budget)}
	bytes := 0
	for s := range l.dirtySegments() {
		if w.partial = l.recovering && bytes > recoveryBytes; w.partial {
			break
		}
		if budget := budgets[l.laneOf(s)]; budget.left() > 0 {
			budget.spend(s.bytes())
			w.segments, l.writing[s.key], bytes = append(w.segments, s), true, bytes+s.bytes()
		}
	}
	for i, lane := range l.lanes() {
		w.budgetFullAt[i] = budgets[lane].fullAt
	}
	if w.dropped = slices.Clone(l.dropped); l.recovering && len(w.dropped) > recoveryDeletions {
		w.dropped, w.partial = w.dropped[:recoveryDeletions], true
	}
	if l.next == l.reserved && len(w.segments)+len(w.dropped) == 0 {
		l.recovering = false
		return nil
	}
	return w
}

func (w *write) changes() (changes []store.Change) {
	for _, key := range w.dropped {
		changes = append(changes, store.Change{Key: key})
	}
	for _, s := range w.segments {
		row := encodeRow(s.layout)
		if w.compress {
			row = deflateRow(row)
		}
		changes = append(changes, store.Change{Key: s.key, Value: row})
	}
	return append(changes, store.Change{Key: nextKey, Value: encodeRow(w.layout)})
}

// finish records how a commit ended. If it failed and took effect all the same, the next load shows that.
func (l *Log) finish(w *write, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer clear(l.writing)
	if err == nil {
		l.confirm(w)
		return
	}
	l.recovering = l.recovering || !errors.Is(err, store.ErrConflict)
	for _, s := range w.segments {
		if !l.dirty[s.key] { // It was pushed out meanwhile.
			l.lost += uint64(s.count)
		}
	}
}

// confirm needs l.mu.
func (l *Log) confirm(w *write) {
	l.recovering = w.partial
	l.adoptBudgets(&w.counters)
	l.reserved, l.dropped = max(l.reserved, w.next), l.dropped[len(w.dropped):]
	written := make(map[*segment]bool, len(w.segments))
	for _, s := range w.segments {
		if written[s] = true; l.dirty[s.key] {
			l.stored[s.key] = true
		} else { // It was pushed out meanwhile.
			l.dropped = append(l.dropped, s.key)
		}
	}
	for _, s := range slices.Collect(l.dirtySegments()) {
		if written[s] { // And it has not been corrected since.
			delete(l.dirty, s.key)
		}
	}
}

// dirtySegments yields each lane's from the newest. It needs l.mu.
func (l *Log) dirtySegments() iter.Seq[*segment] {
	return func(yield func(*segment) bool) {
		left := len(l.dirty)
		for _, lane := range l.lanes() {
			for i := len(lane.segments) - 1; i >= 0 && left > 0; i-- {
				if s := lane.segments[i]; l.dirty[s.key] {
					if left--; !yield(s) {
						return
					}
				}
			}
		}
	}
}
