package nova

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFieldThatNovaDoesNotKnowIsRefused(t *testing.T) {
	o := newOffline(t)
	const move = "is not allowed: hints go under os:scheduler_hints"
	for body, want := range map[string]string{
		strings.Replace(bootOf(""), "os:scheduler_hints", "scheduler_hints", 1): "attribute scheduler_hints: " + move,
		strings.Replace(bootOf(""), "os:scheduler_hints", "os:hints", 1):        "attribute os:hints: is not a field",

		bootOf(", " + nearby):                     "server.os:scheduler_hints: " + move,
		bootOf(`, "scheduler_hints": {}`):         "server.scheduler_hints: " + move,
		bootOf(`, "availabilityZone": "east"`):    "server.availabilityZone: is not a field",
		bootOf(`, "networks": [{"net-id": "n"}]`): "server.networks[0].net-id",

		bootOf(`, "block_device_mapping_v2": [{"source_type": "blank", "size": 9}]`): "mapping_v2[0].size",
	} {
		answer := call(o, http.MethodPost, "/v2.1/servers", body)
		expect(t, 400, answer)
		assert.Contains(t, answer.Body.String(), want)
	}
	assert.Empty(t, expect(t, 200, call(o, http.MethodGet, "/v2.1/servers", "")).Servers)
	expect(t, 202, call(o, http.MethodPost, "/v2.1/servers", bootOf(`, "key_name": "k", "metadata": {"any": "thing"}`)))
}
