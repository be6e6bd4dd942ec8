package store_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/store"
)

func TestRecordsRefusalWritesNothingAndIsDecidedAgainIfStale(t *testing.T) {
	s, missing := store.NewMemory(), errors.New("missing")
	records, runs := store.NewRecords[int](s, "t"), 0
	require.Equal(t, missing, records.Update(t.Context(), func(tx *store.Tx[int]) error {
		tx.Put("refused", 1)
		return missing
	}))
	require.NoError(t, records.Update(t.Context(), func(tx *store.Tx[int]) error {
		if runs++; runs == 1 {
			follow(t, s, "t").commit(t, put("k", "1"))
		}
		if _, found := tx.Get("k"); !found {
			return missing
		}
		return nil
	}))
	assert.Equal(t, 2, runs)
	assert.Equal(t, map[string]string{"k": "1"}, follow(t, s, "t").values)
}

func TestRecordsThatCannotBeReadOrWrittenFailTheUpdate(t *testing.T) {
	s := store.NewMemory()
	follow(t, s, "t").commit(t, put("bad", "{"))
	for key, change := range map[string]func(*store.Tx[float64]){
		"bad": func(tx *store.Tx[float64]) { tx.List("") },
		"nan": func(tx *store.Tx[float64]) { tx.Put("nan", math.NaN()) },
	} {
		err := store.NewRecords[float64](s, "t").Update(t.Context(), func(tx *store.Tx[float64]) error {
			change(tx)
			tx.Put("good", 1)
			return nil
		})
		require.ErrorContains(t, err, "table t: record "+key)
	}
	assert.Equal(t, map[string]string{"bad": "{"}, follow(t, s, "t").values)
}

var errNoAnswer = errors.New("no answer")

// failing makes its commits, and from the one numbered failAt on reports an error all the same.
type failing struct {
	store.Store
	commits, failAt int
}

func (f *failing) Commit(
	ctx context.Context, table string, base store.Revision, changes []store.Change,
) (store.Revision, error) {
	revision, err := f.Store.Commit(ctx, table, base, changes)
	if f.commits++; f.commits >= f.failAt {
		return 0, errNoAnswer
	}
	return revision, err
}

func TestRecordsLearnTheOutcomeOfAnUnansweredCommit(t *testing.T) {
	s := &failing{Store: store.NewMemory()}
	records := store.NewRecords[int](s, "t")
	require.ErrorIs(t, records.Update(t.Context(), increment), errNoAnswer)
	s.failAt = math.MaxInt
	require.NoError(t, records.Update(t.Context(), increment))
	assert.Equal(t, map[string]string{"count": "2"}, follow(t, s, "t").values)
}
