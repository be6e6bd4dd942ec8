//go:build etcd

package store_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

func TestEtcdWritesACheckpointOnlyWhenItFreesEnough(t *testing.T) {
	t.Parallel()
	const rows = 40
	cluster, value := etcdtest.Start(t, 1), strings.Repeat("v", 100<<10)
	client := cluster.Client(t)
	keysUnder := func(prefix string) int64 {
		found, err := client.Get(t.Context(), prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
		require.NoError(t, err)
		return found.Count
	}
	for name, setUp := range map[string]func(grow func()) *mirror{
		"restarted": func(grow func()) *mirror {
			grow()
			return follow(t, cluster.Store(t, "b"), "restarted")
		},
		"follower": func(grow func()) *mirror {
			follower := follow(t, cluster.Store(t, "b"), "follower")
			grow()
			follower.catchUp(t)
			return follower
		},
	} {
		dir := "/berth/tables/" + name
		// This one learns the rows' sizes only by reading.
		other := setUp(func() {
			writer := follow(t, cluster.Store(t, "a"), name)
			for i := range rows {
				writer.commit(t, put(fmt.Sprint(i), value))
			}
		})
		for i := range rows / 4 {
			other.commit(t, store.Change{Key: fmt.Sprint(i)})
		}
		assert.Zero(t, keysUnder(dir+"/checkpoint")+keysUnder(dir+"/parts/"), "%s: most of the log is still live", name)

		for i := rows / 4; i < rows*3/4; i++ {
			other.commit(t, store.Change{Key: fmt.Sprint(i)})
		}
		berthtest.Eventually(t, name+" writes a checkpoint", func() error {
			if keysUnder(dir+"/checkpoint") == 0 {
				return fmt.Errorf("there is none under %s", dir)
			}
			return nil
		})
		assert.True(t, assert.ObjectsAreEqual(other.values, follow(t, cluster.Store(t, "c"), name).values))
	}
}
