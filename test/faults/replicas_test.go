//go:build faults

package faults

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

const (
	apart    = "00000000-0000-4000-8000-000000000001"
	together = "00000000-0000-4000-8000-000000000002"

	groupsAndPools = `
server_groups:
  - {id: ` + apart + `, policy: anti-affinity}
  - {id: ` + together + `, policy: affinity}
pools:
  - {name: "h0@lvm#p", total_capacity_gb: 100, free_capacity_gb: 70}
  - {name: "h1@lvm#p", total_capacity_gb: 100, free_capacity_gb: 30}
`
)

// race sends 40 requests to each replica at once, and returns what was placed.
func race(t *testing.T, replicas []*berthtest.Server, fields []any) map[string]string {
	var mu sync.Mutex
	placed := map[string]string{}
	require.NoError(t, berthtest.Parallel(80, 8, func(i int) error {
		status, hosts, err := schedule(replicas[i%2].Client(), claim(ids(fmt.Sprint("vm", i), 1), fields...))
		assert.Contains(t, []int{http.StatusOK, http.StatusConflict}, status)
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(placed, hosts)
		return err
	}))
	return placed
}

func TestTwoReplicasNeverOverbook(t *testing.T) {
	replicas := startReplicas(t, etcdtest.Start(t, 1), 2, inventory(t, 4, 10, groupsAndPools))
	for name, test := range map[string]struct {
		fields  []any
		perHost []int
	}{
		"hosts":         {nil, []int{10, 10, 10, 10}},
		"pools":         {[]any{"volumes", []object{{"size_gb": 10}}, "locality", "strict-local"}, []int{3, 7}},
		"anti-affinity": {[]any{"scheduler_hints", object{"group": apart}}, []int{1, 1, 1, 1}},
		"affinity":      {[]any{"scheduler_hints", object{"group": together}}, []int{10}},
	} {
		t.Run(name, func(t *testing.T) {
			placed, counts := race(t, replicas, test.fields), map[string]int{}
			for _, replica := range replicas {
				assert.Equal(t, placed, claims(t, replica.Client()))
			}
			for id, host := range placed {
				counts[host]++
				replicas[len(id)%2].Client().Must(t, http.MethodDelete, "/v1/claims/"+id, nil, nil)
			}
			assert.Equal(t, test.perHost, slices.Sorted(maps.Values(counts)))
		})
	}
}

func TestAMultiCreateOf500IsAllOrNothing(t *testing.T) {
	cluster := etcdtest.Start(t, 1)
	replicas := startReplicas(t, cluster, 2, inventory(t, 10, 99, ""))
	writer, reader := replicas[0], replicas[1].Client()
	request := claim(ids("vm", 500), "labels", bulky()) // 2 MiB in the store.

	// The writer dies as soon as etcd has the first piece. If it was quicker, try again.
	for try := 0; ; try++ {
		require.Less(t, try, 10, "the writer was never caught midway")
		watching, stopWatching := context.WithTimeout(t.Context(), berthtest.Patience)
		pieces := cluster.Client(t).Watch(watching, "/berth/tables/claims/parts/", clientv3.WithPrefix(), clientv3.WithFilterDelete())
		stop := load(t, 1, func(context.Context, int) { _, _, _ = schedule(writer.Client(), request) })
		require.NotEmpty(t, (<-pieces).Events)
		writer.Kill(t)
		stop()
		stopWatching()
		writer.Start(t)
		stored := claims(t, reader)
		if len(stored) == 0 {
			break
		}
		require.Len(t, stored, 500)
		require.NoError(t, berthtest.Parallel(500, 50, func(i int) error {
			return reader.Try(http.MethodDelete, fmt.Sprint("/v1/claims/vm-", i), nil, nil)
		}))
	}

	_, placed, err := schedule(writer.Client(), request)
	require.NoError(t, err)
	require.Len(t, placed, 500)
	reader.Call(t, http.MethodPost, "/v1/schedule", claim(ids("too-many", 500))).Expect(t, http.StatusConflict)
	assert.Equal(t, placed, claims(t, reader))
}

func TestWithoutAQuorumTheAnswerIs503(t *testing.T) {
	cluster := etcdtest.Start(t, 3)
	client := startReplicas(t, cluster, 1, inventory(t, 1, 2, ""))[0].Client()
	cluster.Members[0].Kill(t)
	awaitStatus(t, client, http.MethodPost, "/v1/schedule", claim(ids("one-down", 1)), http.StatusOK)

	cluster.Members[1].Kill(t)
	response := client.Call(t, http.MethodPost, "/v1/schedule", claim(ids("vm", 1))).Expect(t, http.StatusServiceUnavailable)
	assert.NotEmpty(t, response.Header.Get("Retry-After"))
	// Not even a refusal or a listing is guessed.
	client.Call(t, http.MethodPost, "/v1/schedule", claim(ids("too-many", 3))).Expect(t, http.StatusServiceUnavailable)
	client.Call(t, http.MethodGet, "/v1/claims", nil).Expect(t, http.StatusServiceUnavailable)
	awaitStatus(t, client, http.MethodGet, "/readyz", nil, http.StatusServiceUnavailable)
	client.Must(t, http.MethodGet, "/healthz", nil, nil)

	cluster.Members[0].Start(t)
	awaitStatus(t, client, http.MethodPost, "/v1/schedule", claim(ids("vm", 1)), http.StatusOK)
	assert.Equal(t, map[string]string{"one-down-0": "h0", "vm-0": "h0"}, claims(t, client))
}

func TestAFullEtcdRefusesClaimsAndStillAnswersReads(t *testing.T) {
	cluster := etcdtest.Start(t, 1, "--quota-backend-bytes", "1000000")
	client := startReplicas(t, cluster, 1, inventory(t, 1, 2000, ""))[0].Client()
	for i := 0; ; i++ {
		require.Less(t, i, 100, "the quota is never reached")
		response := client.Call(t, http.MethodPost, "/v1/schedule", claim(ids(fmt.Sprint("vm", i), 20), "labels", bulky()))
		if response.Status != http.StatusOK {
			require.Contains(t, string(response.Expect(t, http.StatusServiceUnavailable).Body), "database space exceeded")
			// etcd may apply the write that raises its alarm, and report an error all the same.
			assert.Contains(t, []int{20 * i, 20 * (i + 1)}, len(claims(t, client)))
			return
		}
	}
}
