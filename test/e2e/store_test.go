package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/test/berthtest"
)

const (
	format1Cloud  = "testdata/format1/cloud.yaml"
	format1Export = "testdata/format1/export.jsonl"
	inGroup       = `"scheduler_hints": {"group": "5d1c0c0e-8f0b-4b53-8a3e-2c9f6f1d7a42"}`
)

var format1Requests = []string{
	`{"flavor": {"vcpus": 1, "memory_mb": 1024}, "instance_ids": ["web1", "web2"], "num_instances": 2, ` + inGroup + `}`,
	`{"flavor": {"vcpus": 1, "memory_mb": 2048, "root_gb": 10}, "instance_ids": ["db"], "project_id": "demo", "labels": {"tier": "data"}, "volumes": [{"size_gb": 40}], "locality": "strict-local"}`,
}

// format1Dir returns a data directory that holds the fixture, as changed by edit.
func format1Dir(t *testing.T, edit func(file []byte) []byte) string {
	unpacked, err := gzip.NewReader(strings.NewReader(readFile(t, "testdata/format1/berth.db.gz")))
	require.NoError(t, err)
	file, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	return filepath.Dir(writeFile(t, "berth.db", string(edit(file))))
}

// requireFormat1Claims checks that the fixture's claims hold what they did, and are known as repeats.
func requireFormat1Claims(t *testing.T, server *berthtest.Server) {
	t.Helper()
	server.Start(t)
	client := server.Client()
	var db scheduler.Claim
	client.Must(t, http.MethodGet, "/v1/claims/db", nil, &db)
	assert.Equal(t, []any{"a", "demo", map[string]string{"tier": "data"}}, []any{db.Host, db.ProjectID, db.Labels})
	for _, request := range format1Requests {
		var decision scheduler.Decision
		client.Must(t, http.MethodPost, "/v1/schedule", request, &decision)
		assert.True(t, decision.Replayed, request)
	}
	for fields, status := range map[string]int{
		`"num_instances": 4`: http.StatusOK,
		`"num_instances": 5`: http.StatusConflict,
		inGroup:              http.StatusConflict,
		`"locality": "strict-local", "volumes": [{"size_gb": 10}]`: http.StatusOK,
		`"locality": "strict-local", "volumes": [{"size_gb": 11}]`: http.StatusConflict,
	} {
		request := strings.TrimSuffix(oneGBDry, "}") + ", " + fields + "}"
		assert.Equal(t, status, client.Call(t, http.MethodPost, "/v1/schedule", request).Status, fields)
	}
}

func TestAFileOfFormat1IsServedAndBackedUp(t *testing.T) {
	server := berthtest.NewServer(t, "--inventory", format1Cloud)
	server.DataDir = format1Dir(t, bytes.Clone)
	requireFormat1Claims(t, server)

	backup := filepath.Join(t.TempDir(), "backup.jsonl")
	assert.Contains(t, berth(t, 1, "serve", "--listen", "127.0.0.1:0", "--data-dir", server.DataDir).stderr,
		"in use by another berth process")
	assert.Contains(t, berth(t, 1, "store", "export", backup, "--data-dir", server.DataDir).stderr, "give --url")
	assert.Contains(t, berth(t, 0, "store", "export", backup, "--url", server.URL()).stderr, "exported 3 rows")
	assert.Contains(t, berth(t, 2, "store", "export", backup, "--url", server.URL()).stderr, "overwrites nothing")
	assert.Equal(t, readFile(t, format1Export), readFile(t, backup))
	server.Stop(t)
	assert.Equal(t, readFile(t, backup), berth(t, 0, "store", "export", "-", "--data-dir", server.DataDir).stdout)
}

func TestAnExportOfFormat1IsRestored(t *testing.T) {
	server, export := berthtest.NewServer(t, "--inventory", format1Cloud), readFile(t, format1Export)
	cut := command{stdin: export[:strings.LastIndex(export, `{"table"`)]}
	assert.Contains(t, cut.expect(t, 2, "store", "import", "-", "--data-dir", server.DataDir).stderr, "cut short")
	assert.Contains(t, berth(t, 2, "store", "export", "-", "--data-dir", server.DataDir).stderr, "there is no store")
	assert.NoDirExists(t, server.DataDir)

	berth(t, 0, "store", "import", format1Export, "--data-dir", server.DataDir)
	assert.Contains(t, berth(t, 1, "store", "import", format1Export, "--data-dir", server.DataDir).stderr, "not empty")
	requireFormat1Claims(t, server)
}

func TestAnExportNeedsTheToken(t *testing.T) {
	server := twoHostServer(t)
	server.Config["server.token"] = "secret"
	server.Start(t)
	server.Client().Call(t, http.MethodGet, "/v1/store/export", nil).Expect(t, http.StatusUnauthorized)
	command{env: []string{"BERTH_TOKEN=secret"}}.expect(t, 0, "store", "export", "-", "--url", server.URL())
}

func TestADamagedStoreStopsTheServerWithAMessage(t *testing.T) {
	for want, damage := range map[string]func([]byte) []byte{
		"damaged":        func(file []byte) []byte { clear(file[2*4096:]); return file },
		"is empty":       func([]byte) []byte { return nil },
		"cannot be read": func(file []byte) []byte { return bytes.ReplaceAll(file, []byte(`"host":`), []byte(`"host"?`)) },
	} {
		dir := format1Dir(t, damage)
		before := readFile(t, filepath.Join(dir, "berth.db"))
		said := berth(t, 1, "serve", "--listen", "127.0.0.1:0", "--inventory", format1Cloud, "--data-dir", dir).stderr
		assert.Contains(t, said, want)
		assert.NotContains(t, said, "goroutine")
		after, err := os.ReadFile(filepath.Join(dir, "berth.db"))
		require.NoError(t, err)
		assert.True(t, before == string(after), "the file must stay as it was")
	}
}
