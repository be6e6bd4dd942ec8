package decisions

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

func placed(n int) scheduler.Outcome {
	return scheduler.Outcome{
		RequestID: fmt.Sprint("req-", n), At: time.Now(),
		Request: &scheduler.Request{Request: hoststate.Request{ProjectID: "demo",
			Flavor: hoststate.Flavor{Name: "small"}}},
		Decision: &scheduler.Decision{
			Placements: []scheduler.Placement{{
				InstanceID: fmt.Sprint("vm", n), Host: fmt.Sprint("node", n%2), Alternates: []string{"a", "b"},
				Weights: map[string]float64{"RAMWeigher": 1, "CPUWeigher": 1, "DiskWeigher": 1},
			}},
			Filters: make([]scheduler.FilterCount, 12),
		},
	}
}

func requestIDs(records []*Record) (ids []string) {
	for _, r := range records {
		ids = append(ids, r.RequestID)
	}
	return ids
}

func refused(n int, filter string) scheduler.Outcome {
	o := placed(n)
	o.Request.InstanceIDs = []string{fmt.Sprint("vm", n)}
	o.Decision = &scheduler.Decision{Filters: []scheduler.FilterCount{{Name: "ComputeFilter", In: 3, Out: 2}, {Name: filter, In: 2}}}
	o.Err = &scheduler.Error{Code: scheduler.NoValidHost, Message: "node1 is full", Public: "the nearest host is full"}
	return o
}

func inMemory(keep int) *Log { return New(Options{Keep: keep, MaxBytes: 1 << 20}) }

func find(log *Log, query Query) []*Record { return log.Read(context.Background()).Find(query, 1<<20) }

func TestDryRunsPushOutNoRealDecision(t *testing.T) {
	log := inMemory(2)
	for n := range 7 {
		o := placed(n)
		o.Request.DryRun = n >= 3
		log.Add(o)
	}
	assert.Equal(t, []string{"req-6", "req-5", "req-2", "req-1"}, requestIDs(find(log, Query{})))
}

