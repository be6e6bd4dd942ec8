//go:build openstack

package storage

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestARefusedBootLeavesNoVolumeAndNoClaim(t *testing.T) {
	t.Parallel()
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)
	// Nova finds this fault only after it has reserved the root volume.
	hugeSwap := object{"source_type": "blank", "destination_type": "local", "guest_format": "swap", "boot_index": -1, "volume_size": 99999}
	missingImage := object{"source_type": "image", "uuid": "00000000-0000-4000-8000-000000000000", "destination_type": "volume", "boot_index": 1, "volume_size": 1}
	for words, boot := range map[string]cloudtest.Boot{
		"key_name":           fromImage(env, "key", 1).With("key_name", "missing"),
		"Swap":               fromImage(env, "swap", 1, hugeSwap),
		"volume was refused": fromImage(env, "image", 1, missingImage),
	} {
		assert.Contains(t, string(boot.Post(t, nova(berth, env)).Expect(t, http.StatusBadRequest).Body), words)
	}
	awaitVolumes(t, env, 0)
	assert.Empty(t, berth.Claims(t))
}

func TestAServerThatFailsLaterLosesItsVolume(t *testing.T) {
	t.Parallel()
	env := cloudtest.New(t)
	// Berth is kept from seeing what Nova's scheduler will refuse.
	berth := env.StartBerth(t, berthtest.Config{"filter_scheduler.required_filters": []string{}})
	id := fromImage(env, "huge", 1).With("flavorRef", env.NewFlavor(t, "huge", 1<<30)).Create(t, nova(berth, env))
	require.Equal(t, "ERROR", env.AwaitServer(t, id).Status)
	awaitVolumes(t, env, 0)
}

// stall stands in front of Nova and never answers a create, which it passes on
// first if the server's name ends in "sent". It reports each on the channel.
func stall(t *testing.T, env *cloudtest.Env) (address string, stalled <-chan struct{}) {
	real, err := url.Parse(env.Admin.Nova.Base)
	require.NoError(t, err)
	proxy, reached := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: real.Scheme, Host: real.Host}), make(chan struct{}, 16)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			proxy.ServeHTTP(w, r)
			return
		}
		var body map[string]object
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		if strings.HasSuffix(body["server"]["name"].(string), "sent") {
			assert.NoError(t, berthtest.Client{Base: real.String(), Header: r.Header}.Try(http.MethodPost, "/servers", body, nil))
		}
		reached <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(front.Close)
	return front.URL + real.Path, reached
}

func TestAfterAKillOnlyVolumesThatNoServerHasUsedAreRemoved(t *testing.T) {
	t.Parallel()
	env := cloudtest.New(t)
	address, stalled := stall(t, env)
	berth := env.StartBerth(t, berthtest.Config{"boot_api.nova_url": address, "server.request_timeout": "20s"})
	post := func(name string) {
		go func() { _, _ = nova(berth, env).Do(http.MethodPost, "/servers", strict(fromImage(env, name, 1))) }()
	}
	for _, name := range []string{"lost", "running-sent", "deleted-sent"} {
		post(name)
	}
	for range 3 {
		berthtest.Eventually(t, "a create has stalled", func() error {
			select {
			case <-stalled:
				return nil
			default:
				return errors.New("not yet")
			}
		})
	}
	post("early")
	awaitVolumes(t, env, 4)
	berth.Kill(t)

	// This server runs and goes while Berth is down, so its volume holds data.
	servers := env.AwaitServers(t, "")
	require.Len(t, servers, 2)
	deleteServer(t, env, servers[0].ID)
	berth.Start(t)
	berthtest.Eventually(t, "the deleted server's volume is judged", func() error {
		if !strings.Contains(berth.Log(t), "may have been used") {
			return errors.New("not yet")
		}
		return nil
	})
	awaitVolumes(t, env, 2)
	var kept []string
	for _, volume := range env.Volumes(t) {
		kept = append(kept, volume.ID+" "+volume.Status)
	}
	assert.ElementsMatch(t, []string{servers[0].Volumes[0].ID + " available", servers[1].Volumes[0].ID + " in-use"}, kept)
}
