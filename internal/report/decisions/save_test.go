package decisions

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/seed"
)

func TestMain(m *testing.M) { seed.Main(m) }

func on(tables store.Tables, changes ...func(*Options)) *Log {
	options := Options{Keep: 10_000, MaxBytes: 1 << 20, Store: tables, Logger: slog.New(slog.DiscardHandler)}
	for _, change := range changes {
		change(&options)
	}
	return New(options)
}

// flaky is a store that can be down, or lose the answer to a commit that it has made.
type flaky struct {
	store.Tables
	down, silent bool
	written      int
}

var errDown = errors.New("no quorum")

func (f *flaky) Changes(ctx context.Context, table string, since store.Revision) (store.Delta, error) {
	if f.down {
		return store.Delta{}, errDown
	}
	return f.Tables.Changes(ctx, table, since)
}

func (f *flaky) Commit(ctx context.Context, table string, base store.Revision, changes []store.Change) (store.Revision, error) {
	for _, change := range changes {
		f.written += len(change.Value)
	}
	revision, err := f.Tables.Commit(ctx, table, base, changes)
	if f.silent {
		return 0, errDown
	}
	return revision, err
}

func storedBytes(t *testing.T, tables store.Tables) (bytes int) {
	delta, err := tables.Changes(t.Context(), table, 0)
	require.NoError(t, err)
	for _, change := range delta.Changes {
		bytes += len(change.Value)
	}
	return bytes
}

// Whatever fails, a number that a reader was shown for good stays its decision's, and nothing is stored twice.
func TestNumbersHoldAcrossReplicasRestartsAndFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shared := store.NewMemory()
		links := [...]*flaky{{Tables: shared}, {Tables: shared}, {Tables: shared}}
		logs := [...]*Log{on(links[0]), on(links[1]), on(links[2])}
		shown, made := map[uint64]string{}, 0
		var mustStay []string
		var added [len(logs)][]string
		read := func(log *Log) (ids []string) {
			for _, r := range find(log, Query{}) {
				require.NotContains(t, ids, r.RequestID)
				if ids = append(ids, r.RequestID); r.Unsaved {
					continue
				}
				if shown[r.Sequence] == "" {
					shown[r.Sequence], mustStay = r.RequestID, append(mustStay, r.RequestID)
				}
				require.Equal(t, shown[r.Sequence], r.RequestID)
			}
			return ids
		}
		for range rapid.IntRange(1, 40).Draw(t, "steps") {
			i := rapid.IntRange(0, len(logs)-1).Draw(t, "replica")
			switch rapid.SampledFrom([]string{"add", "add", "dry", "name", "save", "read", "fault", "crash"}).Draw(t, "step") {
			case "add", "dry":
				o := placed(made)
				o.Request.DryRun, made = made%3 == 0, made+1
				logs[i].Add(o)
				added[i] = append(added[i], o.RequestID)
			case "name":
				logs[i].Name(fmt.Sprint("req-", made-1), map[string]string{"server": ""})
			case "save":
				_ = logs[i].Save(context.Background()) // It fails while there is a fault.
			case "read":
				require.Subset(t, read(logs[i]), added[i])
			case "fault":
				links[i].down, links[i].silent = rapid.Bool().Draw(t, "down"), rapid.Bool().Draw(t, "silent")
			case "crash":
				logs[i], added[i] = on(links[i]), nil
			}
		}
		for i, log := range logs {
			links[i].down, links[i].silent = false, false
			require.NoError(t, log.Save(context.Background()))
		}
		all := read(on(shared))
		require.Subset(t, all, slices.Concat(mustStay, added[0], added[1], added[2]))
		require.Len(t, shown, len(all))
		for _, log := range logs {
			require.Equal(t, all, read(log))
			require.Zero(t, log.Stats().Unsaved)
		}
	})
}

