package rollout_test

import (
	"encoding/json"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/store"
)

// load fills the store from a fixture of format 1. Later releases must go on resuming each.
func (r *rig) load(t *testing.T, fixture string) {
	data, err := os.ReadFile("testdata/" + fixture)
	require.NoError(t, err)
	var tables map[string]map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(data, &tables))
	r.journal = r.tables
	for name, rows := range tables {
		require.NoError(t, store.NewRecords[json.RawMessage](r.tables, name).Update(t.Context(), func(tx *store.Tx[json.RawMessage]) error {
			for key, row := range rows {
				tx.Put(key, row)
			}
			return nil
		}))
	}
}

func TestAStoredRolloutResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, hosts(1024, "a", "b", "c", "d", "e"))
		r.load(t, "format-1.json")
		r.boot()
		wait(10 * time.Second)
		assert.Equal(t, []string{"b", "d"}, r.slots("r1"), "a is done, and c is in b's group")
		assert.False(t, r.enabled("b"))
		status := r.end("r1", rollout.Succeeded)
		a, b := status.Hosts[0], status.Hosts[1]
		assert.Equal(t, []any{1, "patched\n", 2, "rack"}, []any{a.Hooks[0].Attempts, a.Hooks[0].Output, b.Hooks[0].Attempts, b.Set})
		assert.Equal(t, []rollout.Move{{Server: "vm", From: "a", To: "e", CopyGB: 1.5, Homes: []string{"a"}}}, a.Moves)
	})
}

// The fixture was taken during a hook, whose end was stored after the pause.
func TestAStoredRolloutResumesFromAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, hosts(8192, "a", "b")+"volumes:\n"+volume("v", 1, "a"))
		state, log := r.likeOpenStack(), r.logHooks()
		state.stopped["db"], state.disabledStorage["a"] = true, rollout.ReasonRollout
		r.load(t, "format-1-paused.json")
		r.boot()
		r.must(r.Resume, "r1")
		status := r.end("r1", rollout.Succeeded)
		assert.Equal(t, []any{"ann", "output of a", []string{"db", "v"}},
			[]any{status.PausedBy, status.Hosts[0].Hooks[0].Output, leftIDs(status.Hosts[0].Left)})
		assert.Equal(t, []any{"", false, true, ""}, []any{log.String(), state.isStopped("db"), r.enabled("a"), state.storageReason("a")})
	})
}
