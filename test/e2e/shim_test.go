package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/test/berthtest"
)

const shimCloud = `
hosts:
  - {name: a, vcpus: {total: 8}, memory_mb: {total: 65536}, disk_gb: {total: 100}}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 65536}, disk_gb: {total: 100}}
  - {name: c, vcpus: {total: 8}, memory_mb: {total: 32768}, disk_gb: {total: 100}}
  - {name: full, vcpus: {total: 8}, memory_mb: {total: 512}, disk_gb: {total: 100}}
server_groups:
  - {id: hard, policy: anti-affinity}
  - {id: soft, policy: soft-anti-affinity}
volumes:
  - {id: on-c, host: "c@lvm#fast", size_gb: 10}
  - {id: on-full, host: "full@lvm#fast", size_gb: 10}
`

type shimAnswer struct {
	Passed, Preferred []string
	Refusal, Shadow   string
	Warnings          []string
}

func shimServer(t *testing.T) berthtest.Client {
	server := berthtest.NewServer(t, "--inventory", writeFile(t, "cloud.yaml", shimCloud))
	server.Start(t)
	return server.Client()
}

// askAsShim takes further members of the request and of the question, as JSON.
func askAsShim(t *testing.T, client berthtest.Client, request, question string) (answer shimAnswer) {
	t.Helper()
	object := func(members string) (decoded map[string]any) {
		require.NoError(t, json.Unmarshal([]byte("{"+members+"}"), &decoded))
		return decoded
	}
	asked := object(`"flavor": {"vcpus": 1, "memory_mb": 1024}, "instance_ids": ["vm"], "hosts": ["a", "b", "c", "full", "unknown"]`)
	maps.Copy(asked, object(request))
	body := object(question)
	body["request"] = asked
	client.Must(t, http.MethodPost, "/v1/nova/select", body, &answer)
	return answer
}

func claimsAt(t *testing.T, client berthtest.Client) (claims []scheduler.Claim) {
	client.Call(t, http.MethodGet, "/v1/claims", nil).DecodeKey(t, "claims", &claims)
	return claims
}

func TestShimAnswers(t *testing.T) {
	t.Parallel()
	client := shimServer(t)
	const beside, strict = `"scheduler_hints": {"same_host_volume_id": "on-c"}`, `"scheduler_hints": {"data_locality": "strict-local"}`
	for name, c := range map[string]struct{ request, question, passed, preferred, refusal string }{
		"plain":              {"", "", "[a b c]", "[a b c]", "^$"},
		"hinted boot":        {beside, "", "[c]", "[c]", "^$"},
		"hinted move":        {beside + `, "move": true`, "", "[c a b]", "[c]", "^$"},
		"Nova draws lots":    {beside + `, "move": true`, `"random": true`, "[c]", "[c]", "^$"},
		"evacuation":         {beside + `, "move": true, "hosts": ["a", "b"]`, "", "[a b]", "[a b]", "^$"},
		"hard group":         {`"scheduler_hints": {"group": "hard"}`, "", "[a]", "[a b c]", "^$"},
		"soft group":         {`"scheduler_hints": {"group": "soft"}`, "", "[a b c]", "[a b c]", "^$"},
		"group in a batch":   {`"scheduler_hints": {"group": "hard"}`, `"batch": true`, "[a b c]", "[a b c]", "^$"},
		"only unknown hosts": {`"hosts": ["ironic"]`, "", "[ironic]", "[]", "^$"},
		"those, and a hint":  {beside + `, "hosts": ["ironic"]`, "", "[]", "[]", "no valid host"},
		"no host is named":   {`"scheduler_hints": {"same_host_volume_id": "on-full"}`, "", "[]", "[]", "the nearest host lacks"},
		"no such volume":     {`"scheduler_hints": {"same_host_volume_id": "gone"}`, "", "[]", "[]", "does not exist"},
		"strict new volume":  {strict, `"new_volumes": true`, "[]", "[]", "create the volume first"},
	} {
		answer := askAsShim(t, client, c.request, c.question)
		assert.Equal(t, []string{c.passed, c.preferred}, []string{fmt.Sprint(answer.Passed), fmt.Sprint(answer.Preferred)}, name)
		assert.Regexp(t, c.refusal, answer.Refusal, name)
		client.Call(t, http.MethodDelete, "/v1/claims/vm", nil)
	}
	for _, body := range []string{`{}`, `{"request": {"instance_ids": ["vm"]}}`, `{"request": {"instance_ids": ["vm"], "hosts": ["a"]}}`} {
		client.Call(t, http.MethodPost, "/v1/nova/select", body).Expect(t, http.StatusBadRequest)
	}
}

func TestShimTakesOverTheBootAPIsClaim(t *testing.T) {
	t.Parallel()
	client := shimServer(t)
	hostFor(t, client, `{"flavor": {"vcpus": 1, "memory_mb": 1024}, "hosts": ["c"]}`)
	answer := askAsShim(t, client, `"scheduler_hints": {"berth_claim": "`+claimsAt(t, client)[0].InstanceID+`"}`, `"batch": true`)
	assert.Equal(t, []string{"c"}, answer.Preferred)
	assert.Subset(t, answer.Passed, []string{"a", "b"}, "the batch's other servers have claims elsewhere")
	claims := claimsAt(t, client)
	require.Len(t, claims, 1)
	assert.Equal(t, "vm", claims[0].InstanceID)
}

func TestShadowCountsAndClaimsNothing(t *testing.T) {
	t.Parallel()
	client := shimServer(t)
	for choice, want := range map[string]string{"a": "same", "b": "tie", "c": "different"} {
		assert.Equal(t, want, askAsShim(t, client, "", `"nova_choice": "`+choice+`"`).Shadow)
	}
	assert.Equal(t, "refused", askAsShim(t, client, `"hosts": ["full"]`, `"nova_choice": "full"`).Shadow)
	assert.Empty(t, askAsShim(t, client, `"scheduler_hints": {"berth_claim": "x"}`, `"nova_choice": "a"`).Shadow)
	assert.Empty(t, claimsAt(t, client))
	metrics := string(client.Call(t, http.MethodGet, "/metrics", nil).Body)
	for _, outcome := range []string{"same", "tie", "different", "refused"} {
		assert.Contains(t, metrics, `berth_shadow_decisions_total{outcome="`+outcome+`"} 1`+"\n")
	}
}
