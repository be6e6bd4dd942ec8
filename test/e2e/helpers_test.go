// Package e2e tests the berth binary as its users run it. It needs only Go.
package e2e

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/test/berthtest"
)

const twoHosts = `
hosts:
  - {name: big, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 100}}
  - {name: little, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}}
volumes:
  - {id: 7c9e6679-7425-40de-944b-e07fc1f90ae7, host: "little@lvm#fast", size_gb: 10}
`

const (
	oneGB    = `{"flavor": {"vcpus": 1, "memory_mb": 1024}}`
	oneGBDry = `{"flavor": {"vcpus": 1, "memory_mb": 1024}, "dry_run": true}`
)

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// command is one run of a program. The zero value runs berth.
type command struct {
	program string
	stdin   string
	env     []string
}

type outcome struct{ stdout, stderr string }

// expect runs the command, and ends the test unless it exits with the status.
func (c command) expect(t *testing.T, status int, args ...string) outcome {
	t.Helper()
	if c.program == "" {
		c.program = berthtest.Binary(t)
	}
	ctx, cancel := context.WithTimeout(t.Context(), berthtest.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.program, args...)
	cmd.Env = berthtest.Environ(append(c.env, "XDG_STATE_HOME="+t.TempDir())...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.stdin), &stdout, &stderr
	err := cmd.Run()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%v: %v\n%s%s", args, err, &stdout, &stderr)
	return outcome{stdout.String(), stderr.String()}
}

func berth(t *testing.T, status int, args ...string) outcome {
	t.Helper()
	return command{}.expect(t, status, args...)
}

func twoHostServer(t *testing.T) *berthtest.Server {
	return berthtest.NewServer(t, "--inventory", writeFile(t, "cloud.yaml", twoHosts))
}

func hostFor(t *testing.T, client berthtest.Client, request string) string {
	t.Helper()
	var decision scheduler.Decision
	client.Must(t, http.MethodPost, "/v1/schedule", request, &decision)
	return decision.Placements[0].Host
}

func awaitLog(t *testing.T, server *berthtest.Server, text string) {
	t.Helper()
	server.AwaitLog(t, text)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}
