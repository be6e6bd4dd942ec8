package scheduler_test

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// gate is a filter under which a request for the flavor "slow" outlasts its time on the
// live state, and then stops in its second instance until the test lets it go on.
type gate struct {
	notOn
	passes        atomic.Int64
	reached, open chan struct{}
}

func newGate() *gate { return &gate{reached: make(chan struct{}), open: make(chan struct{})} }

func (g *gate) prepare(_ context.Context, req *hoststate.Request) (filters.Check, error) {
	if req.Flavor.Name != "slow" {
		return nil, nil
	}
	return g, nil
}

func (g *gate) Bind(*hoststate.Snapshot) error {
	switch g.passes.Add(1) {
	case 1:
		time.Sleep(10 * time.Millisecond)
	case 3:
		close(g.reached)
		<-g.open
	}
	return nil
}

type outcome struct {
	plan *scheduler.Decision
	err  error
}

// beginSlow returns once a request for several instances is stopped at the gate.
func (r *rig) beginSlow(ctx context.Context, g *gate, req *scheduler.Request) <-chan outcome {
	done := make(chan outcome, 1)
	req.Flavor.Name = "slow"
	go func() {
		plan, err := r.Schedule(ctx, req)
		done <- outcome{plan, err}
	}()
	<-g.reached
	return done
}

func several(count int, req *scheduler.Request) *scheduler.Request {
	req.Count = count
	return req
}

func hostsOf(plan *scheduler.Decision) (names string) {
	for _, placement := range plan.Placements {
		names += placement.Host
	}
	return names
}

func TestALongRequestHoldsUpNobodyAndEndsWithItsCaller(t *testing.T) {
	subtests(t, map[string]bool{"a claim": false, "a dry run": true}, func(t *testing.T, dryRun bool) {
		g := newGate()
		r := start(t, hosts(4000), setup{chain: withFilter(g.prepare)})
		ctx, leave := context.WithCancel(t.Context())
		done := r.beginSlow(ctx, g, with(several(1000, ask(1)), func(q *scheduler.Request) { q.DryRun = dryRun }))

		require.NoError(t, r.Ready())
		r.place(ask(4000, "other")) // It needs all the room, so the first instance above holds none.
		leave()
		close(g.open)
		assert.ErrorIs(t, (<-done).err, context.Canceled)
		assert.EqualValues(t, 3, g.passes.Load())
		assert.Equal(t, []string{"other"}, r.claimed())
	})
}

func TestAPlanIsCheckedAgainBeforeItIsCommitted(t *testing.T) {
	subtests(t, map[string]int64{"abab": 0, "bbbb": 4000, "refused": 4001}, func(t *testing.T, takenMB int64) {
		g := newGate()
		r := start(t, hosts(4000, 4000), setup{chain: withFilter(g.prepare)})
		done := r.beginSlow(t.Context(), g, several(4, ask(1000)))
		for _, mb := range []int64{min(takenMB, 4000), takenMB - 4000} {
			if mb > 0 {
				r.place(ask(mb))
			}
		}
		close(g.open)
		if got := <-done; takenMB > 4000 {
			assert.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(got.err))
			assert.Equal(t, takenMB, r.usedMB("a")+r.usedMB("b"))
		} else if assert.NoError(t, got.err) {
			assert.Equal(t, path.Base(t.Name()), hostsOf(got.plan))
			assert.Equal(t, takenMB+4000, r.usedMB("a")+r.usedMB("b"))
		}
	})
}

