package claims

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/store"
)

// A key that is left out would stay in the ledger for ever, if its deletion came with a whole table.
func TestStoredClaimsKnowEveryKey(t *testing.T) {
	s, settled := newStoredClaims(), time.Now()
	var keys []string
	for _, c := range []*Claim{
		{InstanceID: "boot"},
		{InstanceID: "move", Move: true},
		{InstanceID: "both"}, {InstanceID: "both", Move: true},
		{InstanceID: "settled", SettledAt: settled}, {InstanceID: "settled", Move: true},
		{InstanceID: "moved"}, {InstanceID: "moved", Move: true, SettledAt: settled},
	} {
		keys = append(keys, c.key())
		s.load([]store.Change{{Key: c.key()}}, map[string]*Claim{c.key(): c})
	}
	for ; len(keys) > 0; keys = keys[1:] {
		assert.ElementsMatch(t, keys, slices.Collect(s.keys))
		s.load([]store.Change{{Key: keys[0]}}, nil)
	}
	assert.Empty(t, slices.Collect(s.keys))
}
