package boot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/scheduler"
)

const newVolume = `"block_device_mapping_v2": [{"no_device": true}, {"source_type": "image", "destination_type": "volume",
	"uuid": "plain", "volume_size": 1, "volume_type": "fast", "delete_on_termination": true}]`

// fakeMaker names each volume after its server, and notes what became of it.
type fakeMaker struct {
	failFor string
	mu      sync.Mutex
	fates   map[string]string
}

type fakeVolume struct {
	maker *fakeMaker
	name  string
}

func (m *fakeMaker) Make(ctx context.Context, request MakeRequest) (MadeVolumes, error) {
	if request.ServerName == m.failFor {
		return nil, &Fault{Status: http.StatusForbidden, Message: "quota"}
	}
	volume := fakeVolume{m, request.ServerName}
	volume.HandOver(ctx, "undecided")
	return volume, nil
}

func (v fakeVolume) IDs() map[int]string         { return map[int]string{0: v.name} }
func (v fakeVolume) Discard(ctx context.Context) { v.HandOver(ctx, "discarded") }

func (v fakeVolume) HandOver(_ context.Context, serverID string) {
	v.maker.mu.Lock()
	defer v.maker.mu.Unlock()
	v.maker.fates[v.name] = serverID
}

func rigWithVolumes(hosts ...string) (*rig, *fakeMaker) {
	r, maker := newRig(hosts...), &fakeMaker{fates: map[string]string{}}
	r.Volumes, r.scheduler.pools = maker, []scheduler.PoolChoice{{Volume: 0}}
	return r, maker
}

func TestAVolumeMakersVolumesReplaceTheNewOnes(t *testing.T) {
	r, maker := rigWithVolumes("node1")
	call := r.boot(t, 74, body(newVolume))
	assert.Equal(t, object{
		"source_type": "volume", "destination_type": "volume", "uuid": "web", "volume_size": 1.0,
		"delete_on_termination": true,
	},
		call.Server[devicesKey].([]any)[1])
	assert.Equal(t, map[string]string{"web": "server-1"}, maker.fates)
}

func TestEachServerOfAMultiCreateGetsItsOwnVolume(t *testing.T) {
	for _, hosts := range [][]string{{"node1", "node1"}, {"node1", "node2"}} {
		r, maker := rigWithVolumes(hosts...)
		_, err := r.try(t, 74, body(newVolume+`, "min_count": 2`))
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"web-1": "server-1", "web-2": "server-2"}, maker.fates)
		assert.Equal(t, hosts[1], r.cloud.sent[1].Server["host"])
	}
}

func TestWithThePluginNovaCreatesTheVolumesUnderARequestIDForEachServer(t *testing.T) {
	r, maker := rigWithVolumes("node1", "node1")
	r.CinderAsks = func() bool { return true }
	_, err := r.try(t, 74, body(newVolume+`, "min_count": 2`))
	require.NoError(t, err)
	assert.Empty(t, maker.fates)
	assert.Empty(t, r.scheduler.asked[0].Volumes)
	assert.Len(t, r.scheduler.asked[0].NewVolumes, 1)
	assert.Equal(t, []string{"req-claim-1", "req-claim-2"}, []string{r.cloud.sent[0].requestID, r.cloud.sent[1].requestID})
	assert.NotEqual(t, "volume", r.cloud.sent[0].Server[devicesKey].([]any)[1].(object)["source_type"])
}

func TestAMultiCreateThatCannotBeSplitLeavesItsVolumesToNovaUnlessStrict(t *testing.T) {
	text := body(newVolume + `, "min_count": 2, "return_reservation_id": true`)
	r, maker := rigWithVolumes("node1", "node1")
	r.boot(t, 74, text)
	assert.Empty(t, maker.fates)

	r, _ = rigWithVolumes("node1", "node1")
	r.scheduler.decision.Strict = true
	_, err := r.try(t, 74, text)
	requireFault(t, err, http.StatusBadRequest, "reservation")
	assert.Empty(t, r.scheduler.claims)
}

func TestAFailedMultiCreateDiscardsEveryVolumeThatSurelyHasNoServer(t *testing.T) {
	for name, c := range map[string]struct {
		failFor string
		answer  *Answer
		err     error
		second  string
	}{
		"Cinder refuses":    {failFor: "web-2"},
		"Nova refuses":      {answer: novaRefusal(400, "no"), second: "discarded"},
		"Nova is down":      {err: errors.New("refused"), second: "discarded"},
		"Nova never answer": {err: fmt.Errorf("%w: timeout", openstack.ErrNoAnswer), second: "undecided"},
	} {
		r, maker := rigWithVolumes("node1", "node2", "node3")
		maker.failFor = c.failFor
		r.cloud.reply = func(n int) (*Answer, error) {
			if n == 2 {
				return c.answer, c.err
			}
			return nil, nil
		}
		answer, err := r.try(t, 74, body(newVolume+`, "min_count": 3`))
		assert.True(t, err != nil || !answer.accepted(), name)
		assert.Equal(t, []string{"discarded", c.second, "discarded"},
			[]string{maker.fates["web-1"], maker.fates["web-2"], maker.fates["web-3"]}, name)
		assert.Equal(t, c.second == "undecided", len(r.scheduler.claims) > 0, name)
	}
}
