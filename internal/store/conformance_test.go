package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/berthtest"
)

// opener returns a new, empty store as two replicas see it. A store that is not
// shared is returned twice.
type opener func(*testing.T) (a, b store.Store)

func TestMemory(t *testing.T) {
	conform(t, func(*testing.T) (a, b store.Store) { a = store.NewMemory(); return a, a })
}

func TestBolt(t *testing.T) {
	conform(t, func(t *testing.T) (a, b store.Store) { a = openBolt(t, t.TempDir()); return a, a })
}

func openBolt(t *testing.T, dir string) store.Store {
	t.Helper()
	s, err := store.OpenBolt(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func conform(t *testing.T, open opener) {
	for name, check := range map[string]func(t *testing.T, a, b store.Store){
		"a new table is empty":        newTableIsEmpty,
		"a stale base conflicts":      staleBaseConflicts,
		"readers follow a model":      readersFollowModel,
		"a commit may be large":       commitMayBeLarge,
		"a bad key writes nothing":    badKeyWritesNothing,
		"tables are apart":            tablesAreApart,
		"import overwrites nothing":   importOverwritesNothing,
		"no update is lost":           noUpdateIsLost,
		"an owner's work is its own":  ownerWorks,
		"records read their own work": recordsWork,
	} {
		t.Run(name, func(t *testing.T) {
			a, b := open(t)
			check(t, a, b)
		})
	}
}

// mirror follows a table as the store's users do.
type mirror struct {
	tables   store.Tables
	table    string
	revision store.Revision
	values   map[string]string
}

func follow(t require.TestingT, tables store.Tables, table string) *mirror {
	m := &mirror{tables: tables, table: table}
	m.catchUp(t)
	return m
}

func (m *mirror) catchUp(t require.TestingT) store.Delta {
	delta, err := m.tables.Changes(context.Background(), m.table, m.revision)
	require.NoError(t, err)
	if m.revision = delta.Revision; delta.Full {
		m.values = map[string]string{}
	}
	applyTo(m.values, delta.Changes)
	return delta
}

func (m *mirror) try(changes ...store.Change) error {
	revision, err := m.tables.Commit(context.Background(), m.table, m.revision, changes)
	if err == nil {
		m.revision = revision
		applyTo(m.values, changes)
	}
	return err
}

func (m *mirror) commit(t require.TestingT, changes ...store.Change) {
	err := store.ErrConflict
	for errors.Is(err, store.ErrConflict) {
		m.catchUp(t)
		err = m.try(changes...)
	}
	require.NoError(t, err)
}

func applyTo(values map[string]string, changes []store.Change) {
	for _, change := range changes {
		if values[change.Key] = string(change.Value); change.Value == nil {
			delete(values, change.Key)
		}
	}
}

func put(key, value string) store.Change { return store.Change{Key: key, Value: []byte(value)} }

// manyRows is more than etcd takes in one transaction, by count and by size.
func manyRows() (changes []store.Change) {
	for i := range 1000 {
		changes = append(changes, put(fmt.Sprint("row", i), strings.Repeat(fmt.Sprint(i%10), 1000)))
	}
	return append(changes, store.Change{Key: "large", Value: bytes.Repeat([]byte{7}, 2<<20)})
}

func newTableIsEmpty(t *testing.T, a, _ store.Store) {
	m := follow(t, a, "t")
	assert.NotZero(t, m.revision)
	assert.Equal(t, map[string]string{}, m.values)
	assert.Equal(t, store.Delta{Revision: m.revision}, m.catchUp(t))
	before := m.revision
	require.NoError(t, m.try())
	assert.Equal(t, before, m.revision)
}

func staleBaseConflicts(t *testing.T, a, b store.Store) {
	first, second := follow(t, a, "t"), follow(t, b, "t")
	require.NoError(t, first.try(put("k", "first")))
	require.ErrorIs(t, second.try(put("k", "second"), put("other", "second")), store.ErrConflict)
	require.ErrorIs(t, second.try(), store.ErrConflict)
	second.catchUp(t)
	assert.Equal(t, map[string]string{"k": "first"}, second.values)
	require.NoError(t, second.try(store.Change{Key: "k"}))
	require.ErrorIs(t, first.try(put("k", "again")), store.ErrConflict, "a deletion is a change")
	_, err := a.Commit(t.Context(), "unread", 0, []store.Change{put("k", "v")})
	require.ErrorIs(t, err, store.ErrConflict)
}

func readersFollowModel(t *testing.T, a, b store.Store) {
	change := rapid.Custom(func(t *rapid.T) store.Change {
		return store.Change{
			Key:   rapid.SampledFrom([]string{"a", "a/b", "é", "\x00\xff", "\n"}).Draw(t, "key"),
			Value: rapid.SampledFrom([][]byte{nil, {}, {0}, []byte("x\ny"), []byte("{}")}).Draw(t, "value"),
		}
	})
	model, mirrors := map[string]string{}, []*mirror{follow(t, a, "t"), follow(t, b, "t")}
	for seed := range 60 {
		changes := rapid.SliceOfN(change, 0, 6).Example(seed)
		writer := mirrors[seed/7%2]
		writer.commit(t, changes...)
		applyTo(model, changes)
		require.Equal(t, model, writer.values)
		require.Equal(t, model, follow(t, b, "t").values)
	}
}

func commitMayBeLarge(t *testing.T, a, b store.Store) {
	writer, reader := follow(t, a, "t"), follow(t, b, "t")
	require.NoError(t, writer.try(manyRows()...))
	require.ErrorIs(t, reader.try(append(manyRows(), put("loser", ""))...), store.ErrConflict)
	reader.catchUp(t)
	assert.Len(t, reader.values, 1001)
	assert.True(t, assert.ObjectsAreEqual(writer.values, reader.values))
}

func badKeyWritesNothing(t *testing.T, a, _ store.Store) {
	m := follow(t, a, "t")
	for _, key := range []string{"", strings.Repeat("k", 32769)} {
		require.ErrorContains(t, m.try(put("good", "v"), put(key, "v")), "a key must have 1 to 32768 bytes")
	}
	assert.Empty(t, follow(t, a, "t").values)
}

func tablesAreApart(t *testing.T, a, b store.Store) {
	want := map[string][]store.Change{}
	for _, name := range []string{"t", "t/log", "t%2Flog", "tt"} {
		want[name] = []store.Change{put("k", name)}
		require.NoError(t, follow(t, a, name).try(want[name]...))
	}
	emptied := follow(t, a, "emptied")
	emptied.commit(t, put("k", "v"))
	emptied.commit(t, store.Change{Key: "k"})
	dump, err := b.Dump(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, dump)
}

func increment(tx *store.Tx[int]) error {
	count, _ := tx.Get("count")
	tx.Put("count", count+1)
	return nil
}

func noUpdateIsLost(t *testing.T, a, b store.Store) {
	require.NoError(t, berthtest.Parallel(60, 4, func(i int) error {
		return store.NewRecords[int]([]store.Store{a, b}[i%2], "t").Update(t.Context(), increment)
	}))
	assert.Equal(t, map[string]string{"count": "60"}, follow(t, a, "t").values)
}

func ownerWorks(t *testing.T, a, b store.Store) {
	finished := errors.New("finished")
	for _, replica := range []store.Store{a, b} {
		require.Equal(t, finished, replica.Own(t.Context(), "role", func(ctx context.Context, tables store.Tables) error {
			owner, err := replica.Owner(ctx, "role")
			require.NoError(t, err)
			assert.Empty(t, owner)
			require.NoError(t, store.NewRecords[int](tables, "t").Update(ctx, increment))
			return finished
		}))
	}
	assert.Equal(t, map[string]string{"count": "2"}, follow(t, a, "t").values)
}

func recordsWork(t *testing.T, a, b store.Store) {
	follow(t, b, "t").commit(t, put("x/2", "2"), put("x/3", "3"), put("y/1", "9"))
	require.NoError(t, store.NewRecords[int](a, "t").Update(t.Context(), func(tx *store.Tx[int]) error {
		tx.Put("x/1", 1)
		tx.Put("x/2", 20)
		tx.Delete("x/3")
		assert.Equal(t, []int{1, 20}, tx.List("x/"))
		return nil
	}))
	assert.Equal(t, map[string]string{"x/1": "1", "x/2": "20", "y/1": "9"}, follow(t, b, "t").values)
}
