package claims

import (
	"sync"
	"sync/atomic"
)

// ledgerLock is a sync.RWMutex that counts who is waiting for it.
type ledgerLock struct {
	// uncounted is the lock itself. The committer takes it for its regular checks, for which no caller waits.
	uncounted sync.RWMutex
	waiting   atomic.Int32
}

func (l *ledgerLock) Lock() {
	if !l.uncounted.TryLock() {
		l.waitFor(l.uncounted.Lock)
	}
}

func (l *ledgerLock) RLock() {
	if !l.uncounted.TryRLock() {
		l.waitFor(l.uncounted.RLock)
	}
}

func (l *ledgerLock) waitFor(lock func()) {
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	lock()
}

func (l *ledgerLock) Unlock()  { l.uncounted.Unlock() }
func (l *ledgerLock) RUnlock() { l.uncounted.RUnlock() }

// Contended reports whether a caller or the source waits for the ledger, or a change waits to be stored.
// It may be called only within [Ledger.Try].
func (l *Ledger) Contended() bool { return l.mu.waiting.Load() > 0 || len(l.queue) > 0 }
