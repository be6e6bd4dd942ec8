package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// While an import is under way, this table holds the export's checksum.
const (
	importTable = "import"
	importKey   = "sha256"
)

// Errors of an import.
var (
	ErrNotEmpty   = errors.New("the store is not empty, and an import overwrites nothing")
	ErrUnfinished = errors.New(
		"an import into this store did not finish; run `berth store import` again with the same file")
)

// CheckFinished refuses a store that holds only a part of an import.
func CheckFinished(ctx context.Context, tables Tables) error {
	return NewMirror(tables, importTable, nil).Update(ctx,
		func([]Change) error { return ErrUnfinished },
		func() (*Write, error) { return nil, nil })
}

// Import fills an empty store, or finishes an interrupted import of the same export.
func Import(ctx context.Context, into Store, export *Export) error {
	if len(export.Tables[importTable]) > 0 {
		return errors.New("the export was taken from a store with an unfinished import")
	}
	present, err := into.Dump(ctx)
	if err != nil {
		return err
	}
	switch begun := present[importTable]; {
	case len(present) == 0:
		if err := fill(ctx, into, importTable, []Change{{Key: importKey, Value: []byte(export.sum)}}); err != nil {
			return err
		}
	case len(begun) == 0:
		return ErrNotEmpty
	case string(begun[0].Value) != export.sum:
		return ErrUnfinished
	}
	for _, table := range slices.Sorted(maps.Keys(export.Tables)) {
		if len(present[table]) > 0 {
			continue // A table is written in one commit, so this one is done.
		}
		if err := fill(ctx, into, table, export.Tables[table]); err != nil {
			return fmt.Errorf("table %s: %w", table, err)
		}
	}
	return NewRecords[string](into, importTable).Update(ctx, func(tx *Tx[string]) error {
		tx.Delete(importKey)
		return nil
	})
}

// fill writes a table that must be empty.
func fill(ctx context.Context, tables Tables, table string, changes []Change) error {
	return NewMirror(tables, table, nil).Update(ctx,
		func([]Change) error { return ErrNotEmpty },
		func() (*Write, error) { return &Write{Changes: changes}, nil })
}