func TestQueries(t *testing.T) {
	log, noon := inMemory(10), time.Now().Add(-time.Hour)
	add := func(o scheduler.Outcome, change func(*scheduler.Outcome)) {
		o.At = noon.Add(time.Duration(len(find(log, Query{}))) * time.Minute)
		change(&o)
		log.Add(o)
	}
	add(placed(0), func(o *scheduler.Outcome) { o.Request.Labels = map[string]string{"pod": "shop/cart-0"} })
	add(placed(1), func(o *scheduler.Outcome) {
		o.Request.ServerName, o.Request.Count = "web", 2
		o.Decision.Placements = append(o.Decision.Placements, scheduler.Placement{InstanceID: "12345678", Host: "node7"})
	})
	add(refused(1, "RamFilter"), func(o *scheduler.Outcome) {
		o.RequestID, o.Request.DryRun, o.Request.ProjectID = "req-abcd", true, ""
	})
	add(refused(3, "CoreFilter"), func(o *scheduler.Outcome) {
		o.Request.ServerName, o.Request.Count, o.Request.InstanceIDs = "db", 3, nil
	})
	for name, c := range map[string]struct {
		query Query
		want  string
	}{
		"instance":             {Query{ID: "vm1"}, "req-abcd req-1"},
		"request":              {Query{ID: "req-0"}, "req-0"},
		"an id is whole":       {Query{ID: "vm"}, ""},
		"server":               {Query{ServerID: "vm0"}, "req-0"},
		"a request, as server": {Query{ServerID: "req-0"}, ""},
		"request id":           {Query{RequestID: "req-3"}, "req-3"},
		"outcome":              {Query{Outcome: "no_valid_host"}, "req-3 req-abcd"},
		"cause":                {Query{Cause: "CoreFilter"}, "req-3"},
		"host":                 {Query{Host: "node7"}, "req-1"},
		"an alternate":         {Query{Host: "a"}, ""},
		"project":              {Query{ProjectID: "demo"}, "req-3 req-1 req-0"},
		"real":                 {Query{DryRun: new(false)}, "req-3 req-1 req-0"},
		"dry":                  {Query{DryRun: new(true)}, "req-abcd"},
		"before":               {Query{Before: 2}, "req-0"},
		"period":               {Query{Since: noon.Add(time.Minute), Until: noon.Add(3 * time.Minute)}, "req-abcd req-1"},
		"name":                 {Query{Name: "web"}, "req-1"},
		"numbered name":        {Query{Name: "web-2"}, "req-1"},
		"past the last":        {Query{Name: "web-3"}, ""},
		"refused batch":        {Query{Name: "db-3"}, "req-3"},
		"pod":                  {Query{Name: "cart-0"}, "req-0"},
		"pod in namespace":     {Query{Name: "shop/cart-0"}, "req-0"},
		"Nova's name":          {Query{Name: "other", NamedIDs: []string{"vm0"}}, "req-0"},
		"sequence":             {Query{Sequence: 3}, "req-abcd"},
		"number":               {Query{Text: "1"}, "req-0"},
		"number with a sign":   {Query{Text: "#4"}, "req-3"},
		"digits of an id":      {Query{Text: "1234"}, "req-1"},
		"prefix":               {Query{Text: "vm"}, "req-abcd req-1 req-0"},
		"request's prefix":     {Query{Text: "abc"}, "req-abcd"},
		"name's prefix":        {Query{Text: "we"}, "req-1"},
		"not the middle":       {Query{Text: "bcd"}, ""},
		"only a sign":          {Query{Text: "#"}, ""},
	} {
		assert.Equal(t, c.want, strings.Join(requestIDs(find(log, c.query)), " "), name)
	}
	for _, query := range []Query{{ID: "12345678"}, {Name: "web-2"}, {Text: "web-2"}, {Text: "12345"}, {Host: "node7"}} {
		assert.Equal(t, "12345678", find(log, query)[0].Matched, "%+v", query)
	}
}

func TestNovasIDFindsTheRecordOfItsProvisionalID(t *testing.T) {
	for _, encoded := range []bool{false, true} {
		log, later := inMemory(10), placed(2)
		later.RequestID = "req-1"
		log.Add(placed(1))
		if log.Add(later); encoded {
			find(log, Query{})
		}
		log.Name("req-1", map[string]string{"server": "vm1"})
		found := find(log, Query{ID: "server"})
		require.Len(t, found, 1)
		assert.Equal(t, "vm1", found[0].Placements[0].InstanceID)
		assert.Len(t, find(log, Query{}), 2)
	}
}

func TestOldDecisionsAreNotShown(t *testing.T) {
	log, old := New(Options{Keep: 10, MaxBytes: 1 << 20, MaxAge: time.Hour}), placed(0)
	old.At = old.At.Add(-61 * time.Minute)
	log.Add(old)
	assert.Zero(t, log.Stats().Bytes)
	log.Add(old)
	log.Add(placed(1))
	assert.Equal(t, []string{"req-1"}, requestIDs(find(log, Query{})), "nor one that shares a segment with a new one")
}

func withVerdicts(o scheduler.Outcome, passed, rejected int) scheduler.Outcome {
	weights := make([]float64, passed)
	for i := range passed {
		o.Decision.Hosts = append(o.Decision.Hosts, scheduler.Verdict{Passed: true, Weight: &weights[i]})
	}
	o.Decision.Hosts = append(o.Decision.Hosts, make([]scheduler.Verdict, rejected)...)
	return o
}

