// Package claims keeps the ledger: what Berth holds for instances that the cloud does
// not show yet, counted into the host state.
//
// An operation changes the ledger in memory at once, so that the next decision counts
// it, and is answered when the committer has stored it. If another replica wrote first,
// the committer takes back all that is unstored, loads what is new, and applies each
// operation again. That is when a plan is checked again, and kept or sent back.
package claims

import (
	"cmp"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/store"
)

// Options configure a Ledger. The scheduler's options of the same names describe them.
type Options struct {
	Store            store.Tables
	Ephemeral        bool
	Settings         hoststate.Settings
	MaxAge, ClaimTTL time.Duration
	QueueSize        int
	DataHosts        func(instanceID string) []string
	Logger           *slog.Logger
	Now              func() time.Time
}

// Ledger is safe for concurrent use, and is the hoststate.Sink of its source.
type Ledger struct {
	options Options

	settings atomic.Pointer[hoststate.Settings]
	// rebuilding is taken before mu, and keeps the settings still while a host state is built from them.
	rebuilding sync.Mutex

	mu    ledgerLock
	state state
	// queue holds the operations that are applied, and not yet in a batch.
	queue []*operation

	stored *storedClaims

	// storeErr is nil while the ledger is known to follow the store.
	storeErr      atomic.Pointer[decide.Error]
	wake, stopped chan struct{}
	// Only the committer uses mirror and orphansLogged.
	mirror        *store.Mirror
	orphansLogged int
}

var _ hoststate.Sink = (*Ledger)(nil)

// New returns a Ledger that has no hosts yet.
func New(options Options) *Ledger {
	options.MaxAge = cmp.Or(options.MaxAge, 2*time.Minute)
	options.ClaimTTL = cmp.Or(options.ClaimTTL, 5*time.Minute)
	options.QueueSize = cmp.Or(options.QueueSize, 4096)
	if options.Now == nil {
		options.Now = time.Now
	}
	l := &Ledger{options: options, state: newState(), wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	l.settings.Store(&options.Settings)
	l.stored = newStoredClaims()
	if options.Store == nil {
		options.Store = store.NewMemory()
	} else {
		l.storeErr.Store(decide.Errorf(decide.Unavailable, "the claims are not loaded yet"))
	}
	l.mirror = store.NewMirror(options.Store, claimsTable, l.stored.keys)
	return l
}

// View calls read with the host state, which holds still until read returns.
func (l *Ledger) View(read func(*hoststate.Snapshot)) error {
	return decide.OrNil(l.Read(func(tx *Tx) *decide.Error { read(tx.Snapshot()); return nil }))
}

// Read calls read under the shared lock, unless the host state is stale. read must change nothing.
func (l *Ledger) Read(read func(*Tx) *decide.Error) *decide.Error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if err := l.stale(); err != nil {
		return err
	}
	return read(l.begin(&l.state))
}

// Try is Read for a caller that needs to make changes. Nobody else sees them, and they are taken back.
func (l *Ledger) Try(try func(*Tx) *decide.Error) *decide.Error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.stale(); err != nil {
		return err
	}
	tx, version := l.begin(&l.state), l.state.version
	defer func() {
		tx.RollBack()
		l.state.version = version
	}()
	return try(tx)
}

// Edit changes the host state directly. It is for a ledger that only simulates.
func (l *Ledger) Edit(edit func(*hoststate.Editor)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.version++
	edit(l.state.editor)
}

// Export returns a copy of the host state in which claims count as if the cloud had reported them.
func (l *Ledger) Export() (cloud *hoststate.Cloud, err error) {
	err = l.View(func(snapshot *hoststate.Snapshot) {
		cloud = snapshot.Export()
		for i := range cloud.Groups {
			for _, e := range l.state.byGroup[cloud.Groups[i].ID] {
				cloud.Groups[i].Members = append(cloud.Groups[i].Members, e.InstanceID)
			}
		}
	})
	return cloud, err
}
