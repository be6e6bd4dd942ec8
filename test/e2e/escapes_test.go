package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/support/texts"
	"github.com/berth/berth/test/berthtest"
)

// unruly is in the syntax of a JSON string, which is YAML's too.
const unruly = `x\u001b[2J\u009b\u202e\r\nFORGED`

func assertInert(t *testing.T, text string) {
	t.Helper()
	assert.Contains(t, text, "FORGED")
	assert.NotContains(t, text, "\nFORGED")
	assert.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && texts.Controls(r) }), "%q", text)
}

func TestNoInputControlsTheTerminal(t *testing.T) {
	t.Parallel()
	server := twoHostServer(t)
	server.Config = berthtest.Config{"log.format": "json"}
	server.Start(t)
	const size = `"vcpus": 1, "memory_mb": 1`
	for name, c := range map[string]struct {
		request string
		status  int
	}{
		"zone":      {`"flavor": {` + size + `}, "availability_zone": "%s"`, 1},
		"trait":     {`"flavor": {` + size + `, "extra_specs": {"trait:%s": "required"}}`, 1},
		"image-key": {`"flavor": {` + size + `}, "image": {"properties": {"hw_numa_cpus.%s": "0"}}`, 0},
		"spec-key":  {`"flavor": {` + size + `, "extra_specs": {"hw:numa_cpus.%s": "0"}}`, 0},
		"hint":      {`"flavor": {` + size + `}, "scheduler_hints": {"%[1]s": "%[1]s"}`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			body := fmt.Sprintf(`{"instance_ids": [%q], "explain": true, `, name) + fmt.Sprintf(c.request, unruly) + "}"
			server.Client().Call(t, http.MethodPost, "/v1/schedule", body)
			for _, format := range []string{"table", "json"} {
				assertInert(t, berth(t, 0, "explain", name, "--url", server.URL(), "-o", format).stdout)
				ran := command{stdin: body}.expect(t, c.status, "schedule", "--request", "-", "-o", format)
				assertInert(t, ran.stdout+ran.stderr)
			}
		})
	}

	var raw string
	require.NoError(t, json.Unmarshal([]byte(`"`+unruly+`"`), &raw))
	assertInert(t, berth(t, 2, "check-config", raw).stderr)
	assertInert(t, berth(t, 2, "version", "--"+raw).stderr)

	// Other clients print an error's message as it is.
	var refusal, fault struct{ Message string }
	server.Client().Call(t, http.MethodPost, "/v1/schedule", `{"`+unruly+`": 1}`).DecodeKey(t, "error", &refusal)
	assertInert(t, refusal.Message)
	server.Client().Call(t, http.MethodPost, "/v2.1/servers",
		`{"server": {"name": "a", "imageRef": "b", "flavorRef": "`+unruly+`"}}`).
		DecodeKey(t, "badRequest", &fault)
	assertInert(t, fault.Message)

	server.Client().Call(t, http.MethodGet, "/%1b%c2%9b%e2%80%ae%0aFORGED", nil)
	awaitLog(t, server, "FORGED")
	assertInert(t, server.Log(t))
}

func TestErrorsAndSuggestionsKeepTheirOwnLines(t *testing.T) {
	t.Parallel()
	config := writeFile(t, "berth.yaml", "filter_scheduler: {enabled_filters: [A], extra_filters: [B], weight_classes: [C]}")
	assert.Equal(t, 3, strings.Count(berth(t, 2, "check-config", config).stderr, "\n"))
	assert.Contains(t, berth(t, 2, "explian").stderr, "Did you mean this?\n\texplain\n")
}
