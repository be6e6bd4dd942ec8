//go:build openstack

package messaging

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/openstack/messaging"
)

func TestOsloReadsResultsAndFailures(t *testing.T) {
	r := newRig(t, "")
	seen := make(chan *messaging.Message, 1)
	r.serve(r.options(), func(_ context.Context, m *messaging.Message) (any, error) {
		switch m.Method {
		case "refuse":
			return nil, &messaging.Failure{
				Class: "NoValidHost", Module: "nova.exception", Message: "No room", Kwargs: object{"reason": "full"},
			}
		case "fail":
			return nil, errors.New("a private detail")
		case "panic":
			panic("a bug")
		case "silent":
			return nil, messaging.ErrNoReply
		}
		seen <- m
		return m.Args, nil
	})
	args := object{"name": "é \"quoted\" \\ 😀", "list": []any{1.5, nil}}
	assert.Equal(t, args, r.must("call", object{"args": args, "timeout": 40, "patience": 20}))
	m := take(r, seen)
	assert.Len(t, m.ID, 32)
	assert.Equal(t, []any{"4.5", "req-1", time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC), 20 * time.Second, false},
		[]any{m.Version, m.RequestID, m.ContextTime, m.MonitorTimeout, m.Redelivered})

	refusal := take(r, r.order("call", object{"method": "refuse"}))
	assert.Equal(t, "NoValidHost_Remote: No room\n", refusal.Error)
	assert.Equal(t, "full", refusal.Kwargs["reason"])
	for _, method := range []string{"fail", "panic"} {
		assert.Regexp(t, "^RuntimeError.*Berth could not handle the call", take(r, r.order("call", object{"method": method})).Error)
	}
	r.awaitLog("a private detail")
	r.awaitLog("panic: a bug")
	assert.Contains(t, take(r, r.order("call", object{"method": "silent", "timeout": 0.5})).Error, "MessagingTimeout")
}

func TestHeartbeatsKeepAMonitoredCallAlive(t *testing.T) {
	r := newRig(t, "")
	options, c := r.options(), r.recorder()
	options.Concurrency = 1
	r.serve(options, c.handle)
	running := r.order("call", object{"method": "slow", "patience": 2})
	take(r, c.seen)
	waiting := r.order("call", object{"server": "berth", "patience": 2})
	r.must("fanout", nil)
	assert.Empty(t, take(r, c.seen).ID, "a cast passes the calls")
	time.Sleep(3 * time.Second)
	assert.Empty(t, c.seen, "one call at a time")
	c.release()
	assert.Equal(t, "berth", take(r, running).Result)
	assert.Equal(t, "berth", take(r, waiting).Result)
}

func TestABusyReplicaLeavesCallsToOthersAndFinishesItsOwn(t *testing.T) {
	r := newRig(t, "")
	options, busy := r.options(), r.recorder()
	options.Concurrency = 1
	first := r.serve(options, busy.handle)
	slow := r.order("call", object{"method": "slow"})
	take(r, busy.seen)
	other := r.recorder()
	r.serve(options, other.handle)
	for range 3 {
		r.must("call", nil)
	}
	go first.stop()
	r.await("it stops consuming", func() bool { return r.check().Consumers == 1 })
	busy.release()
	assert.Equal(t, "berth", take(r, slow).Result)
	first.stop()
	r.must("call", nil)
	assert.Len(t, other.seen, 4, "the finished call does not come back")
}
