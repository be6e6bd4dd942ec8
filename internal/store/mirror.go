package store

import (
	"context"
	"errors"
	"iter"
)

// Mirror keeps its user's in-memory copy of one table in step with the store, and writes to the table by
// compare-and-swap. The user holds the copy, in whatever form suits it. A Mirror is safe for concurrent use.
type Mirror struct {
	tables Tables
	table  string
	keys   iter.Seq[string]

	// lock guards revision. It is a channel so that a caller can stop waiting.
	lock     chan struct{}
	revision Revision
}

// Write is what a [Mirror]'s user wants to commit.
type Write struct {
	// Changes may be empty. The commit then only checks that the copy is current, and that a leadership still stands.
	Changes []Change
	// Done, unless nil, is told how the commit ended. The user applies Changes to its copy only after a nil error.
	// If the commit fails and took effect all the same, the next update loads it like another replica's.
	Done func(error)
}

// NewMirror returns the mirror of a copy that is empty. It reads nothing yet.
//
// keys yields the keys that the copy has. It is used only when the store sends the whole table, so that load is
// also told of the rows that are gone. It may be nil if the copy stays empty.
func NewMirror(tables Tables, table string, keys iter.Seq[string]) *Mirror {
	return &Mirror{tables: tables, table: table, keys: keys, lock: make(chan struct{}, 1)}
}

// Update brings the copy up to date, and commits a write that is based on it. If another replica wrote first, it
// does both again, until ctx ends. Updates run one at a time.
//
// load applies, in order, the changes that the copy lacks, and is not called if there are none. It may be given
// rows that the copy has already. If it fails it must have changed nothing, and the next update offers them again.
// prepare returns the write, or nil if there is nothing to commit or to check.
func (m *Mirror) Update(ctx context.Context, load func([]Change) error, prepare func() (*Write, error)) error {
	select {
	case m.lock <- struct{}{}:
		defer func() { <-m.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for retry := false; ctx.Err() == nil; retry = true {
		if err := m.catchUp(ctx, load); err != nil {
			return err
		}
		write, err := prepare()
		if err != nil || write == nil && !retry {
			return err
		}
		if write == nil {
			write = &Write{} // After a conflict, other replicas wait for this one's next commit.
		}
		if err := m.commit(ctx, write); !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return ctx.Err()
}

func (m *Mirror) catchUp(ctx context.Context, load func([]Change) error) error {
	delta, err := m.tables.Changes(ctx, m.table, m.revision)
	if err != nil {
		return err
	}
	changes := delta.Changes
	if delta.Full && m.keys != nil {
		changes = append(m.deletionsFor(changes), changes...)
	}
	if len(changes) > 0 {
		if err := load(changes); err != nil {
			return err
		}
	}
	m.revision = delta.Revision
	return nil
}

// deletionsFor deletes the keys that the copy has, and the whole table lacks.
func (m *Mirror) deletionsFor(whole []Change) (deletions []Change) {
	gone := map[string]bool{}
	for key := range m.keys {
		gone[key] = true
	}
	for _, row := range whole {
		delete(gone, row.Key)
	}
	for key := range gone {
		deletions = append(deletions, Change{Key: key})
	}
	return deletions
}

func (m *Mirror) commit(ctx context.Context, write *Write) error {
	revision, err := m.tables.Commit(ctx, m.table, m.revision, write.Changes)
	if err == nil {
		m.revision = revision
	}
	if write.Done != nil {
		write.Done(err)
	}
	return err
}
