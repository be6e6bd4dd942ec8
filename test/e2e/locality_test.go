package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/test/berthtest"
)

const attachedVolumes = `
hosts:
  - {name: a, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 100}, instances: [near, far]}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 100}}
pools:
  - {name: "a@lvm#p", total_capacity_gb: 100, free_capacity_gb: 100}
volumes:
  - {id: v1, host: "a@lvm#p", size_gb: 1, attached_to: [near]}
  - {id: v2, host: "b@lvm#p", size_gb: 20, attached_to: [far]}
  - {id: v3, host: "b@lvm#p", size_gb: 300}
`

func TestLocalityFollowsAttachmentsAndClaims(t *testing.T) {
	server := berthtest.NewServer(t, "--inventory", writeFile(t, "cloud.yaml", attachedVolumes))
	server.Start(t)
	client := server.Client()
	hostFor(t, client, `{"flavor": {"vcpus": 1, "memory_mb": 1}, "instance_ids": ["new"], "ignore_hosts": ["b"], "volumes": [{"id": "v3"}, {"size_gb": 4}]}`)

	var report locality.Report
	require.NoError(t, json.Unmarshal([]byte(berth(t, 0, "locality", "--url", server.URL(), "-o", "json").stdout), &report))
	assert.Equal(t, locality.Summary{Servers: 3, ServersAway: 2, LocalGB: 5, AwayGB: 320}, report.Summary)
	assert.Len(t, report.Servers, 2)
	assert.Regexp(t, `far +- +a +20 GB +b\n`, berth(t, 0, "locality", "--url", server.URL()).stdout)

	var page api.LocalityPage
	client.Must(t, http.MethodGet, "/v1/locality?all=true&limit=1&marker=far", nil, &page)
	assert.Equal(t, "near", page.NextMarker)
	client.Call(t, http.MethodGet, "/v1/locality?all=maybe", nil).Expect(t, http.StatusBadRequest)

	client.Must(t, http.MethodDelete, "/v1/claims/new", nil, nil)
	metrics := string(client.Call(t, http.MethodGet, "/metrics", nil).Body)
	assert.Contains(t, metrics, "berth_locality_servers_away 1\n")
	assert.Contains(t, metrics, `berth_locality_volume_gigabytes{state="away"} 20`+"\n")
}
