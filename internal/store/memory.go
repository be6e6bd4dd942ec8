package store

import (
	"context"
	"sync"
)

// memory is the store of the demo and of offline runs; it outlives nothing.
type memory struct {
	alone
	mu     sync.Mutex
	tables map[string]*memoryTable
}

type memoryTable struct {
	revision Revision
	values   map[string][]byte
}

// NewMemory returns a store that is not durable.
func NewMemory() Store {
	m := &memory{tables: map[string]*memoryTable{}}
	m.alone = alone{m}
	return m
}

func (m *memory) table(name string) *memoryTable {
	if m.tables[name] == nil {
		m.tables[name] = &memoryTable{revision: 1, values: map[string][]byte{}}
	}
	return m.tables[name]
}

func (m *memory) Changes(_ context.Context, table string, since Revision) (Delta, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.table(table)
	delta := Delta{Revision: t.revision, Full: since != t.revision}
	if delta.Full {
		for key, value := range t.values {
			delta.Changes = append(delta.Changes, Change{Key: key, Value: value})
		}
	}
	return delta, nil
}

func (m *memory) Commit(_ context.Context, table string, base Revision, changes []Change) (Revision, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.table(table)
	if base != t.revision {
		return 0, ErrConflict
	}
	for _, change := range changes {
		if change.Value == nil {
			delete(t.values, change.Key)
		} else {
			t.values[change.Key] = change.Value
		}
	}
	if len(changes) > 0 {
		t.revision++
	}
	return t.revision, nil
}

func (*memory) Close() error { return nil }
