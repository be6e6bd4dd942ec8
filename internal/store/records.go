package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"
)

// Records is a table of JSON values of one type. It is safe for concurrent use.
type Records[T any] struct {
	mirror *Mirror
	// values is used only during the mirror's updates.
	values rows
}

// NewRecords returns a view of a table.
func NewRecords[T any](tables Tables, table string) *Records[T] {
	values := rows{}
	return &Records[T]{mirror: NewMirror(tables, table, maps.Keys(values)), values: values}
}

// Tx reads one state of a table and collects changes to it. Values are copies,
// and reads see the Tx's own writes.
type Tx[T any] struct {
	values  rows
	written rows
	err     error
}

// Update runs change on the current state and commits what it wrote, all or
// nothing. It runs change again if another replica wrote first. A change that
// writes nothing is a read that is known to be current.
func (r *Records[T]) Update(ctx context.Context, change func(*Tx[T]) error) error {
	var refusal error
	load := func(changes []Change) error {
		r.values.apply(changes)
		return nil
	}
	err := r.mirror.Update(ctx, load, func() (*Write, error) {
		tx := &Tx[T]{values: r.values, written: rows{}}
		if refusal = change(tx); tx.err != nil {
			return nil, fmt.Errorf("table %s: %w", r.mirror.table, tx.err)
		}
		var changes []Change
		if refusal == nil { // A refusal commits nothing, which checks that the current state gives it.
			changes = tx.written.changes()
		}
		return &Write{Changes: changes, Done: func(err error) {
			if err == nil {
				r.values.apply(changes)
			}
		}}, nil
	})
	return cmp.Or(err, refusal)
}

// Get returns the record under a key.
func (tx *Tx[T]) Get(key string) (record T, found bool) {
	value, written := tx.written[key]
	if !written {
		value = tx.values[key]
	}
	if value == nil {
		return record, false
	}
	if err := json.Unmarshal(value, &record); err != nil {
		tx.err = fmt.Errorf("record %s: %w", key, err)
	}
	return record, true
}

// List returns the records whose keys have a prefix, in key order.
func (tx *Tx[T]) List(prefix string) []T {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(tx.values)), maps.Keys(tx.written))
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) })
	slices.Sort(keys)
	var records []T
	for _, key := range slices.Compact(keys) {
		if record, found := tx.Get(key); found {
			records = append(records, record)
		}
	}
	return records
}

// Put sets the record under a key.
func (tx *Tx[T]) Put(key string, record T) {
	value, err := json.Marshal(record)
	if err != nil {
		tx.err = fmt.Errorf("record %s: %w", key, err)
	}
	tx.written[key] = value
}

// Delete removes the record under a key, if there is one.
func (tx *Tx[T]) Delete(key string) { tx.written[key] = nil }

// Encode turns records into changes. A nil record is a deletion.
func Encode[T any](records map[string]*T) (changes []Change, err error) {
	changes = make([]Change, 0, len(records))
	for key, record := range records {
		change := Change{Key: key}
		if record != nil {
			if change.Value, err = json.Marshal(record); err != nil {
				return nil, fmt.Errorf("record %s: %w", key, err)
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// Decode undoes Encode.
func Decode[T any](changes []Change) (map[string]*T, error) {
	records := make(map[string]*T, len(changes))
	for _, change := range changes {
		var record *T
		if change.Value != nil {
			if err := json.Unmarshal(change.Value, &record); err != nil {
				return nil, fmt.Errorf("record %s: %w", change.Key, err)
			}
		}
		records[change.Key] = record
	}
	return records, nil
}
