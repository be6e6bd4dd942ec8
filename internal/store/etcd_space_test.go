//go:build etcd

package store_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/etcdtest"
)

func spaceOf(t testing.TB, s store.Store) *store.Space {
	t.Helper()
	space, err := s.(store.Limited).Space(t.Context())
	require.NoError(t, err)
	return space
}

func TestEtcdPastItsQuotaIsReadReportedAndRecovered(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	member, s := cluster.Members[0], cluster.Store(t, "a")
	writer := follow(t, s, "t")
	for i := range 100 {
		writer.commit(t, put("k", fmt.Sprint(i, strings.Repeat("v", 100<<10))))
	}
	writer.commit(t, put("k", "last"))
	assert.False(t, spaceOf(t, s).Full)

	// A file usually passes its quota by a little. A lower quota makes sure of that.
	const quota = 6 << 20
	member.Kill(t)
	member.Args = append(member.Args, fmt.Sprint("--quota-backend-bytes=", quota))
	member.Start(t)
	cluster.AwaitQuorum(t)
	require.ErrorContains(t, writer.try(put("k", "refused")), "its quota is full; compact and defragment it")
	full := spaceOf(t, s)
	assert.True(t, full.Full)
	assert.Greater(t, full.Bytes, int64(quota))
	assert.Equal(t, map[string]string{"k": "last"}, follow(t, cluster.Store(t, "b"), "t").values)
	dump, err := s.Dump(t.Context())
	require.NoError(t, err)
	assert.Len(t, dump["t"], 1)

	server := cluster.Replica(t)
	server.Start(t)
	server.AwaitLog(t, "etcd's quota is full")
	assert.Contains(t, string(server.Client().Call(t, http.MethodGet, "/metrics", nil).Body), "\nberth_etcd_full 1\n")

	// As docs/operations.md says.
	client, ctx := cluster.Client(t), t.Context()
	now, err := client.Get(ctx, "any")
	require.NoError(t, err)
	_, err = client.Compact(ctx, now.Header.Revision, clientv3.WithCompactPhysical())
	require.NoError(t, err)
	_, err = client.Defragment(ctx, cluster.Endpoints()[0])
	require.NoError(t, err)
	_, err = client.AlarmDisarm(ctx, &clientv3.AlarmMember{})
	require.NoError(t, err)
	writer.commit(t, put("k", "again"))
	assert.False(t, spaceOf(t, s).Full)
	server.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"name": "small"}}`, nil)
	// Their store could not be created when the replica started.
	decisions := server.Client().Call(t, http.MethodGet, "/v1/decisions", nil).String()
	assert.Contains(t, decisions, `"placed"`)
	assert.NotContains(t, decisions, "unsaved")
}

// BenchmarkEtcdGrowth reports what a claim that is made and then freed leaves in etcd's history.
// Claims that stay add to it, as checkpoints copy them.
func BenchmarkEtcdGrowth(b *testing.B) {
	for _, held := range []int{0, 5000} {
		b.Run(fmt.Sprint("held=", held), func(b *testing.B) { benchmarkGrowth(b, held) })
	}
}

func benchmarkGrowth(b *testing.B, held int) {
	cluster := etcdtest.Start(b, 1)
	server, s := cluster.Replica(b), cluster.Store(b, "")
	server.Start(b)
	client, plain := server.Client(), cluster.Client(b)
	for range held / 100 {
		client.Must(b, http.MethodPost, "/v1/schedule", `{"flavor": {"name": "speck", "memory_mb": 1}, "num_instances": 100}`, nil)
	}
	inUse := func() int64 {
		// Defragmenting first writes out what is pending, and keeps all history.
		_, err := plain.Defragment(b.Context(), cluster.Endpoints()[0])
		require.NoError(b, err)
		return spaceOf(b, s).InUse
	}
	before := inUse()
	for i := 0; b.Loop(); i++ {
		id := fmt.Sprintf("00000000-0000-4000-8000-%012d", i)
		client.Must(b, http.MethodPost, "/v1/schedule", map[string]any{
			"flavor": map[string]any{"name": "small"}, "instance_ids": []string{id}, "project_id": "demo",
			"volumes": []map[string]any{{"size_gb": 10}},
		}, nil)
		client.Must(b, http.MethodDelete, "/v1/claims/"+id, nil, nil)
	}
	b.ReportMetric(float64(inUse()-before)/float64(b.N), "B/placement")
}
