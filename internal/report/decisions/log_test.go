package decisions

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

func placed(n int) scheduler.Outcome {
	return scheduler.Outcome{
		RequestID: fmt.Sprint("req-", n),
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

func TestDryRunsPushOutNoRealDecision(t *testing.T) {
	log := New(2, 1<<20)
	for n := range 7 {
		o := placed(n)
		o.Request.DryRun = n >= 3
		log.Add(o)
	}
	assert.Equal(t, []string{"req-6", "req-5", "req-2", "req-1"}, requestIDs(log.Find(Query{}, 10)))
}

func TestQueries(t *testing.T) {
	log := New(10, 1<<20)
	log.Add(placed(0))
	log.Add(placed(1))
	log.Add(scheduler.Outcome{
		RequestID: "req-2", Request: &scheduler.Request{InstanceIDs: []string{"vm1"}, DryRun: true},
		Err: &scheduler.Error{Code: scheduler.NoValidHost},
	})
	for name, c := range map[string]struct {
		query Query
		want  []string
	}{
		"instance": {Query{ID: "vm1"}, []string{"req-2", "req-1"}},
		"request":  {Query{ID: "req-0"}, []string{"req-0"}},
		"unknown":  {Query{ID: "vm"}, nil},
		"outcome":  {Query{Outcome: "no_valid_host"}, []string{"req-2"}},
		"host":     {Query{Host: "node1"}, []string{"req-1"}},
		"project":  {Query{ProjectID: "demo"}, []string{"req-1", "req-0"}},
		"real":     {Query{DryRun: new(false)}, []string{"req-1", "req-0"}},
		"before":   {Query{Before: 2}, []string{"req-0"}},
	} {
		assert.Equal(t, c.want, requestIDs(log.Find(c.query, 10)), name)
	}
}

func TestNovasIDFindsTheRecordOfItsProvisionalID(t *testing.T) {
	log := New(10, 1<<20)
	later := placed(2)
	later.RequestID = "req-1"
	log.Add(placed(1))
	log.Add(later)
	held := log.Find(Query{ID: "vm1"}, 1)[0]

	log.Name("req-1", map[string]string{"server": "vm1"})
	found := log.Find(Query{ID: "server"}, 10)
	require.Len(t, found, 1)
	assert.Equal(t, "vm1", found[0].Placements[0].InstanceID)
	assert.Empty(t, held.Servers, "a record that a reader holds never changes")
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
		r, _ := newRecord(withVerdicts(placed(0), c[0], c[1]))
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
		before, log := liveBytes(), New(1<<30, limit)
		for n := 0; len(log.real.entries) == n; n++ {
			log.Add(outcome(n))
		}
		assert.Less(t, liveBytes()-before, limit, name)
		assert.Greater(t, len(log.Find(Query{}, 1000)), 100, name)
	}
}

func TestConcurrentUse(t *testing.T) {
	log := New(1000, 1<<30)
	var writers sync.WaitGroup
	for n := range 100 {
		writers.Go(func() {
			server := fmt.Sprint("server", n)
			log.Add(placed(n))
			log.Name(fmt.Sprint("req-", n), map[string]string{server: fmt.Sprint("vm", n)})
			assert.Len(t, log.Find(Query{ID: server}, 10), 1)
		})
	}
	writers.Wait()
}

func BenchmarkAdd(b *testing.B) {
	log, outcome := New(10000, 32<<20), placed(0)
	b.ReportAllocs()
	for b.Loop() {
		log.Add(outcome)
	}
}
