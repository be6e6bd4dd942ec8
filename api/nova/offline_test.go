package nova

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
)

const (
	volumeID = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	nearby   = `"os:scheduler_hints": {"same_host_volume_id": "` + volumeID + `"}`
	// The volume is on the smaller host, which has room for two small servers.
	twoHosts = `
hosts:
  - {name: big, vcpus: {total: 64}, memory_mb: {total: 65536}, disk_gb: {total: 900}}
  - {name: little, vcpus: {total: 4}, memory_mb: {total: 4096}, disk_gb: {total: 900}}
volumes:
  - {id: ` + volumeID + `, host: "little@lvm#fast", size_gb: 80, project_id: demo}
flavors:
  - {id: "1", name: small, vcpus: 1, memory_mb: 2048, root_gb: 20}
  - {id: "2", name: special, vcpus: 2, memory_mb: 4096, root_gb: 40, extra_specs: {"a:b": c}}
`
)

func newOffline(t *testing.T) *Offline {
	t.Helper()
	cloud, err := inventory.Parse("cloud.yaml", []byte(twoHosts))
	require.NoError(t, err)
	cfg := config.Default()
	chain, _, err := policy.Build(cfg, nil, nil)
	require.NoError(t, err)
	s := scheduler.New(scheduler.Options{Chain: chain, Catalog: cloud, Settings: policy.Settings(cfg)})
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- s.Run(ctx) }()
	t.Cleanup(func() { stop(); assert.NoError(t, <-ended) })
	require.NoError(t, cloud.Run(ctx, s))
	require.NoError(t, s.WaitReady(ctx))
	return &Offline{
		Ledger: &boot.Ledger{Scheduler: s, Catalog: cloud}, Flavors: cloud.Flavors,
		Auth: api.Auth{Token: "good"}, Log: slog.New(slog.DiscardHandler),
	}
}

type item struct {
	ID, Name, Status string
	Host             string `json:"OS-EXT-SRV-ATTR:host"`
}

type reply struct {
	Server, Flavor   item
	Servers, Flavors []item
	Reservation      string                  `json:"reservation_id"`
	Next             []struct{ Href string } `json:"servers_links"`
}

func expect(t *testing.T, status int, answer *httptest.ResponseRecorder) (body reply) {
	t.Helper()
	require.Equal(t, status, answer.Code, answer.Body.String())
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &body))
	return body
}

func bootOf(more string) string {
	return `{"server": {"name": "web", "flavorRef": "1", "imageRef": "any"` + more + `}, ` + nearby + `}`
}

func TestAServerHoldsItsRoomUntilItIsDeleted(t *testing.T) {
	o := newOffline(t)
	id := expect(t, 202, call(o, http.MethodPost, "/v2.1/servers", bootOf(""))).Server.ID
	assert.Equal(t, item{id, "web", "ACTIVE", "little"},
		expect(t, 200, call(o, http.MethodGet, "/v2.1/servers/"+id, "")).Server)

	refused := call(o, http.MethodPost, "/v2.1/servers", bootOf(`, "min_count": 2`))
	expect(t, 409, refused)
	assert.Contains(t, refused.Body.String(), "RamFilter")
	assert.NotContains(t, refused.Body.String(), "little")
	assert.Len(t, expect(t, 200, call(o, http.MethodGet, "/v2.1/servers", "")).Servers, 1)

	assert.Equal(t, 204, call(o, http.MethodDelete, "/v2.1/servers/"+id, "").Code)
	expect(t, 404, call(o, http.MethodDelete, "/v2.1/servers/"+id, ""))
	expect(t, 202, call(o, http.MethodPost, "/v2.1/servers", bootOf(`, "min_count": 2`)))
}

func TestOnlyAMappedVolumeShowsAsAttached(t *testing.T) {
	o := newOffline(t)
	shown := func(more string) string {
		id := expect(t, 202, call(o, http.MethodPost, "/v2.1/servers", bootOf(more))).Server.ID
		return call(o, http.MethodGet, "/v2.1/servers/"+id, "").Body.String()
	}
	assert.NotContains(t, shown(""), volumeID)
	assert.Contains(t, shown(`, "block_device_mapping_v2": [{"source_type": "volume", "uuid": "`+volumeID+`"}]`), volumeID)
}