func TestACopyOfTheStateCountsGroupsAndPools(t *testing.T) {
	g := newGate()
	cloud := hosts(4000, 3000, 2000) + "server_groups: [{id: apart, policy: anti-affinity}]\npools:\n" +
		pool("a@lvm#p", 100) + pool("b@lvm#p", 100) + pool("c@lvm#p", 100)
	r := start(t, cloud, setup{chain: withFilter(g.prepare)})
	member := func() *scheduler.Request {
		return newVolumes(hinted(ask(1), hoststate.HintGroup, "apart"), hoststate.StrictLocal, 60)
	}
	r.place(member())
	done := r.beginSlow(t.Context(), g, several(2, member()))
	assert.Zero(t, r.heldGB("b@lvm#p"))
	close(g.open)
	got := <-done
	require.NoError(t, got.err)
	assert.Equal(t, []any{"bc", 60.0, 60.0}, []any{hostsOf(got.plan), r.heldGB("b@lvm#p"), r.heldGB("c@lvm#p")})
}

func TestReplicasInTurnDecideAsOneSchedulerWould(t *testing.T) {
	shared := store.NewMemory()
	replicas := []*rig{start(t, hosts(2000, 2000), setup{store: shared}), start(t, hosts(2000, 2000), setup{store: shared})}
	var names string
	for i := range 4 {
		names += replicas[i%2].place(ask(1000, fmt.Sprint("vm", i))).Host
	}
	assert.Equal(t, "abab", names)
	require.NoError(t, replicas[0].Release(t.Context(), "vm0"))
	assert.Equal(t, "a", replicas[1].place(ask(1000)).Host, "no refusal stands on a claim that is gone")
}

func TestThePlanSaysWhatEachChooserMayDo(t *testing.T) {
	type request = scheduler.Request
	type row struct {
		chooser       scheduler.Chooser
		change        func(*request)
		allowed, held string
		pin           bool
	}
	numa := func(q *request) { q.Flavor.ExtraSpecs = map[string]string{"hw:numa_nodes": "1"} }
	volume := func(mode hoststate.Locality) func(*request) { return func(q *request) { newVolumes(q, mode, 10) } }
	subtests(t, map[string]row{
		"pinned":       {scheduler.NovaUnlessPinned, func(*request) {}, "", "", true},
		"left to Nova": {scheduler.NovaUnlessPinned, numa, "", "abc", false},
		"strict, so pinned": {scheduler.NovaUnlessPinned,
			func(q *request) { numa(q); volume(hoststate.StrictLocal)(q) }, "", "", true},
		"in order": {scheduler.InOrder, func(*request) {}, "abcd", "abc", true},
		"in order, in a group": {scheduler.InOrder, func(q *request) { hinted(q, hoststate.HintGroup, "apart") },
			"a", "a", true},
		"in order, with a volume": {scheduler.InOrder, volume(hoststate.BestEffort), "bacd", "b", true},
		"at random":               {scheduler.AtRandom, func(*request) {}, "abc", "abc", true},
		"at random, in a batch":   {scheduler.AtRandom, func(q *request) { q.Batch = true }, "abcd", "abc", true},
	}, func(t *testing.T, c row) {
		storage := "server_groups: [{id: apart, policy: anti-affinity}]\npools:\n" + pool("b@lvm#p", 100)
		r := start(t, hosts(4000, 3000, 2000, 1000)+storage, setup{})
		plan, err := r.Schedule(t.Context(), with(ask(100), func(q *request) {
			q.Chooser, q.Verdicts = c.chooser, true
			c.change(q)
		}))
		require.NoError(t, err)
		assert.Equal(t, []any{c.allowed, c.held, c.pin},
			[]any{strings.Join(plan.Allowed, ""), strings.Join(plan.Placements[0].Held, ""), plan.Pin})
	})
}

func TestAPlanThatIsSentBackMayMoveItsWholeAffinityGroup(t *testing.T) {
	g := newGate()
	r := start(t, hosts(4000, 4000)+volumeCloud, setup{chain: withFilter(g.prepare)})
	done := r.beginSlow(t.Context(), g, several(4, hinted(ask(1000), hoststate.HintGroup, "together")))
	require.Equal(t, "a", r.place(ask(1000)).Host)
	close(g.open)
	got := <-done
	require.NoError(t, got.err)
	assert.Equal(t, "bbbb", hostsOf(got.plan))
}

