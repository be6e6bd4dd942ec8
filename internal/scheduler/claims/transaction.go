package claims

import (
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Tx reads the ledger, or changes it in a way that can be taken back. What is undone is
// claims, not figures, so a refresh of the host state in between does no harm.
type Tx struct {
	*state
	now         time.Time
	ttl, maxAge time.Duration
	dataHosts   func(instanceID string) []string
	log         []change
	// Alone says that no other operation is waiting to be committed.
	Alone bool
}

// change sets a key's claim, or deletes it if claim is nil.
type change struct {
	key   string
	claim *Claim
	old   *entry
}

func (l *Ledger) begin(on *state) *Tx {
	o := &l.options
	return &Tx{state: on, now: o.Now().UTC(), ttl: o.ClaimTTL, maxAge: o.MaxAge, dataHosts: o.DataHosts}
}

// Snapshot returns the host state with all claims counted, the Tx's own too.
func (tx *Tx) Snapshot() *hoststate.Snapshot { return &tx.editor.Snapshot }

// Changed reports whether the Tx has changed any claim.
func (tx *Tx) Changed() bool { return len(tx.log) > 0 }

// Version is equal only for equal states of one ledger.
func (tx *Tx) Version() uint64 { return tx.version }

// Corrections changes when what earlier readers saw has turned out not to be what is stored.
func (tx *Tx) Corrections() uint64 { return tx.corrections }

// expiry is when a claim that is made or renewed now expires; on an inventory, never.
func (tx *Tx) expiry() time.Time {
	if !tx.live {
		return time.Time{}
	}
	return tx.now.Add(tx.ttl)
}

// Put adds a claim, or replaces the one for its instance.
func (tx *Tx) Put(c *Claim) {
	key := c.key()
	tx.log = append(tx.log, change{key, c, tx.swap(key, tx.successor(key, c))})
}

func (tx *Tx) delete(key string) { tx.log = append(tx.log, change{key, nil, tx.swap(key, nil)}) }

// RollBack takes back all of the Tx's changes. Later ones must have been taken back first.
func (tx *Tx) RollBack() {
	for _, c := range slices.Backward(tx.log) {
		tx.swap(c.key, c.old)
	}
	tx.log = nil
}

// successor makes the entry for a claim, keeping what is known of an earlier
// version of the same one.
func (s *state) successor(key string, c *Claim) *entry {
	next := &entry{Claim: c}
	if old := s.entries[key]; old != nil && old.CreatedAt.Equal(c.CreatedAt) {
		next.seen, next.gone = old.seen, old.gone
	}
	return next
}

// Copy returns a Tx on a private copy of the host state and of a job's claims, which needs no lock.
func (tx *Tx) Copy(job *decide.Job) *Tx {
	copied := *tx
	copied.state, copied.log = new(*tx.state), nil
	copied.editor, copied.entries, copied.byHost = tx.editor.Clone(), map[string]*entry{}, nil
	copied.byGroup, copied.byRequest = multimap{}, multimap{}
	for _, e := range slices.Concat(tx.entriesFor(job), tx.byGroup[job.Terms.GroupID]) {
		if copied.entries[e.key()] != nil {
			continue
		}
		own := *e
		own.takenOn, own.takenIn = slices.Clone(e.takenOn), nil
		for _, taken := range e.takenIn {
			own.takenIn = append(own.takenIn, takenSpace{copied.editor.Pool(taken.hold.Pool), taken.hold})
		}
		copied.entries[e.key()] = &own
		copied.index(&own, multimap.add, 0)
	}
	return &copied
}
