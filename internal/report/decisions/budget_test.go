package decisions

import (
	"encoding/hex"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/store"
)

const smallBudget = 64 << 10

// flood has a new process offer about twice the budget, in rows too small to be compressed, and returns how
// much it wrote.
func flood(t *testing.T, shared store.Tables, unanswered bool) (written int) {
	link := &flaky{Tables: shared, silent: unanswered}
	log := on(link, func(o *Options) { o.BytesPerHour, o.Keep = smallBudget, 50 })
	for n := range 600 {
		if log.Add(usual(n)); n%10 == 9 {
			if err := log.Save(t.Context()); unanswered {
				require.ErrorIs(t, err, errDown)
			} else {
				require.NoError(t, err)
			}
		}
	}
	return link.written
}

// The store keeps far less than the budget, so what it holds cannot tell what was spent.
func TestTheBudgetOutlivesARestartAndRefillsWithTime(t *testing.T) {
	for _, unanswered := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			shared := store.NewMemory()
			assert.InEpsilon(t, smallBudget, flood(t, shared, unanswered), 0.2)
			assert.Less(t, flood(t, shared, unanswered), smallBudget/20, "only the counters")
			time.Sleep(30 * time.Minute)
			assert.InEpsilon(t, smallBudget/2, flood(t, shared, unanswered), 0.3)
			time.Sleep(24 * time.Hour)
			assert.InEpsilon(t, smallBudget, flood(t, shared, unanswered), 0.2, "it holds only an hour's worth")
		})
	}
}

func TestAClockThatIsFarAheadEmptiesTheBudgetOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, nextYear := store.NewMemory(), time.Now().AddDate(1, 0, 0)
		row := &write{counters: counters{next: 1, budgetFullAt: [2]time.Time{nextYear, nextYear}}}
		_, err := shared.Commit(t.Context(), table, 1, row.changes())
		require.NoError(t, err)
		assert.Less(t, flood(t, shared, false), smallBudget/20)
		time.Sleep(longestRefill)
		assert.InEpsilon(t, smallBudget, flood(t, shared, false), 0.2)
	})
}

// testdata/format1 has the row without a budget.
func TestStoredCountersAreRead(t *testing.T) {
	row, err := hex.DecodeString("010780a4a7da0605bca4a7da0600a0091868")
	require.NoError(t, err)
	var got counters
	require.NoError(t, decodeRow(row, got.layout))
	assert.Equal(t, counters{next: 7, budgetFullAt: [2]time.Time{time.Unix(1_800_000_000, 5), time.Unix(1_800_000_060, 0)}}, got)
	assert.Equal(t, row, encodeRow(got.layout))

	var next uint64
	require.NoError(t, decodeRow(row, func(c *codec) { c.uint(&next) }), "as a build that stores no budget reads it")
	assert.Equal(t, got.next, next)
}
