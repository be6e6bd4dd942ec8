package attach

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/berth/berth/internal/store"
)

const (
	operationsTable  = "attach-operations"
	connectionsTable = "attach-connections"
	recordVersion    = 1
	// maxCommit keeps a commit of the largest records well under what etcd takes in a request.
	maxCommit = 100
)

type stored[T any] struct {
	Version int `json:"version"`
	Record  T   `json:"record"`
}

// journal writes a table for its only writer. Whatever arrives during one commit
// shares the next.
type journal[T any] struct {
	records *store.Records[stored[T]]
	// abort hears of a failed write, after which memory and store may disagree.
	abort func(error)

	committing sync.Mutex
	mu         sync.Mutex
	open       *commit[T]
}

type commit[T any] struct {
	entries map[string]*T
	done    bool
	err     error
}

// openJournal also returns the table's records, in key order.
func openJournal[T any](
	ctx context.Context, tables store.Tables, table string, abort func(error),
) (*journal[T], []T, error) {
	j := &journal[T]{records: store.NewRecords[stored[T]](tables, table), abort: abort}
	var records []T
	err := j.records.Update(ctx, func(tx *store.Tx[stored[T]]) error {
		records = nil
		for _, entry := range tx.List("") {
			if entry.Version > recordVersion {
				return fmt.Errorf("%w: table %s has a record of version %d", store.ErrNewerFormat, table, entry.Version)
			}
			records = append(records, entry.Record)
		}
		return nil
	})
	return j, records, err
}

// write returns once the entries are durable; nil deletes one. ctx must be the
// leader's, since the commit may be others' too.
func (j *journal[T]) write(ctx context.Context, entries map[string]*T) error {
	if len(entries) == 0 {
		return ctx.Err()
	}
	j.mu.Lock()
	if j.open == nil {
		j.open = &commit[T]{entries: map[string]*T{}}
	}
	mine := j.open
	maps.Copy(mine.entries, entries)
	j.mu.Unlock()

	j.committing.Lock()
	defer j.committing.Unlock()
	if !mine.done {
		j.mu.Lock()
		j.open = nil
		j.mu.Unlock()
		mine.done, mine.err = true, j.flush(ctx, mine.entries)
	}
	return mine.err
}

func (j *journal[T]) flush(ctx context.Context, entries map[string]*T) error {
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(entries)), maxCommit) {
		err := j.records.Update(ctx, func(tx *store.Tx[stored[T]]) error {
			for _, key := range keys {
				if record := entries[key]; record != nil {
					tx.Put(key, stored[T]{recordVersion, *record})
				} else {
					tx.Delete(key)
				}
			}
			return nil
		})
		if err != nil {
			j.abort(err)
			return err
		}
	}
	return nil
}
