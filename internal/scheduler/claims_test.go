package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

func TestMultiCreateIsAllOrNothing(t *testing.T) {
	r := start(t, hosts(2000, 1000), setup{})
	refusal := r.fail(with(ask(1000), func(q *scheduler.Request) { q.Count = 4 }), scheduler.NoValidHost)
	assert.Contains(t, refusal.Message, "instance 4 of 4")
	r.place(with(ask(1000), func(q *scheduler.Request) { q.Count, q.DryRun = 3, true }))
	assert.Zero(t, r.usedMB("a")+r.usedMB("b"))
	r.place(with(ask(1000), func(q *scheduler.Request) { q.Count = 3 }))
	assert.Len(t, r.claimed(), 3)
}

func TestARepeatTakesNothingTwiceEvenAfterARestart(t *testing.T) {
	durable, err := store.OpenBolt(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, durable.Close()) })
	r := start(t, hosts(2000, 1500), setup{store: durable})
	first := r.place(ask(1000, "x", "y"))
	r.stop()

	r = start(t, hosts(2000, 1500), setup{store: durable})
	first.Weights = nil
	assert.Equal(t, first, r.place(ask(1000, "x", "y")))
	r.fail(ask(999, "x"), scheduler.Conflict)
	assert.EqualValues(t, 1000, r.usedMB("a"))
	require.NoError(t, r.Release(t.Context(), "x"))
	assert.Zero(t, r.usedMB("a"))
	assert.Equal(t, scheduler.NotFound, scheduler.CodeOf(r.Release(t.Context(), "x")))
}

func TestReplicasNeverOverbookOrBreakAGroup(t *testing.T) {
	subtests(t, map[string]struct{ placed, hosts int }{"": {12, 3}, "apart": {3, 3}, "together": {4, 1}},
		func(t *testing.T, want struct{ placed, hosts int }) {
			shared := store.NewMemory()
			cloud := hosts(4000, 4000, 4000) + volumeCloud
			replicas := []*rig{start(t, cloud, setup{store: shared}), start(t, cloud, setup{store: shared})}
			var callers sync.WaitGroup
			var placed atomic.Int64
			for i := range 40 {
				callers.Go(func() {
					req := ask(1000)
					if group := map[int]string{3: "apart", 4: "together"}[want.placed]; group != "" {
						hinted(req, hoststate.HintGroup, group)
					}
					if _, err := replicas[i%2].Schedule(t.Context(), req); err == nil {
						placed.Add(1)
					} else {
						assert.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(err))
					}
				})
			}
			callers.Wait()
			claims, err := replicas[0].Claims(t.Context(), "", 0, nil)
			require.NoError(t, err)
			used := map[string]bool{}
			for _, c := range claims {
				used[c.Host] = true
			}
			assert.Equal(t, []int{want.placed, want.placed, want.hosts}, []int{int(placed.Load()), len(claims), len(used)})
		})
}

func TestAMoveHoldsBothHosts(t *testing.T) {
	r := start(t, hosts(4000, 1000), setup{})
	r.place(ask(1000, "vm"))
	move := with(ask(1000, "vm"), func(q *scheduler.Request) { q.Move = true })
	assert.Equal(t, "b", r.place(move).Host)
	assert.Equal(t, "b", r.place(move).Host)
	assert.Equal(t, []int64{1000, 1000}, []int64{r.usedMB("a"), r.usedMB("b")})
	assert.Equal(t, []string{"vm"}, r.claimed())
	require.NoError(t, r.ReleaseMove(t.Context(), "vm"))
	assert.Equal(t, []int64{1000, 0}, []int64{r.usedMB("a"), r.usedMB("b")})
}

func TestAFinishedMoveHoldsTheCPUsOfItsNewHost(t *testing.T) {
	host := func(name, cpus string) string {
		return "- {name: " + name + ", vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 10}, " +
			"resources: {PCPU: {total: 8}}, numa_cells: [{memory_mb: 8192, dedicated_cpus: " + cpus + "}]}\n"
	}
	r := start(t, "hosts:\n"+host("a", "0-1")+host("b", "4-5"), setup{})
	pinned := func(on string, move bool) *scheduler.Request {
		return with(ask(1024, "vm"), func(q *scheduler.Request) {
			q.Flavor.VCPUs, q.Flavor.ExtraSpecs = 2, map[string]string{"hw:cpu_policy": "dedicated"}
			q.Hosts, q.Move = []string{on}, move
		})
	}
	r.place(pinned("a", false))
	r.place(pinned("b", true))
	require.NoError(t, r.FinishMove(t.Context(), "vm"))
	claim, err := r.Claim(t.Context(), "vm")
	require.NoError(t, err)
	require.NotNil(t, claim.Topology)
	assert.Equal(t, []int{4, 5}, claim.Topology.Cells[0].PinnedCPUs)
}