func TestAMultiCreateIsNumberedAndListedInPages(t *testing.T) {
	o := newOffline(t)
	expect(t, 202, call(o, http.MethodPost, "/v2.1/servers", aBoot))
	many := `{"server": {"name": "n", "flavorRef": "1", "max_count": 11, "return_reservation_id": true}}`
	reservation := expect(t, 202, call(o, http.MethodPost, "/v2.1/servers", many)).Reservation

	var names []string
	for path := "/v2.1/servers/detail?limit=4&reservation_id=" + reservation; path != ""; {
		page := expect(t, 200, call(o, http.MethodGet, path, ""))
		require.LessOrEqual(t, len(page.Servers), 4)
		for _, server := range page.Servers {
			names = append(names, server.Name)
		}
		if path = ""; len(page.Next) > 0 {
			path = strings.TrimPrefix(page.Next[0].Href, berthURL)
		}
	}
	assert.ElementsMatch(t, strings.Fields("n-1 n-2 n-3 n-4 n-5 n-6 n-7 n-8 n-9 n-10 n-11"), names)
	assert.Len(t, expect(t, 200, call(o, http.MethodGet, "/v2.1/servers?name=^n-1", "")).Servers, 3)
}

func TestAProjectInThePathScopesTheCall(t *testing.T) {
	o := newOffline(t)
	id := expect(t, 202, call(o, http.MethodPost, "/v2.1/demo/servers", bootOf(""))).Server.ID
	expect(t, 400, call(o, http.MethodPost, "/v2.1/other/servers", bootOf("")))
	expect(t, 404, call(o, http.MethodDelete, "/v2.1/other/servers/"+id, ""))
	assert.Empty(t, expect(t, 200, call(o, http.MethodGet, "/v2.1/other/servers", "")).Servers)
	assert.Len(t, expect(t, 200, call(o, http.MethodGet, "/v2.1/demo/servers", "")).Servers, 1)
}

func TestANamedHostIsStillFiltered(t *testing.T) {
	o := newOffline(t)
	onLittle := `{"server": {"name": "web", "flavorRef": "1", "availability_zone": "nova:little"}}`
	id := expect(t, 202, call(o, http.MethodPost, "/v2.1/servers", onLittle)).Server.ID
	assert.Equal(t, "little", expect(t, 200, call(o, http.MethodGet, "/v2.1/servers/"+id, "")).Server.Host)
	expect(t, 409, call(o, http.MethodPost, "/v2.1/servers", bootOf(`, "availability_zone": ":big"`)))
}

func TestFlavors(t *testing.T) {
	o := newOffline(t)
	assert.Equal(t, []item{{ID: "2", Name: "special"}},
		expect(t, 200, call(o, http.MethodGet, "/v2.1/flavors/detail?marker=1", "")).Flavors)
	assert.JSONEq(t, `{"extra_specs": {"a:b": "c"}}`,
		call(o, http.MethodGet, "/v2.1/flavors/2/os-extra_specs", "").Body.String())
	assert.NotContains(t, call(o, http.MethodGet, "/v2.1/flavors/2", "").Body.String(), "extra_specs")

	latest := call(o, http.MethodGet, "/v2.1/flavors/2", "", "OpenStack-API-Version", "compute latest")
	assert.Contains(t, latest.Body.String(), `"extra_specs":{"a:b":"c"}`)
	assert.Equal(t, "compute 2.93", latest.Header().Get("OpenStack-API-Version"))
}

func TestOfflineRefusals(t *testing.T) {
	o := newOffline(t)
	for path, status := range map[string]int{
		"flavors/9": 404, "flavors?marker=9": 400, "servers/no%20such": 404, "servers?limit=-1": 400,
		"servers?name=(": 400, "os-keypairs": 404,
	} {
		expect(t, status, call(o, http.MethodGet, "/v2.1/"+path, ""))
	}
	expect(t, 400, call(o, http.MethodPost, "/v2.1/servers", strings.Replace(aBoot, `"1"`, `"9"`, 1)))
	expect(t, 400, call(o, http.MethodPost, "/v2.1/servers", bootOf(`, "max_count": 2000000000`)))
	expect(t, 406, call(o, http.MethodGet, "/v2.1/flavors", "", "OpenStack-API-Version", "compute 2.94"))
	expect(t, 401, call(o, http.MethodGet, "/v2.1/servers", "", "X-Auth-Token", "bad"))
	assert.Contains(t, call(o, http.MethodGet, "/", "", "X-Auth-Token", "").Body.String(), berthURL+"/v2.1/")
}
