//go:build etcd

package store_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

func openEtcd(t *testing.T, options store.EtcdOptions) store.Store {
	t.Helper()
	s, err := store.OpenEtcd(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestEtcd(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	conform(t, func(t *testing.T) (a, b store.Store) {
		options := store.EtcdOptions{Endpoints: cluster.Endpoints(), Prefix: t.Name()}
		return openEtcd(t, options), openEtcd(t, options)
	})
}

func TestEtcdSlowReplicaIsNotStarved(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	busy, stop := context.WithCancel(t.Context())
	defer stop()
	replicas := []store.Store{cluster.Store(t, "a"), cluster.Store(t, "b"), cluster.Store(t, "slow")}
	var commits [2]atomic.Int64
	mostTries := 0
	require.NoError(t, berthtest.Parallel(3, 3, func(i int) error {
		records := store.NewRecords[int](replicas[i], "t")
		if i < 2 {
			for records.Update(busy, increment) == nil {
				commits[i].Add(1)
			}
			return nil
		}
		defer stop()
		ctx, cancel := context.WithTimeout(busy, berthtest.Patience)
		defer cancel()
		for round := range 10 {
			tries := 0
			err := records.Update(ctx, func(tx *store.Tx[int]) error {
				tries++
				time.Sleep(100 * time.Millisecond) // Many of the others' commits.
				if round == 1 && tries > 1 {
					time.Sleep(2500 * time.Millisecond) // Longer than a dead replica is waited for.
				}
				if round%2 == 0 {
					return nil
				}
				return increment(tx)
			})
			if err != nil {
				return err
			}
			mostTries = max(mostTries, tries)
		}
		return nil
	}))
	assert.GreaterOrEqual(t, mostTries, 2, "the others must get in its way")
	assert.LessOrEqual(t, mostTries, 3)
	assert.Positive(t, commits[0].Load())
	assert.Positive(t, commits[1].Load())
}

func TestEtcdDeadReplicaLosesItsTurn(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	dying := cluster.Store(t, "b")
	alive, dead := follow(t, cluster.Store(t, "a"), "t"), follow(t, dying, "t")
	alive.commit(t, put("k", "1"))
	require.ErrorIs(t, dead.try(put("k", "dead")), store.ErrConflict)
	require.NoError(t, dying.Close())
	require.ErrorIs(t, alive.try(put("k", "2")), store.ErrConflict)
	require.NoError(t, alive.try(put("k", "2")))
}

func TestEtcdLogStaysShortAndReadersRecover(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	client := cluster.Client(t)
	writer := follow(t, cluster.Store(t, "a"), "t")
	writer.commit(t, put("deleted", "soon"))
	near, far := follow(t, cluster.Store(t, "b"), "t"), follow(t, cluster.Store(t, "c"), "t")
	// What a writer leaves that dies between its parts and its entry.
	orphan := fmt.Sprintf("/berth/tables/t/parts/%016x/dead/0", writer.revision)
	_, err := client.Put(t.Context(), orphan, "half a commit")
	require.NoError(t, err)

	n := 0
	berthtest.Eventually(t, "the start of the log is trimmed", func() error {
		n++
		writer.commit(t, store.Change{Key: "deleted"}, put(fmt.Sprint(n%2), fmt.Sprint(n, strings.Repeat("v", 400<<10))))
		assert.False(t, near.catchUp(t).Full, "a reader that keeps up is never sent the whole table")
		left, err := client.Get(t.Context(), orphan)
		require.NoError(t, err)
		if left.Count > 0 {
			return fmt.Errorf("%s is still there", orphan)
		}
		_, err = client.Compact(t.Context(), left.Header.Revision, clientv3.WithCompactPhysical())
		return err
	})
	assert.True(t, far.catchUp(t).Full)
	for _, reader := range []*mirror{near, far} {
		assert.True(t, assert.ObjectsAreEqual(writer.values, reader.values))
	}
}

func TestEtcdReaderFollowsALongLog(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	writer, reader := follow(t, cluster.Store(t, "a"), "t"), follow(t, cluster.Store(t, "b"), "t")
	for i := range 300 {
		require.NoError(t, writer.try(put(fmt.Sprint(i), "v")))
	}
	assert.False(t, reader.catchUp(t).Full)
	assert.Equal(t, writer.values, reader.values)
}

func TestEtcdReaderNoticesThatHistoryWasRewound(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	client, s := cluster.Client(t), cluster.Store(t, "a")
	reader := follow(t, s, "t")
	reader.commit(t, put("forgotten", "v"))
	for _, dir := range []string{"/berth/heads/", "/berth/tables/"} {
		_, err := client.Delete(t.Context(), dir, clientv3.WithPrefix())
		require.NoError(t, err)
	}
	writer := follow(t, s, "t")
	writer.commit(t, put("a", "v"))
	require.ErrorIs(t, reader.try(put("late", "v")), store.ErrConflict)
	writer.commit(t, put("b", "v"))
	reader.catchUp(t)
	assert.Equal(t, map[string]string{"a": "v", "b": "v"}, reader.values)

	_, err := client.Delete(t.Context(), "/berth/tables/t/log/0000000000000001")
	require.NoError(t, err)
	_, err = s.Changes(t.Context(), "t", 0)
	require.ErrorIs(t, err, store.ErrDamaged, "a gap is never read as an empty table")
}

func TestEtcdNewerFormatIsRefusedUndamaged(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	client, running := cluster.Client(t), follow(t, cluster.Store(t, "a"), "t")
	upgrade, err := client.Put(t.Context(), "/berth/format", "2")
	require.NoError(t, err)

	_, err = store.OpenEtcd(t.Context(), store.EtcdOptions{Endpoints: cluster.Endpoints()})
	require.ErrorIs(t, err, store.ErrNewerFormat)
	require.ErrorIs(t, running.try(put("k", "v")), store.ErrNewerFormat)
	after, err := client.Get(t.Context(), "/berth/format")
	require.NoError(t, err)
	assert.Equal(t, upgrade.Header.Revision, after.Header.Revision, "nothing was written")
}
