package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
)

func TestExplain(t *testing.T) {
	t.Parallel()
	server := twoHostServer(t)
	server.Start(t)
	client := server.Client()
	hostFor(t, client, `{"flavor": {"vcpus": 1, "memory_mb": 1024}, "instance_ids": ["vm1"], "scheduler_hints": {"x": "\u001b[2J"}}`)
	refusal := client.Call(t, http.MethodPost, "/v1/schedule", `{"flavor": {"vcpus": 1, "memory_mb": 7680}}`).Expect(t, http.StatusConflict)
	hostFor(t, client, oneGBDry)

	placed := berth(t, 0, "explain", "vm1", "--url", server.URL()).stdout
	assert.Regexp(t, `(?s)1 x 1 vCPU, 1024 MB.*RAMWeigher=.*vm1 +big.*RamFilter +2 +2`, placed)
	assert.NotContains(t, placed, "\x1b")
	refused := berth(t, 0, "explain", refusal.Header.Get("X-OpenStack-Request-ID"), "--url", server.URL()).stdout
	assert.Regexp(t, `(?s)no_valid_host.*big lacks 512 MB.*RamFilter +2 +0`, refused)
	assert.Contains(t, berth(t, 1, "explain", "vm2", "--url", server.URL()).stderr, "no recent decision")
	berth(t, 2, "explain", "../claims", "--url", server.URL())

	var first, second api.DecisionsPage
	client.Must(t, http.MethodGet, "/v1/decisions?dry_run=false&limit=1", nil, &first)
	client.Must(t, http.MethodGet, "/v1/decisions?dry_run=false&limit=1&marker="+first.NextMarker, nil, &second)
	require.Len(t, append(first.Decisions, second.Decisions...), 2)
	assert.Equal(t, []string{"no_valid_host", "placed", ""}, []string{first.Decisions[0].Outcome, second.Decisions[0].Outcome, second.NextMarker})
	for _, query := range []string{"marker=x", "dry_run=1", "limit=0", "other=1"} {
		client.Call(t, http.MethodGet, "/v1/decisions?"+query, nil).Expect(t, http.StatusBadRequest)
	}
}
