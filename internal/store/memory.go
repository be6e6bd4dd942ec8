package store

import (
	"context"
	"sync"
)

// memory is the store of the demo and of offline runs; it outlives nothing.
type memory struct {
	unshared
	mu     sync.Mutex
	tables map[string]*memoryTable
}

type memoryTable struct {
	revision Revision
	values   rows
}

// NewMemory returns a store that is not durable.
func NewMemory() Store {
	m := &memory{tables: map[string]*memoryTable{}}
	m.unshared = unshared{m}
	return m
}

func (m *memory) table(name string) *memoryTable {
	if m.tables[name] == nil {
		m.tables[name] = &memoryTable{revision: 1, values: rows{}}
	}
	return m.tables[name]
}

func (m *memory) Changes(_ context.Context, table string, since Revision) (Delta, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.table(table)
	delta := Delta{Revision: t.revision, Full: since != t.revision}
	if delta.Full {
		delta.Changes = t.values.changes()
	}
	return delta, nil
}

func (m *memory) Commit(_ context.Context, table string, base Revision, changes []Change) (Revision, error) {
	if err := checkKeys(changes); err != nil {
		return 0, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.table(table)
	if base != t.revision {
		return 0, ErrConflict
	}
	t.values.apply(changes)
	if len(changes) > 0 {
		t.revision++
	}
	return t.revision, nil
}

func (m *memory) Dump(context.Context) (map[string][]Change, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	tables := map[string][]Change{}
	for name, t := range m.tables {
		if len(t.values) > 0 {
			tables[name] = t.values.changes()
		}
	}
	return tables, nil
}

func (*memory) Close() error { return nil }
