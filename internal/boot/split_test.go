package boot

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServersOfOneHostGoInOneCall(t *testing.T) {
	r := newRig("node1", "node1", "node1")
	r.cloud.reservation = []string{"a", "b"} // The quota allowed two.
	call := r.boot(t, 1, body(`"max_count": 3`, hinted))
	assert.Equal(t, "node1", call.Server["host"])
	assert.Equal(t, []any{"claim-1", "claim-2", "claim-3"}, call.Hints["berth_claim"])
	assert.Equal(t, map[string]string{"a": "node1", "b": "node1"}, r.scheduler.claims)
}

func TestServersThatMaySpreadAreLeftToNova(t *testing.T) {
	call := newRig("node1", "node2").boot(t, 1, body(`"min_count": 2`))
	assert.False(t, call.ServiceToken)
	assert.Equal(t, object{"name": "web", "flavorRef": "small", "min_count": 2.0}, call.Server)
}

func TestOnlyTheQuotaLowersMaxCount(t *testing.T) {
	r := newRig("node1", "node1")
	_, err := r.try(t, 1, body(`"max_count": 5`))
	requireFault(t, err, http.StatusConflict, "No valid host")

	r.cloud.quota = 2
	assert.Equal(t, 2.0, r.boot(t, 1, body(`"max_count": 5`)).Server["max_count"])
}

func TestStrictServersThatSpreadAreSplit(t *testing.T) {
	r := newRig("node1", "node2")
	answer, err := r.try(t, 1, body(`"min_count": 2`, hinted))
	require.NoError(t, err)
	assert.Equal(t, "server-1", answer.created().ID)
	require.Len(t, r.cloud.sent, 2)
	assert.Equal(t, "web-1", r.cloud.sent[0].Server["name"])
	assert.Equal(t, object{
		"name": "web-2", "description": "web", "flavorRef": "small", "networks": []any{},
		"host": "node2", "min_count": 1.0, "max_count": 1.0, "adminPass": "pass-1",
	}, r.cloud.sent[1].Server)
	assert.Equal(t, map[string]string{"server-1": "node1", "server-2": "node2"}, r.scheduler.claims)
}

func TestASplitAsksForTheQuotaFirst(t *testing.T) {
	r := newRig("node1", "node2", "node3")
	r.cloud.quota = 1
	_, err := r.try(t, 1, body(`"min_count": 2, "max_count": 3`, hinted))
	requireFault(t, err, http.StatusForbidden, "Quota exceeded")
	assert.Empty(t, r.scheduler.claims)

	r.boot(t, 1, body(`"max_count": 3`, hinted))
	assert.Equal(t, map[string]string{"server-1": "node1"}, r.scheduler.claims)
}

func TestASplitThatFailsHalfway(t *testing.T) {
	failing := func(counts string, refusal *Answer) (*rig, *Answer) {
		r := newRig("node1", "node2", "node3")
		r.cloud.reply = func(n int) (*Answer, error) { return map[int]*Answer{2: refusal}[n], nil }
		answer, err := r.try(t, 1, body(counts, hinted))
		require.NoError(t, err)
		return r, answer
	}
	overQuota := novaRefusal(http.StatusForbidden, "Quota exceeded for instances")

	for counts, refusal := range map[string]*Answer{`"min_count": 3`: overQuota, `"max_count": 3`: novaRefusal(400, "no")} {
		r, answer := failing(counts, refusal)
		assert.Equal(t, refusal, answer)
		assert.Equal(t, []string{"server-1"}, r.cloud.deleted)
		assert.Empty(t, r.scheduler.claims)
	}

	r, answer := failing(`"max_count": 3`, overQuota)
	assert.True(t, answer.accepted())
	assert.Empty(t, r.cloud.deleted)
	assert.Equal(t, map[string]string{"server-1": "node1"}, r.scheduler.claims)
}

func TestWhatCannotBeSplitIsRefused(t *testing.T) {
	for server, words := range map[string]string{`"return_reservation_id": true`: "reservation",
		attaching(ownVolume): "share a volume"} {
		r := newRig("node1", "node2")
		_, err := r.try(t, 1, body(`"min_count": 2, `+server, hinted))
		requireFault(t, err, http.StatusBadRequest, words)
		assert.Empty(t, r.cloud.sent)
		assert.Empty(t, r.scheduler.claims)
	}
}