func TestShortlistSparesGroupsAndTheLastRoom(t *testing.T) {
	shortlist := func(q *scheduler.Request) { q.Shortlist = true }
	r := start(t, hosts(4000, 3000, 1500)+volumeCloud, setup{})
	assert.Equal(t, []string{"a", "b"}, r.place(with(ask(1000), shortlist)).Held)
	assert.Equal(t, []int64{1000, 1000, 0}, []int64{r.usedMB("a"), r.usedMB("b"), r.usedMB("c")})
	assert.Len(t, r.place(with(hinted(ask(1), hoststate.HintGroup, "apart"), shortlist)).Held, 1)
}

func TestProvisionalClaimsAreCountedOnceWhoeverRenamesThem(t *testing.T) {
	subtests(t, map[string]bool{"handed over first": true, "adopted first": false}, func(t *testing.T, handOverFirst bool) {
		r := start(t, hosts(4000, 1000), setup{live: true})
		r.place(with(ask(1000), func(q *scheduler.Request) { q.Count = 3 }))
		provisional := r.claimed()
		handOver := func() { require.NoError(t, r.HandOver(t.Context(), provisional, []string{"first", "second"})) }
		if handOverFirst {
			handOver()
		}
		// Nova's scheduler need not take the servers in the order in which its API lists them.
		fromNova := ask(1000, "second")
		fromNova.Hints = map[string][]string{scheduler.HintClaim: provisional}
		fromNova.Hosts, fromNova.Replace, fromNova.Image.ID = []string{"a"}, true, "differs"
		assert.Equal(t, "a", r.place(fromNova).Host)
		handOver()
		assert.Equal(t, []string{"first", "second"}, r.claimed(), "the quota allowed two of three")
		assert.EqualValues(t, 2000, r.usedMB("a")+r.usedMB("b"))
	})
}

func TestClaimsComeInPages(t *testing.T) {
	r := start(t, hosts(4000), setup{})
	var want, got []string
	for i := range 50 {
		want = append(want, fmt.Sprintf("vm%02d", i))
	}
	r.place(ask(1, want...))
	for marker := ""; ; marker = got[len(got)-1] {
		page, err := r.Claims(t.Context(), marker, 7, nil)
		require.NoError(t, err)
		if len(page) == 0 {
			break
		}
		require.LessOrEqual(t, len(page), 7)
		for _, c := range page {
			got = append(got, c.InstanceID)
		}
	}
	assert.Equal(t, want, got)
}

// faultyStore calls before ahead of each write, and fails the write if that does.
type faultyStore struct {
	store.Tables
	before func() error
}

func (f faultyStore) Commit(ctx context.Context, table string, base store.Revision, changes []store.Change) (store.Revision, error) {
	if len(changes) > 0 {
		if err := f.before(); err != nil {
			return 0, err
		}
	}
	return f.Tables.Commit(ctx, table, base, changes)
}

func TestAFailedWriteHoldsNothing(t *testing.T) {
	var full atomic.Bool
	r := start(t, hosts(1000), setup{store: faultyStore{store.NewMemory(), func() error {
		if full.Load() {
			return errors.New("no space left on device")
		}
		return nil
	}}})
	full.Store(true)
	assert.Contains(t, r.fail(ask(1000), scheduler.Unavailable).Message, "no space left")
	assert.Zero(t, r.usedMB("a"))
	full.Store(false)
	assert.Equal(t, "a", r.place(ask(1000)).Host)
}

func TestAFullQueueRefusesAndACallerThatLeftTakesNothing(t *testing.T) {
	writing, proceed := make(chan bool, 1), make(chan bool)
	r := start(t, hosts(4000), setup{
		store:   faultyStore{store.NewMemory(), func() error { writing <- true; <-proceed; return nil }},
		options: func(o *scheduler.Options) { o.QueueSize = 1 },
	})
	go r.Schedule(t.Context(), ask(1, "first")) //nolint:errcheck // Its claim is checked below.
	<-writing
	ctx, leave := context.WithCancel(t.Context())
	codes := make(chan scheduler.Code)
	for range 2 {
		go func() {
			_, err := r.Schedule(ctx, ask(1))
			codes <- scheduler.CodeOf(err)
		}()
	}
	assert.Equal(t, scheduler.QueueFull, <-codes)
	leave()
	assert.Equal(t, scheduler.Unavailable, <-codes)
	close(proceed)
	for scheduler.CodeOf(r.Release(t.Context(), "nobody")) == scheduler.QueueFull {
	}
	assert.Equal(t, []string{"first"}, r.claimed())
}