func TestDecisionsAreShownWhileTheStoreIsDown(t *testing.T) {
	link := &flaky{Tables: store.NewMemory(), down: true}
	log := on(link)
	log.Add(placed(0))
	view := log.Read(t.Context())
	assert.Contains(t, view.Warnings[0], "no quorum")
	assert.True(t, view.Find(Query{}, 1)[0].Unsaved)
	assert.Equal(t, Stats{Kept: 1, Unsaved: 1, Bytes: log.Stats().Bytes, Failures: 1}, log.Stats())

	link.down = false
	assert.False(t, find(log, Query{})[0].Unsaved)
}

func TestACorrectionReachesOtherReplicas(t *testing.T) {
	shared := store.NewMemory()
	first, second, o := on(shared), on(shared), placed(0)
	o.Request.Batch = true
	first.Add(o)
	require.NoError(t, first.Save(t.Context()))
	second.FailBatch("req-0", "demo", "vm9", "node1 is full")
	require.NoError(t, second.Save(t.Context()))
	found := find(first, Query{})
	require.Len(t, found, 1)
	assert.Equal(t, Failed, found[0].Outcome)
}

func TestTheStoreKeepsToEachLimit(t *testing.T) {
	for name, limit := range map[string]func(*Options){
		"count": func(o *Options) { o.Keep = 100 },
		"size":  func(o *Options) { o.MaxBytes = 32 << 10 },
		"age":   func(o *Options) { o.MaxAge = 100 * time.Hour },
	} {
		shared := store.NewMemory()
		unlimited := on(shared)
		for n := range 1000 {
			o := usual(n)
			o.At = o.At.Add(time.Duration(n-1000) * time.Hour)
			if unlimited.Add(o); n%10 == 9 {
				require.NoError(t, unlimited.Save(t.Context()))
			}
		}
		require.Greater(t, storedBytes(t, shared), 200<<10)
		assert.Equal(t, uint64(1000), find(on(shared, limit), Query{})[0].Sequence, name)
		assert.Less(t, storedBytes(t, shared), 36<<10, name)
	}
}

func TestNumbersGoOnAfterEveryDecisionHasExpired(t *testing.T) {
	shared, old := store.NewMemory(), placed(0)
	old.At = old.At.Add(-2 * time.Hour)
	before := on(shared)
	before.Add(old)
	require.NoError(t, before.Save(t.Context()))
	require.Empty(t, find(on(shared, func(o *Options) { o.MaxAge = time.Hour }), Query{}))
	after := on(shared)
	after.Add(placed(1))
	assert.Equal(t, uint64(2), find(after, Query{})[0].Sequence)
}

func TestAFloodIsWrittenOnlyWithinTheBudget(t *testing.T) {
	const budget = 64 << 10
	link := &flaky{Tables: store.NewMemory()}
	limited := func(o *Options) { o.BytesPerHour = budget }
	logs := [...]*Log{on(link, limited), on(link, limited)}
	for n := range 3000 {
		o := usual(n)
		o.Request.DryRun = true
		if logs[0].Add(o); n%100 == 99 {
			require.NoError(t, logs[0].Save(t.Context()))
		}
	}
	assert.Less(t, link.written, 2*budget)
	flood := find(logs[0], Query{})
	assert.Len(t, flood, 3000, "the replica that made them shows them")
	assert.False(t, flood[0].Unsaved, "and their numbers are theirs")
	assert.Greater(t, logs[0].Stats().Unsaved, 2000)

	logs[0].Add(placed(0))
	require.NoError(t, logs[0].Save(t.Context()))
	assert.Equal(t, uint64(3001), find(logs[1], Query{ID: "vm0"})[0].Sequence, "real decisions have a budget of their own")

	logs[0].dryRuns.budget.fullAt = time.Now().Add(time.Hour - time.Second)
	assert.Equal(t, flood[0], find(logs[0], Query{DryRun: new(true)})[0])
	assert.Equal(t, flood[0], find(logs[1], Query{DryRun: new(true)})[0], "the newest go first")
}

// full is a store that can be read, and that refuses each commit after it has taken its bytes.
type full struct {
	store.Tables
	refusing bool
	offered  int
	// meanwhile, unless nil, runs during the next commit.
	meanwhile func()
}

