package scheduler_test

import (
	"context"
	"slices"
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
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/weighers"
)

// countdown is a filter and a weigher that ends its request at one of the questions put to it. It passes three hosts.
type countdown struct {
	left int
	end  func()
}

func (c *countdown) asked() {
	if c.left--; c.left == 0 {
		c.end()
	}
}

func (c *countdown) Passes(h *hoststate.Host) bool { c.asked(); return h.Name <= "c" }
func (c *countdown) Reason(*hoststate.Host) string { c.asked(); return "is after c" }
func (c *countdown) Score(*hoststate.Host) float64 { c.asked(); return 1 }

func (c *countdown) join(chain *scheduler.Chain) {
	withFilter(func(context.Context, *hoststate.Request) (filters.Check, error) { return c, nil })(chain)
	chain.Weighers = append(chain.Weighers, scheduler.ChainWeigher{
		Multiplier: 1, Prepare: func(context.Context, *hoststate.Request) (weighers.Scorer, error) { return c, nil },
	})
}

func TestARequestThatEndsAtAnyPointStopsAndHoldsNothing(t *testing.T) {
	subtests(t, map[string]int{"placed": 3, "refused": 4}, func(t *testing.T, count int) {
		for at := 1; ; at++ {
			ctx, end := context.WithCancel(t.Context())
			plugin := &countdown{left: at, end: end}
			r := start(t, hosts(slices.Repeat([]int{1000}, 12)...), setup{chain: plugin.join})
			_, err := r.Schedule(ctx, with(several(count, ask(1000)), func(q *scheduler.Request) { q.Explain = true }))
			if end(); plugin.left > 0 {
				require.Greater(t, at, 10, "the request ran to its end")
				return
			}
			require.ErrorIs(t, err, context.Canceled, "at question %d", at)
			require.LessOrEqual(t, -plugin.left, 2, "at question %d; only a recheck of three hosts runs to its end", at)
			require.Empty(t, r.claimed())
			r.stop()
		}
	})
}

// leaving is a filter that ends its request when the plan is checked again, which is when it meets a new claim.
type leaving struct {
	*gate
	leave    func()
	rechecks int
}

func (l *leaving) Bind(s *hoststate.Snapshot) error {
	if s.HostsOf(nil, "other") != nil {
		l.rechecks++
		l.leave()
	}
	return l.gate.Bind(s)
}

func TestARequestThatEndsWhileItsPlanIsCheckedAgainHoldsNothing(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	l := &leaving{gate: newGate(), leave: leave}
	prepare := func(ctx context.Context, req *hoststate.Request) (filters.Check, error) {
		if check, _ := l.prepare(ctx, req); check == nil {
			return nil, nil
		}
		return l, nil
	}
	r := start(t, hosts(4000), setup{chain: withFilter(prepare)})
	done := r.beginSlow(ctx, l.gate, several(100, ask(1)))
	r.place(ask(1, "other"))
	close(l.open)
	assert.ErrorIs(t, (<-done).err, context.Canceled)
	assert.Equal(t, 1, l.rechecks)
	assert.Equal(t, []string{"other"}, r.claimed())
}

func TestTheCommitterDoesNotStoreAChangeWhoseTimeIsUp(t *testing.T) {
	r := start(t, hosts(4000), setup{})
	ctx, end := context.WithCancel(t.Context())
	wait := r.Start(ctx, func(tx *claims.Tx) *scheduler.Error {
		tx.Put(&scheduler.Claim{InstanceID: "late", Host: "a"})
		end()
		return nil
	})
	assert.Empty(t, r.claimed())
	assert.Equal(t, scheduler.Unavailable, wait().Code)
}

// stall is a filter that outlasts a request's time on the live state, and then stops it on its copy.
type stall struct {
	notOn
	passes  int
	onCopy  *atomic.Int64
	proceed chan struct{}
}

func (s *stall) Bind(*hoststate.Snapshot) error {
	switch s.passes++; s.passes {
	case 1:
		time.Sleep(10 * time.Millisecond)
	case 2:
		s.onCopy.Add(1)
		<-s.proceed
	}
	return nil
}

func TestOnlyFourLongRequestsHoldACopyOfTheState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var onCopy atomic.Int64
		proceed := make(chan struct{})
		r := start(t, hosts(4000), setup{chain: withFilter(func(context.Context, *hoststate.Request) (filters.Check, error) {
			return &stall{onCopy: &onCopy, proceed: proceed}, nil
		})})
		var callers sync.WaitGroup
		synctest.Wait() // The clock would stand still if the committer waited for the lock of a request that sleeps.
		for range 6 {
			callers.Go(func() { r.place(several(2, ask(1))) })
			synctest.Wait()
			time.Sleep(11 * time.Millisecond)
			synctest.Wait()
		}
		assert.EqualValues(t, 4, onCopy.Load())
		close(proceed)
		callers.Wait()
		assert.Len(t, r.claimed(), 12)
	})
}
