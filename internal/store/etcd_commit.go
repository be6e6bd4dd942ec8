package store

import (
	"context"
	"errors"
	"math/rand/v2"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// commit writes for a leadership, or for anyone if that is nil.
func (t *etcdTable) commit(ctx context.Context, by *leadership, base Revision, changes []Change) (Revision, error) {
	if err := checkKeys(changes); err != nil {
		return 0, err
	}
	revision := base
	var err error
	if len(changes) == 0 {
		err = t.confirm(ctx, by, base)
	} else {
		revision = (base>>randomBits+1)<<randomBits | rand.N[Revision](1<<randomBits)
		err = t.append(ctx, by, base, revision, changes)
	}
	if !errors.Is(err, ErrConflict) {
		t.queue.leave(ctx)
		return revision, err
	}
	if err := t.queue.awaitTurn(ctx); err != nil {
		t.queue.leave(ctx)
		return 0, err
	}
	return 0, ErrConflict
}

// confirm checks that the table is at base, and that a leadership still stands.
func (t *etcdTable) confirm(ctx context.Context, by *leadership, base Revision) error {
	reads := []clientv3.Op{clientv3.OpGet(t.head)}
	if by != nil {
		reads = append(reads, clientv3.OpGet(by.key))
	}
	found, err := t.get(ctx, reads...)
	if err != nil {
		return err
	}
	if by != nil && !by.holds(found[1]) {
		return ErrNotLeader
	}
	head, err := parseHead(found[0].value())
	if err == nil && head != base {
		return ErrConflict
	}
	return err
}

func (t *etcdTable) append(ctx context.Context, by *leadership, base, next Revision, changes []Change) error {
	e, err := t.stage(ctx, base, next, changes)
	if err != nil {
		return err
	}
	stored, err := t.link(ctx, by, e)
	if stored {
		t.meter.wrote(e, changes)
		t.checkpointIfDue()
		return nil
	}
	if t.meter.wrote(e, nil); err != nil {
		return err
	}
	if e.Parts > 0 {
		// If this fails, a later checkpoint removes them.
		_ = t.cluster.write(ctx, clientv3.OpDelete(t.partsOf(e), clientv3.WithPrefix()))
	}
	if err := t.confirm(ctx, by, base); err != nil {
		return err
	}
	return ErrConflict // It was another replica's turn.
}

var errOutcomeLost = errors.New("etcd did not answer a commit, and the log does not show whether it was made")

// link makes an entry the table's next, in one transaction. If that has to be
// sent again, the log shows whether the first one took effect.
func (t *etcdTable) link(ctx context.Context, by *leadership, e *entry) (stored bool, _ error) {
	atBase := clientv3.Compare(clientv3.Value(t.head), "=", formatHead(e.From))
	if e.From == emptyTable {
		atBase = clientv3.Compare(clientv3.CreateRevision(t.head), "=", 0)
	}
	when := []clientv3.Cmp{atBase, t.queue.myTurn(), t.sameFormat()}
	if by != nil {
		when = append(when, clientv3.Compare(clientv3.CreateRevision(by.key), "=", by.since))
	}
	slot := t.at("log/", e.From)
	writes := []clientv3.Op{
		clientv3.OpPut(slot, e.encode()), clientv3.OpPut(t.head, formatHead(e.To)), t.queue.removal(),
	}

	var response *clientv3.TxnResponse
	sent := 0
	err := t.cluster.call(ctx, func(ctx context.Context, client *clientv3.Client) (err error) {
		sent++
		response, err = client.Txn(ctx).If(when...).Then(writes...).Else(clientv3.OpGet(slot)).Commit()
		return err
	})
	if err != nil {
		return false, err
	}
	if response.Succeeded {
		t.queue.place.Store(0)
		return true, nil
	}
	if taken := response.Responses[0].GetResponseRange().GetKvs(); len(taken) > 0 {
		winner, err := decodeEntry(taken[0].Value)
		return err == nil && winner.ID == e.ID, err
	}
	// An empty slot was trimmed, or is still open to a transaction that is on its way.
	if sent > 1 {
		return false, errOutcomeLost
	}
	return false, nil
}