// hungStore stops answering once told to.
type hungStore struct {
	store.Tables
	hung *atomic.Bool
}

func (h hungStore) Changes(ctx context.Context, table string, since store.Revision) (store.Delta, error) {
	if h.hung.Load() {
		<-ctx.Done()
	}
	return h.Tables.Changes(ctx, table, since)
}

func TestShutdownDoesNotWaitForAHungStoreOnBehalfOfNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hung atomic.Bool
		r := start(t, hosts(1000), setup{live: true, store: hungStore{store.NewMemory(), &hung}})
		hung.Store(true)
		time.Sleep(time.Second)
		began := time.Now()
		r.stop()
		assert.Zero(t, time.Since(began), "on synctest's clock")
	})
}

// steady is a filter under which each instance takes a millisecond, which is not slow by itself.
// It notes the snapshots that it is shown, and has something happen at the tenth instance.
type steady struct {
	notOn
	passes    int
	snapshots map[*hoststate.Snapshot]bool
	atTenth   func()
}

func (s *steady) Bind(snapshot *hoststate.Snapshot) error {
	s.snapshots[snapshot] = true
	if s.passes++; s.passes == 10 {
		s.atTenth()
	} else if s.passes < 10 {
		time.Sleep(time.Millisecond)
	}
	return nil
}

func TestALongRequestCopiesTheStateOnlyIfSomeoneWaits(t *testing.T) {
	subtests(t, map[string]func(*rig){
		"nobody":    nil,
		"a probe":   func(r *rig) { assert.NoError(r.t, r.Ready()) },
		"a claim":   func(r *rig) { r.place(ask(1, "other")) },
		"the cloud": func(r *rig) { r.publish(nil) },
		"a change":  func(r *rig) { r.Update(hoststate.Change{ObservedAt: r.clock.now()}) },
		"a listing": func(r *rig) { r.claimed() },
	}, func(t *testing.T, other func(*rig)) {
		synctest.Test(t, func(t *testing.T) {
			s := &steady{snapshots: map[*hoststate.Snapshot]bool{}}
			r := start(t, hosts(4000), setup{chain: withFilter(func(_ context.Context, req *hoststate.Request) (filters.Check, error) {
				if req.Flavor.MemoryMB == 2 {
					return s, nil
				}
				return nil, nil
			})})
			var others sync.WaitGroup
			s.atTenth = func() {
				if other != nil {
					others.Go(func() { other(r) })
					for !r.Contended() {
						runtime.Gosched()
					}
				}
			}
			synctest.Wait() // The clock would stand still if the committer waited for the lock of a request that sleeps.
			plan, err := r.Probe(t.Context(), *several(100, ask(2)))
			others.Wait()
			require.NoError(t, err)
			assert.Len(t, plan.Placements, 100)
			assert.Equal(t, other != nil, len(s.snapshots) > 1, "whether it made a copy")
		})
	})
}

func TestALongRequestGivesWayToOneThatWaitsForItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		prepared := make(chan struct{})
		s := &steady{snapshots: map[*hoststate.Snapshot]bool{}, atTenth: func() { close(prepared); synctest.Wait() }}
		r := start(t, hosts(4000), setup{chain: withFilter(func(_ context.Context, req *hoststate.Request) (filters.Check, error) {
			if req.Flavor.MemoryMB == 2 {
				return s, nil
			}
			<-prepared // By now it has been told that the scheduler is ready, so it next asks for its turn.
			return nil, nil
		})})
		var other sync.WaitGroup
		other.Go(func() { r.place(ask(1, "other")) })
		synctest.Wait()
		r.place(several(100, ask(2)))
		other.Wait()
		assert.Len(t, s.snapshots, 2, "the ledger's own, and a copy")
		assert.Len(t, r.claimed(), 101)
	})
}
