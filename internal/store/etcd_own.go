package store

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth/berth/internal/support/wait"
)

// etcd's concurrency package is not used for the election. Its session is tied to one client, where
// we have one for each member; it trusts a renewal by a member that is cut off; and its keys differ
// from those of released replicas, so that an upgrade would have two leaders.

// campaignPause is how often a replica looks whether a role is free.
const campaignPause = 250 * time.Millisecond

// leadership is one replica's time in a role. Its commits are conditional on the
// role's key being the one that it created, whatever its own clock says.
type leadership struct {
	*etcd
	key   string
	since int64
	lease clientv3.LeaseID
	// until is the earliest moment at which the lease could expire.
	until time.Time

	term     context.Context
	stepDown context.CancelFunc
}

func (e *etcd) Owner(ctx context.Context, role string) (string, error) {
	found, err := e.get(ctx, clientv3.OpGet(e.key("owners/"+role)))
	if err != nil || found[0].value() == e.options.URL {
		return "", err
	}
	return found[0].value(), nil
}

func (e *etcd) Own(ctx context.Context, role string, work func(context.Context, Tables) error) error {
	for {
		// An outage is reported by those who need the store now; here it only means waiting.
		l, err := e.campaign(ctx, e.key("owners/"+role))
		if errors.Is(err, ErrNewerFormat) || errors.Is(err, ErrDamaged) {
			return err
		}
		if l != nil {
			e.options.Logger.Info("became leader", "role", role)
			return l.serve(ctx, work)
		}
		if !wait.Sleep(ctx, campaignPause) {
			return ctx.Err()
		}
	}
}

// campaign returns nil if the role is taken.
func (e *etcd) campaign(ctx context.Context, key string) (*leadership, error) {
	if found, err := e.get(ctx, clientv3.OpGet(key)); err != nil || len(found[0]) > 0 {
		return nil, err
	}
	l := &leadership{etcd: e, key: key}
	err := e.cluster.call(ctx, func(ctx context.Context, client *clientv3.Client) error {
		asked := time.Now()
		lease, err := client.Grant(ctx, int64(math.Ceil(e.options.LeaseTTL.Seconds())))
		if err == nil {
			l.lease, l.until = lease.ID, asked.Add(time.Duration(lease.TTL)*time.Second)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	free, read := clientv3.Compare(clientv3.CreateRevision(key), "=", 0), clientv3.OpGet(key)
	take := clientv3.OpPut(key, e.options.URL, clientv3.WithLease(l.lease))
	response, err := e.cluster.txn(ctx, []clientv3.Cmp{free}, []clientv3.Op{take, read}, []clientv3.Op{read})
	if err == nil {
		holder := response.Responses[len(response.Responses)-1].GetResponseRange().GetKvs()[0]
		if clientv3.LeaseID(holder.Lease) == l.lease {
			l.since = holder.CreateRevision
			return l, nil
		}
	}
	l.resign(ctx)
	return nil, err
}

// serve runs work for as long as the leadership lasts.
func (l *leadership) serve(ctx context.Context, work func(context.Context, Tables) error) error {
	l.term, l.stepDown = context.WithCancel(context.WithoutCancel(ctx))
	expiry := time.AfterFunc(time.Until(l.until), l.stepDown)
	renewed := make(chan struct{})
	go func() {
		defer close(renewed)
		l.renew(expiry)
	}()
	defer func() {
		l.stepDown()
		<-renewed
		expiry.Stop()
		l.resign(ctx)
	}()
	// The term outlasts ctx, so that work can record where it stopped.
	working, stop := context.WithCancel(l.term)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	err := work(working, l)
	if l.term.Err() != nil && ctx.Err() == nil {
		return ErrNotLeader
	}
	return err
}

func (l *leadership) renew(expiry *time.Timer) {
	for wait.Sleep(l.term, l.options.LeaseTTL/5) {
		err := l.cluster.call(l.term, func(ctx context.Context, client *clientv3.Client) error {
			asked := time.Now()
			lease, err := l.keepAlive(ctx, client)
			if err != nil {
				return err
			}
			// A leader that has been cut off still renews leases, but cannot read.
			holder, err := client.Get(ctx, l.key)
			if err == nil && !l.holds(holder.Kvs) {
				l.stepDown()
			} else if err == nil {
				expiry.Reset(time.Duration(lease.TTL)*time.Second - time.Since(asked))
			}
			return err
		})
		if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			l.stepDown()
		}
	}
}

// keepAlive renews the lease. Newer etcds want a valid login for that, which a read restores.
func (l *leadership) keepAlive(ctx context.Context, client *clientv3.Client) (*clientv3.LeaseKeepAliveResponse, error) {
	lease, err := client.KeepAliveOnce(ctx, l.lease)
	if !slices.Contains([]error{rpctypes.ErrInvalidAuthToken, rpctypes.ErrAuthOldRevision, rpctypes.ErrUserEmpty}, err) {
		return lease, err
	}
	if _, err := client.Get(ctx, l.key); err != nil {
		return nil, err
	}
	return client.KeepAliveOnce(ctx, l.lease)
}

// resign spares the next owner the wait for the lease to expire.
func (l *leadership) resign(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), memberTimeout)
	defer cancel()
	_ = l.cluster.call(ctx, func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.Revoke(ctx, l.lease)
		return err
	})
}

func (l *leadership) holds(owner pairs) bool {
	return len(owner) > 0 && owner[0].CreateRevision == l.since
}

func (l *leadership) Commit(ctx context.Context, table string, base Revision, changes []Change) (Revision, error) {
	if l.term.Err() != nil {
		return 0, ErrNotLeader
	}
	revision, err := l.table(table).commit(ctx, l, base, changes)
	if errors.Is(err, ErrNotLeader) {
		l.stepDown()
	}
	return revision, err
}
