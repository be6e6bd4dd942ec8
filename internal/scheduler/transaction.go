package scheduler

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/berth/berth/internal/store"
)

// transaction changes the ledger in a way that can be taken back. Its methods
// need the Scheduler's lock, which may be let go between them: what is undone
// is claims, not figures, so a refresh in between does no harm.
type transaction struct {
	*ledger
	now         time.Time
	ttl, maxAge time.Duration
	undo        []displaced
}

type displaced struct {
	key   string
	entry *entry
}

func (s *Scheduler) begin() *transaction {
	return &transaction{ledger: &s.ledger, now: s.options.Now().UTC(), ttl: s.options.ClaimTTL, maxAge: s.options.MaxAge}
}

// expiry is when a claim that is made or renewed now expires; on an inventory, never.
func (tx *transaction) expiry() time.Time {
	if !tx.live {
		return time.Time{}
	}
	return tx.now.Add(tx.ttl)
}

func (tx *transaction) put(c *Claim) {
	key := c.key()
	tx.undo = append(tx.undo, displaced{key, tx.swap(key, tx.successor(key, c))})
}

func (tx *transaction) delete(key string) {
	tx.undo = append(tx.undo, displaced{key, tx.swap(key, nil)})
}

func (tx *transaction) rollBackTo(mark int) {
	for _, old := range slices.Backward(tx.undo[mark:]) {
		tx.swap(old.key, old.entry)
	}
	tx.undo = tx.undo[:mark]
}

// outcome returns the claim that each changed key now has, or nil.
func (tx *transaction) outcome() map[string]*Claim {
	claims := make(map[string]*Claim, len(tx.undo))
	for _, old := range tx.undo {
		claims[old.key] = tx.get(old.key)
	}
	return claims
}

// successor makes the entry for a claim, keeping what is known of an earlier
// version of the same one.
func (l *ledger) successor(key string, c *Claim) *entry {
	next := &entry{Claim: c}
	if old := l.entries[key]; old != nil && old.CreatedAt.Equal(c.CreatedAt) {
		next.seen, next.gone = old.seen, old.gone
	}
	return next
}

func encodeChanges(claims map[string]*Claim) ([]store.Change, error) {
	changes := make([]store.Change, 0, len(claims))
	for key, c := range claims {
		change := store.Change{Key: key}
		if c != nil {
			var err error
			if change.Value, err = json.Marshal(c); err != nil {
				return nil, err
			}
		}
		changes = append(changes, change)
	}
	return changes, nil
}
