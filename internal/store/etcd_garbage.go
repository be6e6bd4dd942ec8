package store

import (
	"hash/maphash"
	"sync"
)

const (
	// minGarbageBytes spares a small table frequent checkpoints.
	minGarbageBytes = 1 << 20
	// entryBytes is what an entry costs to keep and to read, beside its changes.
	entryBytes = 1024
)

// garbageMeter estimates how much a checkpoint would free: rows that were replaced or deleted, and the entries
// themselves. A replica counts the garbage that it found and that it made, so that all do not start a checkpoint at
// once. An error only changes when one is written.
type garbageMeter struct {
	mu sync.Mutex
	// sizes has each row's size under the hash of its key, so that it holds no pointers. live is their sum.
	sizes         map[uint64]int
	live, garbage int
}

var keySeed = maphash.MakeSeed()

// loaded starts again from a whole table, for which so many bytes were read.
func (m *garbageMeter) loaded(whole []Change, read int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sizes, m.live = make(map[uint64]int, len(whole)), 0
	m.apply(whole)
	m.garbage = read - m.live
}

// followed takes in changes that were read from the log.
func (m *garbageMeter) followed(changes []Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.apply(changes)
}

// wrote counts an entry of this replica's. changes is nil if it is not known to have taken effect.
func (m *garbageMeter) wrote(e *entry, changes []Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.live
	m.apply(changes)
	m.garbage += e.weight() - (m.live - before)
}

func (m *garbageMeter) apply(changes []Change) {
	for _, change := range changes {
		key := maphash.String(keySeed, change.Key)
		if m.live -= m.sizes[key]; change.Value == nil {
			delete(m.sizes, key)
		} else {
			size := change.encodedBytes()
			m.sizes[key], m.live = size, m.live+size
		}
	}
}

// checkpointDue says that a checkpoint would free as much as it writes. That keeps the cost of checkpoints in
// proportion to that of commits, and what a new reader reads in proportion to the table.
func (m *garbageMeter) checkpointDue() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.garbage >= max(minGarbageBytes, m.live)
}

func (m *garbageMeter) clearGarbage() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.garbage = 0
}
