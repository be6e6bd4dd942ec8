package store

import (
	"context"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// turnTime is how long the first in a queue may stay silent before it loses its place.
const turnTime = 2 * time.Second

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

// stillHere returns the writes that show others that a long commit is under way.
func (q *queue) stillHere() []clientv3.Op {
	place := q.place.Load()
	if place == 0 {
		return nil
	}
	queued := clientv3.Compare(clientv3.CreateRevision(q.dir+q.id), "=", place)
	return []clientv3.Op{clientv3.OpTxn([]clientv3.Cmp{queued}, []clientv3.Op{clientv3.OpPut(q.dir+q.id, "")}, nil)}
}

func (q *queue) leave(ctx context.Context) {
	if q.place.Swap(0) != 0 {
		_ = q.cluster.write(ctx, q.removal()) // Else the next in line does it.
	}
}

// awaitTurn joins the queue and returns when nobody is ahead.
func (q *queue) awaitTurn(ctx context.Context) error {
	mine := q.dir + q.id
	first := clientv3.OpGet(q.dir, clientv3.WithFirstCreate()...)
	response, err := q.cluster.txn(ctx, nil, []clientv3.Op{clientv3.OpPut(mine, ""), clientv3.OpGet(mine), first}, nil)
	if err != nil {
		return err
	}
	place := response.Responses[1].GetResponseRange().GetKvs()[0].CreateRevision
	q.place.Store(place)

	var lastSign int64
	var since time.Time
	for ahead := pairs(response.Responses[2].GetResponseRange().GetKvs()); len(ahead) > 0 && ahead[0].CreateRevision < place; {
		if ahead[0].ModRevision != lastSign {
			lastSign, since = ahead[0].ModRevision, time.Now()
		}
		if waited := time.Since(since); waited < turnTime {
			err = pause(ctx, max(time.Millisecond, waited/8))
		} else {
			key := string(ahead[0].Key)
			silent := clientv3.Compare(clientv3.ModRevision(key), "=", lastSign)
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
