package messaging

import (
	"context"
	"errors"
	"time"

	"github.com/berth/berth/internal/support/wait"
)

const (
	// maxRounds bounds the deliveries of one call for which its reply is tried, so that none loops.
	maxRounds = 3
	// After holdTime a call whose reply queue is missing is acknowledged, so that dead callers cannot
	// use up the prefetch. Up to maxLateReplies such replies are then tried further.
	holdTime       = 3 * time.Second
	maxLateReplies = 256
	// lastReplyTime bounds the tries of a reply at shutdown.
	lastReplyTime = 5 * time.Second
)

// deliver sends a call's reply, unless that was done over the connection that this delivery came by.
// One that went by an earlier connection may have been lost with the broker.
func (d *dispatcher) deliver(in delivery, o *outcome) {
	if o.reply == nil || o.sentBy == in.link || o.rounds == maxRounds {
		return
	}
	o.rounds++
	ctx, cancel := context.WithTimeout(context.Background(), d.ReplyTimeout)
	defer cancel()
	defer context.AfterFunc(d.running, func() { wait.Sleep(ctx, lastReplyTime); cancel() })()
	began, acknowledged := time.Now(), false
	var err error
	for try := 1; try == 1 || wait.Sleep(ctx, wait.Backoff(try-1, minPause, time.Second)); try++ {
		k := d.link.Load()
		if err = k.send(ctx, in.replyQueue, o.reply); err == nil {
			o.sentBy = k
			return
		}
		if errors.Is(err, errNoQueue) && !acknowledged && time.Since(began) > holdTime {
			in.ack()
			acknowledged = true
			defer d.lateReplies.Add(-1)
			if d.lateReplies.Add(1) > maxLateReplies {
				break
			}
		}
	}
	d.Logger.Warn("a reply was not delivered",
		"method", in.Method, "request_id", in.RequestID, "queue", in.replyQueue, "error", err)
}

// startHeartbeats tells a caller that monitors its call that it is being handled, until stop is called. The
// first heartbeat is early, since the caller's clock ran while the call was in the queue.
func (d *dispatcher) startHeartbeats(m *Message) (stop func()) {
	if m.MonitorTimeout == 0 || d.Shadow {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	interval := max(m.MonitorTimeout/3, 4*minPause)
	first := time.AfterFunc(min(interval, time.Second), func() {
		for ctx.Err() == nil {
			body, err := reply{ID: m.ID}.encode()
			if err == nil {
				err = d.link.Load().send(ctx, m.replyQueue, body)
			}
			if err != nil {
				wait.Sleep(ctx, min(interval, time.Second))
			} else {
				wait.Sleep(ctx, interval)
			}
		}
	})
	return func() { first.Stop(); cancel() }
}
