package store

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
)

func (t *etcdTable) checkpointIfDue() {
	if !t.meter.checkpointDue() || !t.checkpointing.CompareAndSwap(false, true) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.life.Err() != nil {
		return
	}
	t.checkpoints.Go(func() {
		defer t.checkpointing.Store(false)
		if err := t.checkpoint(t.life); err != nil && t.life.Err() == nil {
			t.options.Logger.Warn("could not write a checkpoint of a table to etcd; it will be tried again",
				"table", t.name, "error", err)
		}
	})
}

// checkpoint stores the whole table while commits go on. It removes only what
// precedes the checkpoint before it, so that other replicas can keep following.
func (t *etcdTable) checkpoint(ctx context.Context) error {
	whole, err := t.load(ctx, 0)
	if t.meter.clearGarbage(); err != nil {
		return err
	}
	e, err := t.stage(ctx, whole.revision, whole.revision, whole.rows.changes())
	if err != nil {
		return err
	}
	key := t.dir + "checkpoint"
	unchanged := clientv3.Compare(clientv3.ModRevision(key), "=", whole.checkpointVersion)
	writes := []clientv3.Op{clientv3.OpPut(key, e.encode())}
	for _, dir := range []string{"log/", "parts/"} {
		writes = append(writes, clientv3.OpDelete(t.dir+dir, clientv3.WithRange(t.at(dir, whole.checkpointAt))))
	}
	_, err = t.cluster.txn(ctx, []clientv3.Cmp{unchanged, t.sameFormat()}, writes, nil)
	return err
}