func (f *full) Commit(ctx context.Context, table string, base store.Revision, changes []store.Change) (store.Revision, error) {
	for _, change := range changes {
		f.offered += len(change.Key) + len(change.Value)
	}
	if during := f.meanwhile; during != nil {
		f.meanwhile = nil
		during()
	}
	if f.refusing {
		return 0, errDown
	}
	return f.Tables.Commit(ctx, table, base, changes)
}

func TestWhatAFullStoreNeverTookCountsAsLost(t *testing.T) {
	log := on(&full{Tables: store.NewMemory(), refusing: true}, func(o *Options) { o.Keep = 10 })
	for n := range 50 {
		log.Add(placed(n))
		require.ErrorIs(t, log.Save(t.Context()), errDown)
	}
	assert.Equal(t, uint64(40), log.Stats().Lost)
	assert.Empty(t, log.dropped, "nothing waits to be deleted that was never stored")
}

func TestADecisionThatIsPushedOutWhileItIsWritten(t *testing.T) {
	for refusing, lost := range map[bool]uint64{false: 0, true: 1} {
		link := &full{Tables: store.NewMemory(), refusing: refusing}
		log := on(link, func(o *Options) { o.Keep = 1 })
		log.Add(placed(0))
		link.meanwhile = func() { log.Add(placed(1)); log.Stats() }
		require.Equal(t, refusing, log.Save(t.Context()) != nil)
		link.refusing = false
		require.NoError(t, log.Save(t.Context()))
		assert.Equal(t, lost, log.Stats().Lost)
		assert.Equal(t, []string{"req-1"}, requestIDs(find(on(link), Query{})))
	}
}

// etcd keeps the parts of a large commit that is given up, so offering it again and again would fill the quota.
func TestABacklogIsNotOfferedWholeAgainAndAgain(t *testing.T) {
	link := &full{Tables: store.NewMemory(), refusing: true}
	roomy := func(o *Options) { o.MaxBytes = 32 << 20 }
	log := on(link, roomy)
	for n := range 8000 {
		log.Add(usual(n))
	}
	require.ErrorIs(t, log.Save(t.Context()), errDown)
	require.Greater(t, link.offered, 1<<20)
	link.offered = 0
	require.ErrorIs(t, log.Save(t.Context()), errDown)
	assert.Less(t, link.offered, 256<<10, "it fits in one request to etcd")

	link.refusing = false
	require.NoError(t, log.Save(t.Context()))
	assert.Len(t, find(on(link, roomy), Query{}), 8000)
}

func TestAFailedMultiCreateIsCorrectedWhereItWasNotStoredYet(t *testing.T) {
	shared := store.NewMemory()
	first, second, o := on(shared), on(shared), placed(0)
	o.Request.Batch = true
	first.Add(o)
	second.FailBatch("req-0", "demo", "vm9", "node1 is full")
	require.NoError(t, second.Save(t.Context()))
	o.At = o.At.Add(30 * time.Second) // Another multi-create, with the same request id.
	first.Add(o)
	require.NoError(t, first.Save(t.Context()))
	require.NoError(t, second.Save(t.Context()))
	found := find(first, Query{})
	require.Len(t, found, 2)
	assert.Equal(t, []string{Placed, Failed}, []string{found[0].Outcome, found[1].Outcome})
}

// A caller may give one request id to boots that run side by side.
func TestAFailureLeavesOtherBootsOfItsRequestAlone(t *testing.T) {
	for _, other := range []struct{ project, name string }{{"demo", "db"}, {"alt", "web"}} {
		log, failed, good := inMemory(10), placed(0), placed(0)
		good.Request.ServerName = "web"
		log.Add(good)
		failed.Request.ProjectID, failed.Request.ServerName, failed.Decision = other.project, other.name, nil
		failed.Err = scheduler.Errorf(scheduler.BadRequest, "Quota exceeded")
		log.Fail(failed)
		found := find(log, Query{})
		require.Len(t, found, 2)
		assert.Equal(t, []string{"bad_request", Placed}, []string{found[0].Outcome, found[1].Outcome})
	}
}