func TestVerdictsOfBothKindsAreKept(t *testing.T) {
	for _, c := range [][4]int{{100, 100, 25, 25}, {100, 3, 47, 3}, {3, 100, 3, 47}, {2, 2, 2, 2}, {0, 60, 0, 50}} {
		r := NewRecord(withVerdicts(placed(0), c[0], c[1]))
		kept := map[bool]int{}
		for _, v := range r.Hosts {
			kept[v.Passed]++
		}
		assert.Equal(t, c, [4]int{c[0], c[1], kept[true], kept[false]})
		assert.Equal(t, c[0]+c[1], len(r.Hosts)+r.HostsOmitted)
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTheHeapStaysWithinTheLimit(t *testing.T) {
	const limit = 2 << 20
	for name, outcome := range map[string]func(int) scheduler.Outcome{
		"plain":    placed,
		"verdicts": func(n int) scheduler.Outcome { return withVerdicts(placed(n), 2000, 0) },
		"long texts": func(n int) scheduler.Outcome {
			o, long := placed(n), strings.Repeat("x", 64<<10)
			o.Request.Hints, o.Request.ProjectID = hoststate.Hints{"query": {long}}, long[:8]
			o.Request.Hosts, o.Decision.Warnings = []string{long}, []string{long}
			return o
		},
	} {
		before, log := liveBytes(), New(Options{Keep: 1 << 30, MaxBytes: limit})
		for n := 0; n%100 != 0 || log.Stats().Kept == n; n++ {
			log.Add(outcome(n))
		}
		assert.LessOrEqual(t, log.Stats().Bytes, limit, name)
		assert.Less(t, liveBytes()-before, limit*5/4, name, "the allocator rounds sizes up")
		assert.Greater(t, len(find(log, Query{})), 1000, name)
	}
}

func TestConcurrentUse(t *testing.T) {
	shared := store.NewMemory()
	logs := [...]*Log{on(shared), on(shared)}
	var callers sync.WaitGroup
	for n := range 100 {
		callers.Go(func() {
			server := fmt.Sprint("server", n)
			logs[n%2].Add(placed(n))
			logs[n%2].Name(fmt.Sprint("req-", n), map[string]string{server: fmt.Sprint("vm", n)})
			assert.Len(t, find(logs[n%2], Query{ID: server}), 1)
		})
	}
	callers.Wait()
	for _, log := range logs {
		require.NoError(t, log.Save(t.Context()))
	}
	all := find(on(shared), Query{})
	require.Len(t, all, 100)
	for i, r := range all {
		assert.Equal(t, uint64(100-i), r.Sequence)
		assert.Len(t, r.Servers, 1)
	}
}

// usual is a claim under the default policy.
func usual(n int) scheduler.Outcome {
	o := placed(n)
	o.RequestID, o.Decision.Placements[0].InstanceID = "req-"+uuid.NewString(), uuid.NewString()
	for i := range o.Decision.Filters {
		o.Decision.Filters[i] = scheduler.FilterCount{Name: fmt.Sprint("SomeLongFilter", i), In: 1000, Out: 990}
	}
	for i := range 7 {
		o.Decision.Placements[0].Weights[fmt.Sprint("SomeWeigher", i)] = float64(i%2) / float64(n+3)
	}
	return o
}

// BenchmarkAdd includes encoding.
func BenchmarkAdd(b *testing.B) {
	log, outcome := New(Options{Keep: 100_000, MaxBytes: 32 << 20}), usual(0)
	b.ReportAllocs()
	for b.Loop() {
		log.Add(outcome)
	}
}

// BenchmarkSearch finds the oldest decision of a full log by the start of its server's id.
func BenchmarkSearch(b *testing.B) {
	log, oldest := New(Options{Keep: 100_000, MaxBytes: 32 << 20}), usual(0)
	log.Add(oldest)
	for n := range 99_999 {
		log.Add(usual(n))
	}
	for b.Loop() {
		require.NotEmpty(b, find(log, Query{Text: oldest.Decision.Placements[0].InstanceID[:8]}))
	}
	b.ReportMetric(float64(log.Stats().Bytes)/100_000, "bytes/decision")
}
