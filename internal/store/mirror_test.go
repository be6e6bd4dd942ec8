package store_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/store"
)

// mirrored is the plainest user of a mirror.
type mirrored struct {
	*store.Mirror
	values map[string]string
	// ends has what Done was told.
	ends []error
}

func mirrorOf(tables store.Tables) *mirrored {
	values := map[string]string{}
	return &mirrored{Mirror: store.NewMirror(tables, "t", maps.Keys(values)), values: values}
}

func (m *mirrored) load(changes []store.Change) error {
	for _, change := range changes {
		if m.values[change.Key] = string(change.Value); change.Value == nil {
			delete(m.values, change.Key)
		}
	}
	return nil
}

func (m *mirrored) write(changes ...store.Change) (*store.Write, error) {
	return &store.Write{Changes: changes, Done: func(err error) {
		if m.ends = append(m.ends, err); err == nil {
			_ = m.load(changes) // It never fails.
		}
	}}, nil
}

func (m *mirrored) commit(t *testing.T, changes ...store.Change) error {
	return m.Update(t.Context(), m.load, func() (*store.Write, error) { return m.write(changes...) })
}

func nothing() (*store.Write, error) { return nil, nil }

// The store in memory sends a reader that is behind the whole table.
func TestAMirrorDeletesWhatAWholeTableLacks(t *testing.T) {
	s := store.NewMemory()
	a, b := mirrorOf(s), mirrorOf(s)
	require.NoError(t, b.commit(t, put("loaded", "1"), put("kept", "1")))
	require.NoError(t, a.commit(t, put("written", "1")))
	require.NoError(t, b.commit(t, store.Change{Key: "loaded"}, store.Change{Key: "written"}, put("new", "1")))
	require.NoError(t, a.Update(t.Context(), a.load, nothing))
	assert.Equal(t, map[string]string{"kept": "1", "new": "1"}, a.values)
}

func TestAMirrorPreparesAgainAfterAConflict(t *testing.T) {
	s := store.NewMemory()
	m := mirrorOf(s)
	var saw []map[string]string
	require.NoError(t, m.Update(t.Context(), m.load, func() (*store.Write, error) {
		if saw = append(saw, maps.Clone(m.values)); len(saw) == 1 {
			require.NoError(t, mirrorOf(s).commit(t, put("theirs", "1")))
		}
		return m.write(put("mine", "1"))
	}))
	assert.Equal(t, []map[string]string{{}, {"theirs": "1"}}, saw)
	assert.Equal(t, []error{store.ErrConflict, nil}, m.ends)
	assert.Equal(t, follow(t, s, "t").values, m.values)
}

// On etcd, a replica that has lost keeps others waiting until its next commit.
func TestAMirrorWithNothingToWriteCommitsOnlyAfterAConflict(t *testing.T) {
	shared := store.NewMemory()
	s := &failing{Store: shared, failAt: math.MaxInt}
	m := mirrorOf(s)
	require.NoError(t, m.Update(t.Context(), m.load, nothing))
	assert.Zero(t, s.commits)

	require.NoError(t, m.Update(t.Context(), m.load, func() (*store.Write, error) {
		if m.values["k"] != "" {
			return nothing()
		}
		require.NoError(t, mirrorOf(shared).commit(t, put("k", "theirs")))
		return m.write(put("k", "mine"))
	}))
	assert.Equal(t, 2, s.commits)
	assert.Equal(t, map[string]string{"k": "theirs"}, follow(t, s, "t").values)
}

func TestAMirrorLoadsItsOwnUnansweredCommit(t *testing.T) {
	m := mirrorOf(&failing{Store: store.NewMemory(), failAt: 2})
	require.NoError(t, m.commit(t, put("old", "1")))
	require.ErrorIs(t, m.commit(t, store.Change{Key: "old"}, put("new", "1")), errNoAnswer)
	assert.Equal(t, []error{nil, errNoAnswer}, m.ends)
	require.NoError(t, m.Update(t.Context(), m.load, nothing))
	assert.Equal(t, map[string]string{"new": "1"}, m.values)
}

func TestAMirrorOffersAgainWhatWasNotLoaded(t *testing.T) {
	s, unreadable := store.NewMemory(), errors.New("unreadable")
	require.NoError(t, mirrorOf(s).commit(t, put("k", "1")))
	m := mirrorOf(s)
	require.ErrorIs(t, m.Update(t.Context(), func([]store.Change) error { return unreadable }, nothing), unreadable)
	require.NoError(t, m.Update(t.Context(), m.load, nothing))
	assert.Equal(t, map[string]string{"k": "1"}, m.values)
}

func TestACallerCanStopWaitingForAMirror(t *testing.T) {
	m := mirrorOf(store.NewMemory())
	require.NoError(t, m.Update(t.Context(), m.load, func() (*store.Write, error) {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		assert.ErrorIs(t, m.Update(ctx, m.load, nothing), context.Canceled)
		return nothing()
	}))
}
