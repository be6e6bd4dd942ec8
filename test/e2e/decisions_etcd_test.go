//go:build etcd

package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

func twoReplicas(t *testing.T, cluster *etcdtest.Cluster, cloud string, config berthtest.Config) (all [2]*berthtest.Server) {
	for i := range all {
		all[i] = cluster.Replica(t, "--inventory", writeFile(t, "cloud.yaml", cloud))
		all[i].Config = config
		all[i].Start(t)
	}
	return all
}

func TestReplicasShareTheirDecisionsThroughEtcd(t *testing.T) {
	const callers, each = 4, 15
	cluster := etcdtest.Start(t, 1)
	replicas := twoReplicas(t, cluster, strings.ReplaceAll(twoHosts, "total: 8}", "total: 80}"), nil)
	require.NoError(t, berthtest.Parallel(callers*each, callers, func(n int) error {
		client := replicas[n%2].Client()
		if err := client.Try(http.MethodPost, "/v1/schedule", claimAs(fmt.Sprint("vm", n)), nil); err != nil {
			return err
		}
		return client.Try(http.MethodGet, fmt.Sprint("/v1/decisions/vm", n), nil, nil) // So the two write at once.
	}))
	awaitStored(t, replicas[0])
	awaitStored(t, replicas[1])
	all := numbersOf(decisionsAt(t, replicas[0], ""))
	require.Len(t, all, callers*each)

	// Each page comes from another replica, and new decisions arrive between them.
	var paged []string
	for n, marker := 0, fmt.Sprint(len(all)+1); marker != ""; n++ {
		hostFor(t, replicas[n%2].Client(), claimAs(fmt.Sprint("later", n)))
		page := decisionsAt(t, replicas[(n+1)%2], "limit=7&marker="+marker)
		paged, marker = append(paged, numbersOf(page)...), page.NextMarker
	}
	assert.Equal(t, all, paged)

	hostFor(t, replicas[0].Client(), claimAs("last"))
	awaitStored(t, replicas[0])
	replicas[0].Kill(t)
	assert.Len(t, decisionsAt(t, replicas[1], "server_id=last").Decisions, 1)

	// Without etcd a replica shows why it fails, and stores that afterwards.
	cluster.Members[0].Kill(t)
	replicas[1].Client().Call(t, http.MethodPost, "/v1/schedule", claimAs("meanwhile")).Expect(t, http.StatusServiceUnavailable)
	page := decisionsAt(t, replicas[1], "server_id=meanwhile")
	assert.True(t, page.Decisions[0].Unsaved)
	assert.NotEmpty(t, page.Warnings)
	cluster.Members[0].Start(t)
	cluster.AwaitQuorum(t)
	awaitStored(t, replicas[1])
	replicas[0].Start(t)
	assert.Equal(t, "unavailable", decisionsAt(t, replicas[0], "server_id=meanwhile").Decisions[0].Outcome)
}

// A refusal stores no claim, so only its record could fill etcd, which is not compacted here.
func TestAFloodOfRefusalsLeavesRoomInEtcd(t *testing.T) {
	const quota = 8 << 20
	cluster := etcdtest.Start(t, 1, "--quota-backend-bytes", fmt.Sprint(quota))
	replicas := twoReplicas(t, cluster, twoHosts, berthtest.Config{"decisions.max_mb": 1, "decisions.etcd_mb_per_hour": 1})
	const requests, idsEach, idBytes = 200, 500, 128
	require.Greater(t, requests*idsEach*idBytes, quota*3/2)
	for n := range requests {
		ids := make([]string, idsEach)
		for i := range ids {
			ids[i] = (rand.Text() + rand.Text() + rand.Text() + rand.Text() + rand.Text())[:idBytes] // Hard to compress.
		}
		replica := replicas[n%2]
		replica.Client().Call(t, http.MethodPost, "/v1/schedule", map[string]any{
			"flavor": map[string]int{"memory_mb": 99999}, "instance_ids": ids, "num_instances": idsEach,
		}).Expect(t, http.StatusConflict)
		decisionsAt(t, replica, "outcome=placed") // It stores what it may.
	}
	hostFor(t, replicas[0].Client(), oneGB)
	status, err := cluster.Client(t).Status(t.Context(), cluster.Endpoints()[0])
	require.NoError(t, err)
	t.Logf("etcd has %d KiB", status.DbSize>>10)
	assert.Less(t, status.DbSize, int64(quota*3/4))
	assert.Equal(t, uint64(requests+1), decisionsAt(t, replicas[0], "limit=1").Decisions[0].Sequence)
	assert.NotContains(t, replicas[0].Client().Call(t, http.MethodGet, "/metrics", nil).String(), "berth_decision_log_lost_total 0\n")
}
