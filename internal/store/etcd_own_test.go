//go:build etcd

package store_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

// term is one run of an owner's work.
type term struct {
	replica string
	ctx     context.Context
	tables  store.Tables
}

// compete has a replica ask for a role until the test ends, and reports its terms.
func compete(t *testing.T, s store.Store, name string, terms chan<- term) {
	ended := make(chan error)
	go func() {
		err := store.ErrNotLeader
		for errors.Is(err, store.ErrNotLeader) {
			err = s.Own(t.Context(), "role", func(ctx context.Context, tables store.Tables) error {
				terms <- term{name, ctx, tables}
				<-ctx.Done()
				return ctx.Err()
			})
		}
		ended <- err
	}()
	t.Cleanup(func() { assert.ErrorIs(t, <-ended, context.Canceled) })
}

func TestEtcdDeposedOwnerCannotWrite(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	terms := make(chan term, 10)
	// With so long a lease, only etcd can know that the leadership is over.
	a := openEtcd(t, store.EtcdOptions{Endpoints: cluster.Endpoints(), URL: "http://a", LeaseTTL: time.Hour})
	compete(t, a, "a", terms)
	first := <-terms
	b := cluster.Store(t, "http://b")
	compete(t, b, "b", terms)
	owner, err := b.Owner(t.Context(), "role")
	require.NoError(t, err)
	assert.Equal(t, "http://a", owner)
	old := follow(t, first.tables, "t")
	require.NoError(t, old.try(put("k", "first")))
	require.Empty(t, terms, "one owner at a time")

	cluster.RevokeLeases(t)
	second := <-terms
	require.Equal(t, "b", second.replica)
	require.NoError(t, first.ctx.Err())
	require.ErrorIs(t, old.try(put("k", "deposed")), store.ErrNotLeader)
	require.ErrorIs(t, first.ctx.Err(), context.Canceled)
	assert.Equal(t, map[string]string{"k": "first"}, follow(t, b, "t").values)
	require.NoError(t, follow(t, second.tables, "t").try(put("k", "second")))
}

func TestEtcdOwnerStopsWhenCutOffAndComesBack(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	terms := make(chan term, 10)
	compete(t, openEtcd(t, store.EtcdOptions{Endpoints: cluster.Endpoints(), LeaseTTL: 2 * time.Second}), "a", terms)
	first := <-terms
	cluster.Members[0].Kill(t)
	<-first.ctx.Done()
	_, err := first.tables.Commit(t.Context(), "t", 1, nil)
	require.ErrorIs(t, err, store.ErrNotLeader)
	cluster.Members[0].Start(t)
	assert.Equal(t, "a", (<-terms).replica)
}

func TestEtcdOwnerOutlastsItsLease(t *testing.T) {
	t.Parallel()
	terms := make(chan term, 10)
	compete(t, openEtcd(t, store.EtcdOptions{Endpoints: etcdtest.Start(t, 1).Endpoints(), LeaseTTL: 2 * time.Second}), "a", terms)
	berthtest.Eventually(t, "a term lasts two leases", func() error { // On a busy machine one may not.
		current := <-terms
		time.Sleep(4 * time.Second)
		_, err := current.tables.Commit(t.Context(), "t", 1, nil)
		return err
	})
}
