package store

import (
	"context"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth/berth/internal/support/wait"
)

const (
	// heartbeatTimeout is how long the first in a queue may go without renewing its key, before the next removes it.
	heartbeatTimeout = 2 * time.Second
	// longestTurn is how long a replica that is alive may keep its place.
	longestTurn = 10 * time.Second
)

// queue makes compare-and-swap fair. A replica that has lost joins the table's
// queue, and while anyone is in it only the first may commit. Without that, a
// busy replica would have written again each time before another had caught up.
// Safety never depends on the queue.
type queue struct {
	cluster *cluster
	dir, id string
	// place is the etcd revision at which this replica joined, or 0.
	place atomic.Int64
}

func (q *queue) myTurn() clientv3.Cmp {
	joined := clientv3.CreateRevision(q.dir).WithPrefix()
	if place := q.place.Load(); place != 0 {
		return clientv3.Compare(joined, ">", place-1)
	}
	return clientv3.Compare(joined, "=", 0)
}

func (q *queue) removal() clientv3.Op { return clientv3.OpDelete(q.dir + q.id) }

// hold keeps a place while its caller decides again, however slowly, and gives
// it up if the caller does not come back.
func (q *queue) hold(ctx context.Context, place int64) {
	mine := q.dir + q.id
	queued := []clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision(mine), "=", place)}
	turn, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	for wait.Sleep(turn, heartbeatTimeout/4) && q.place.Load() == place {
		if _, err := q.cluster.txn(turn, queued, []clientv3.Op{clientv3.OpPut(mine, "")}, nil); err != nil {
			break
		}
	}
	if q.place.CompareAndSwap(place, 0) {
		// If this fails, the next in line removes the key.
		_, _ = q.cluster.txn(context.WithoutCancel(ctx), queued, []clientv3.Op{q.removal()}, nil)
	}
}

func (q *queue) leave(ctx context.Context) {
	if ctx.Err() == nil && q.place.Swap(0) != 0 {
		_ = q.cluster.write(ctx, q.removal()) // If this fails, the next in line removes the key.
	}
}

// awaitTurn joins the queue and returns when nobody is ahead.
func (q *queue) awaitTurn(ctx context.Context) error {
	mine := q.dir + q.id
	first := clientv3.OpGet(q.dir, clientv3.WithFirstCreate()...)
	join := []clientv3.Op{clientv3.OpPut(mine, ""), clientv3.OpGet(mine), first}
	response, err := q.cluster.txn(ctx, nil, join, nil)
	if err != nil {
		return err
	}
	place := response.Responses[1].GetResponseRange().GetKvs()[0].CreateRevision
	q.place.Store(place)
	go q.hold(ctx, place)

	var lastHeartbeat int64
	var since time.Time
	ahead := pairs(response.Responses[2].GetResponseRange().GetKvs())
	for len(ahead) > 0 && ahead[0].CreateRevision < place {
		if ahead[0].ModRevision != lastHeartbeat {
			lastHeartbeat, since = ahead[0].ModRevision, time.Now()
		}
		if waited := time.Since(since); waited < heartbeatTimeout {
			wait.Sleep(ctx, max(time.Millisecond, waited/8))
			err = ctx.Err()
		} else {
			key := string(ahead[0].Key)
			silent := clientv3.Compare(clientv3.ModRevision(key), "=", lastHeartbeat)
			_, err = q.cluster.txn(ctx, []clientv3.Cmp{silent}, []clientv3.Op{clientv3.OpDelete(key)}, nil)
		}
		if err != nil {
			return err
		}
		found, err := q.cluster.get(ctx, first)
		if err != nil {
			return err
		}
		ahead = found[0]
	}
	return nil
}
