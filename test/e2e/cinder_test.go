package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

const cinderCloud = `
hosts:
  - {name: a, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}, instances: [listed]}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 100}}
pools:
  - {name: "a@lvm#p", total_capacity_gb: 100, free_capacity_gb: 100}
  - {name: "b@lvm#p", total_capacity_gb: 100, free_capacity_gb: 100}
  - {name: "store@ceph#p", total_capacity_gb: 100, free_capacity_gb: 100}
`

func cinderServer(t *testing.T) *berthtest.Server {
	server := berthtest.NewServer(t, "--inventory", writeFile(t, "cloud.yaml", cinderCloud))
	server.Start(t)
	return server
}

// askAsCinder takes members of the question, as JSON, in place of the usual ones.
func askAsCinder(t *testing.T, server *berthtest.Server, volume, members string) berthtest.Response {
	body := map[string]any{
		"volume_id": volume, "project_id": "p", "operation": "create", "size_gb": 60, "backend": nil,
		"pools": []string{"store@ceph#p", "a@lvm#p", "b@lvm#p"},
	}
	var given map[string]any
	require.NoError(t, json.Unmarshal([]byte("{"+members+"}"), &given))
	maps.Copy(body, given)
	return server.Client().Call(t, http.MethodPost, "/v1/cinder/select", body)
}

func TestCindersVolumesAreHeldAcrossARestartAndExplained(t *testing.T) {
	t.Parallel()
	server := cinderServer(t)
	answer := func(volume, members string) string {
		return string(askAsCinder(t, server, volume, members).Expect(t, http.StatusOK).Body)
	}
	require.Equal(t, "b", hostFor(t, server.Client(), `{"flavor": {"memory_mb": 1}, "project_id": "p", "instance_ids": ["vm"]}`))
	assert.JSONEq(t, `{"pool": "store@ceph#p"}`, answer("v1", ""))
	assert.Contains(t, answer("v2", `"local_to_instance": "vm", "project_id": "stranger"`), "project has no server vm")
	assert.JSONEq(t, `{"pool": "b@lvm#p"}`, answer("v2", `"local_to_instance": "vm"`))
	assert.Regexp(t, `(?s)create a volume, which takes 60 GB, for server vm.*b@lvm#p +b +(yes|true)`,
		berth(t, 0, "explain", "vm", "--url", server.URL()).stdout)

	server.Kill(t)
	server.Start(t)
	const why = "b@lvm#p has room for 40 GB beside the 60 GB that are held"
	assert.Contains(t, answer("v3", `"local_to_instance": "vm"`), why)
	assert.Contains(t, berth(t, 0, "explain", "v3", "--url", server.URL()).stdout, why)
	assert.JSONEq(t, `{"pool": "a@lvm#p"}`, answer("v3", `"local_to_instance": "listed"`))

	server.Client().Must(t, http.MethodDelete, "/v1/claims/v2", nil, nil)
	assert.JSONEq(t, `{"pool": "b@lvm#p"}`, answer("v4", `"shadow": true`))
	assert.JSONEq(t, `{"pool": "b@lvm#p"}`, answer("v5", ""))
	metrics := string(server.Client().Call(t, http.MethodGet, "/metrics", nil).Body)
	assert.Contains(t, metrics, `berth_shadow_volume_decisions_total{outcome="different"} 1`)
	assert.Contains(t, metrics, `berth_volume_decisions_total{outcome="placed"} 2`)
}

func TestABadQuestionOfCindersNamesItsField(t *testing.T) {
	t.Parallel()
	server := cinderServer(t)
	for field, members := range map[string]string{
		"operation": `"operation": "delete"`,
		"size_gb":   `"size_gb": 0`,
		"volume_id": `"volume_id": "a/b"`,
		"pools":     `"pools": [""]`,
		"tried":     `"tried": [` + strings.Repeat(`"p", `, 100) + `"p"]`,
		"name":      `"name": "` + strings.Repeat("n", 1025) + `"`,
		"other":     `"other": 1`,
	} {
		assert.Contains(t, string(askAsCinder(t, server, "v", members).Expect(t, http.StatusBadRequest).Body), `"field":"`+field+`"`)
	}
	assert.Empty(t, claimsAt(t, server.Client()))
}
