package berthtest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// AssertSnapshotReplays runs `berth snapshot` with these variables and this flag for the
// source. Each request must be placed on that file, and with the very answer
// that live, a client for /v1 of a Berth on the same source, gives. flags go
// to `berth schedule`. It returns the file.
func AssertSnapshotReplays(
	t testing.TB, env []string, source string, live Client, requests map[string]map[string]any, flags ...string,
) string {
	t.Helper()
	berth := func(stdin []byte, args ...string) string {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), Binary(t), args...)
		cmd.Env, cmd.Stdin, cmd.Stderr = Environ(env...), bytes.NewReader(stdin), &stderr
		out, err := cmd.Output()
		require.NoError(t, err, stderr.String())
		return string(out)
	}
	file := filepath.Join(t.TempDir(), "cloud.json")
	berth(nil, "snapshot", file, source)
	for name, request := range requests {
		request["instance_ids"], request["dry_run"], request["explain"] = []string{"replayed"}, true, true
		body, err := json.Marshal(request)
		require.NoError(t, err)
		offline := berth(body, append([]string{"schedule", "--inventory", file, "--request", "-", "-o", "json"}, flags...)...)
		assert.JSONEq(t, string(live.Call(t, http.MethodPost, "/schedule", request).Body), offline, name)
	}
	return file
}
