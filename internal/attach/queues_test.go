package attach

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/store"
)

func TestWhatArrivesDuringABatchIsTheNextOne(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		ids := r.send("+first", "+a", "+a", "+b", "-b", "+"+unknown, "+"+unreachable, "+c")
		assert.Equal(t, 7.0, testutil.ToFloat64(r.metrics.depth.WithLabelValues("node")))
		assert.Equal(t, []string{"ok", "ok", "repeat", "undone", "already", "refused 404", "hook_failed 502", "ok"},
			r.results(ids...))

		operations := r.await(ids...)
		assert.Equal(t, operations[0].CreatedAt, operations[0].StartedAt, "no timer")
		assert.Equal(t, 7, operations[1].BatchSize)
		assert.Equal(t, "/dev/a", operations[2].Device)
		require.Len(t, r.hookCalls, 2)
		assert.Equal(t, []string{"a", unreachable, "c"}, r.hookCalls[1].Added)
		assert.Len(t, r.hookCalls[1].Connections, 4)
		assert.Equal(t, 4, r.creates)
		assert.Equal(t, 1.0, testutil.ToFloat64(r.metrics.saved.WithLabelValues("node", "repeat")))
		assert.Zero(t, testutil.ToFloat64(r.metrics.depth.WithLabelValues("node")))

		queues, err := r.Statuses()
		require.NoError(t, err)
		assert.Empty(t, queues, "no worker is left")
	})
}

func TestWithMergingOffEachOperationRunsAlone(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		assert.Equal(t, []string{"ok", "ok", "ok"}, r.results(r.send("+first", "+a", "-a")...))
		assert.Len(t, r.hookCalls, 3)
	}, func(r *rig) { r.options.Merge = false })
}

func TestAFullQueueHoldsUpNoOtherTarget(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.send("+first", "+a", "+b")
		request := parse("+c")
		_, err := r.Submit(t.Context(), request, nil)
		assert.Equal(t, 429, statusOf(err))
		request.Target.Name = "n2"
		ticket, err := r.Submit(t.Context(), request, nil)
		require.NoError(t, err)
		operation := ticket.Wait(t.Context())
		assert.Equal(t, time.Second, operation.FinishedAt.Sub(operation.CreatedAt))
	}, func(r *rig) { r.options.Depth = 2 })
}

func (r *rig) dump(table string) map[string]json.RawMessage {
	delta, err := r.tables.Changes(context.Background(), table, 0)
	require.NoError(r.t, err)
	rows := map[string]json.RawMessage{}
	for _, change := range delta.Changes {
		rows[change.Key] = change.Value
	}
	return rows
}

func TestFinishedRecordsAreBoundedInNumberAndAge(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		ids := r.send("+first", "+a", "+b")
		time.Sleep(time.Minute)
		_, err := r.Queues.Find(ids[0])
		assert.Equal(t, 404, statusOf(err))
		assert.Len(t, r.dump(operationsTable), 2)
		time.Sleep(time.Hour)
		assert.Empty(t, r.dump(operationsTable))
		assert.Len(t, r.settled(), 3)
	}, func(r *rig) { r.options.MaxRecords = 2 })
}

func TestNoTokenOrConnectionSecretIsStored(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.send("+first", "+a")
		for range 3 {
			stored, err := json.Marshal([]any{r.dump(operationsTable), r.dump(connectionsTable)})
			require.NoError(t, err)
			assert.Contains(t, string(stored), "first")
			assert.NotContains(t, string(stored), secret)
			time.Sleep(1100 * time.Millisecond)
		}
	})
}

type flakyTables struct {
	store.Tables
	down atomic.Bool
}

func (f *flakyTables) Commit(
	ctx context.Context, table string, base store.Revision, changes []store.Change,
) (store.Revision, error) {
	if f.down.Load() {
		return 0, errors.New("the disk is full")
	}
	return f.Tables.Commit(ctx, table, base, changes)
}

func TestNothingIsAcceptedOrDoneThatTheStoreDoesNotHave(t *testing.T) {
	tables := &flakyTables{Tables: store.NewMemory()}
	withRig(t, func(t *testing.T, r *rig) {
		ids := r.send("+first", "+a")
		tables.down.Store(true)
		_, err := r.Submit(t.Context(), parse("+b"), nil)
		assert.Equal(t, 503, statusOf(err))
		<-r.stopped
		tables.down.Store(false)
		r.start()
		assert.Equal(t, []string{"interrupted 503", "interrupted 503"}, r.results(ids...))
		assert.Empty(t, r.settled())
	}, func(r *rig) { r.tables = tables })
}

func TestDrainFinishesWhatWasAccepted(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.send("+first", "+a")
		r.Drain(t.Context())
		assert.Len(t, r.connected, 2)
		_, err := r.Submit(t.Context(), parse("+b"), nil)
		assert.Equal(t, 503, statusOf(err))
	})
}

func preload(t *testing.T, tables map[string]map[string]json.RawMessage) store.Tables {
	memory := store.NewMemory()
	for table, rows := range tables {
		require.NoError(t, store.NewRecords[json.RawMessage](memory, table).Update(t.Context(),
			func(tx *store.Tx[json.RawMessage]) error {
				for key, value := range rows {
					tx.Put(key, value)
				}
				return nil
			}))
	}
	return memory
}

// The fixture is what a crash left under the first format. It must never change.
func TestRecordsOfVersion1AreReadAndWrittenAlike(t *testing.T) {
	data, err := os.ReadFile("testdata/v1.json")
	require.NoError(t, err)
	var fixture map[string]map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(data, &fixture))
	assertRoundTrip[Operation](t, fixture[operationsTable])
	assertRoundTrip[Connection](t, fixture[connectionsTable])

	tables := preload(t, fixture)
	withRig(t, func(t *testing.T, r *rig) {
		assert.Equal(t, []string{"repeat", "refused 404", "ok", "interrupted 503"}, r.results("op1", "op2", "op3", "op4"))
		assert.Equal(t, []string{"already"}, r.results(r.send("+a")...), "the digest is the same")
		assert.Equal(t, map[string]string{"a": "rw"}, r.settled())
	}, func(r *rig) {
		r.tables, r.connected["a"] = tables, "rw"
		r.attachments["at3"] = &fakeAttachment{"a", "op3", "rw", "attaching"}
	})
}

func assertRoundTrip[T any](t *testing.T, rows map[string]json.RawMessage) {
	for _, row := range rows {
		var record stored[T]
		require.NoError(t, json.Unmarshal(row, &record))
		again, err := json.Marshal(record)
		require.NoError(t, err)
		assert.JSONEq(t, string(row), string(again))
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	tables := preload(t, map[string]map[string]json.RawMessage{operationsTable: {"op": json.RawMessage(`{"version": 2}`)}})
	synctest.Test(t, func(t *testing.T) {
		require.ErrorIs(t, New(Options{}).Run(t.Context(), tables), store.ErrNewerFormat)
	})
}
