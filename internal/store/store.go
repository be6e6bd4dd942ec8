// Package store keeps Berth's durable state: named tables of keys and values
// that their users keep in memory and change by compare-and-swap. They do so
// through a [Mirror], or through [Records] if the values are JSON of one type.
package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// FormatVersion is the version of everything in a store. A store that was
// written under a higher one is refused.
const FormatVersion = 1

// maxKeyBytes is bbolt's limit, which every store keeps so that any can be moved there.
const maxKeyBytes = 32768

// Errors that callers act on.
var (
	// ErrConflict means that the table has changed since the revision given.
	ErrConflict = errors.New("the table has changed")
	// ErrNotLeader means that a leadership has ended, so nothing was written.
	ErrNotLeader = errors.New("another replica has taken over")
	// ErrNewerFormat means that a later release wrote the store.
	ErrNewerFormat = errors.New("the store was written by a newer release of berth")
	// ErrDamaged means that what is stored cannot be read, and waiting will not help.
	ErrDamaged = errors.New("the store is damaged")
	// ErrInUse means that another process has the data directory open.
	ErrInUse = errors.New("in use by another berth process")
)

// Revision identifies one state of a table. 0 stands for "nothing read yet",
// and no table is ever at 0.
type Revision int64

// Change sets a key, or deletes it if Value is nil.
type Change struct {
	Key   string
	Value []byte
}

// Delta takes a reader from the revision it has to Revision.
type Delta struct {
	Revision Revision
	// Full says that Changes is the whole table, and replaces what the reader has.
	Full    bool
	Changes []Change
}

// Tables reads and writes tables, which come into being when first written.
type Tables interface {
	// Changes returns what has happened to a table since a revision, with every
	// Commit, of any replica, that succeeded before the call.
	Changes(ctx context.Context, table string, since Revision) (Delta, error)
	// Commit applies all the changes durably, or none, provided that the table
	// is still at base; with no changes it only checks that. After any error
	// but ErrConflict and ErrNotLeader the outcome is unknown until Changes shows it.
	// After ErrConflict it is the caller's turn, and other replicas wait a
	// moment for its next Commit.
	Commit(ctx context.Context, table string, base Revision, changes []Change) (Revision, error)
}

// Store is the durable state that all replicas share.
type Store interface {
	Tables
	// Own waits until no other replica has the role, and then runs work. The
	// context given to work ends, and its tables refuse to commit, as soon as
	// another replica could have taken over. Own then returns ErrNotLeader.
	Own(ctx context.Context, role string, work func(context.Context, Tables) error) error
	// Owner returns the URL of the replica that has the role, or "" if that is
	// this one or none.
	Owner(ctx context.Context, role string) (string, error)
	// Dump returns, as of one moment, every table that holds anything.
	Dump(ctx context.Context) (map[string][]Change, error)
	Close() error
}

func checkKeys(changes []Change) error {
	for _, change := range changes {
		if change.Key == "" || len(change.Key) > maxKeyBytes {
			return fmt.Errorf("a key must have 1 to %d bytes, not %d", maxKeyBytes, len(change.Key))
		}
	}
	return nil
}

func acceptFormat(stamp string) error {
	version, err := strconv.Atoi(stamp)
	if err != nil || version < 1 {
		return fmt.Errorf("%.40q is not a format version", stamp)
	}
	if version > FormatVersion {
		return fmt.Errorf("%w: it has format %d, and this release reads up to %d",
			ErrNewerFormat, version, FormatVersion)
	}
	return nil
}

// rows is a table's contents.
type rows map[string][]byte

func (r rows) apply(changes []Change) {
	for _, change := range changes {
		if change.Value == nil {
			delete(r, change.Key)
		} else {
			r[change.Key] = change.Value
		}
	}
}

func (r rows) changes() []Change {
	changes := make([]Change, 0, len(r))
	for key, value := range r {
		changes = append(changes, Change{Key: key, Value: value})
	}
	return changes
}

// unshared has Own and Owner for a store that only one process uses, which therefore has every role.
type unshared struct{ tables Tables }

func (u unshared) Own(ctx context.Context, _ string, work func(context.Context, Tables) error) error {
	return work(ctx, u.tables)
}

func (unshared) Owner(context.Context, string) (string, error) { return "", nil }
