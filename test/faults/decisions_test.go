//go:build faults

package faults

import (
	"crypto/rand"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

// A refusal stores no claim, so only its record could fill etcd, which is not compacted here.
func TestACrashLoopGetsNoNewBudgetForDecisions(t *testing.T) {
	const starts, refusalsEach, budget = 8, 24, 1 << 20
	cluster := etcdtest.Start(t, 1)
	replica := cluster.Replica(t, "--inventory", inventory(t, 1, 1, ""))
	replica.Config = berthtest.Config{"decisions.max_mb": 1, "decisions.etcd_mb_per_hour": budget >> 20}
	// The record takes 65 kB, so each start asks for over 1 MiB. Random ids keep it from being compressed away.
	random := make([]string, 500)
	for i := range random {
		random[i] = rand.Text() + rand.Text() + rand.Text() + rand.Text() + rand.Text()[:24]
	}
	tooMany := claim(random)
	for range starts {
		replica.Start(t)
		for range refusalsEach {
			replica.Client().Call(t, http.MethodPost, "/v1/schedule", tooMany).Expect(t, http.StatusConflict)
			// A reader has the replica store what it may.
			replica.Client().Must(t, http.MethodGet, "/v1/decisions?outcome=placed", nil, nil)
		}
		assert.Positive(t, metric(t, replica, "berth_decision_log_unsaved"))
		replica.Kill(t)
	}
	client, member := cluster.Client(t), cluster.Endpoints()[0]
	_, err := client.Defragment(t.Context(), member) // It writes out what is pending, and keeps all history.
	require.NoError(t, err)
	status, err := client.Status(t.Context(), member)
	require.NoError(t, err)
	t.Logf("etcd has %d KiB", status.DbSize>>10)
	assert.Greater(t, status.DbSize, int64(budget/2))
	assert.Less(t, status.DbSize, int64(3*budget), "one budget, its checkpoints, and etcd's own overhead")
}
