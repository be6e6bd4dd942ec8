//go:build install

// Package install gets Berth in each way that the manual describes, and follows the manual's first steps.
package install

import (
	"context"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// shell is a user's terminal, outside the checkout. Its Berth has a port of its own.
type shell struct {
	dir, addr string
	env       []string
}

func newShell(t *testing.T) *shell {
	s := &shell{dir: t.TempDir(), addr: berthtest.FreeAddr(t)}
	s.env = berthtest.Environ("BERTH_SERVER_LISTEN="+s.addr, "BERTH_URL=http://"+s.addr,
		"XDG_STATE_HOME="+t.TempDir(), "CHECKOUT="+berthtest.Root(t), "MAKEFLAGS=")
	return s
}

func (s *shell) command(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, s.env, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

// run returns the standard output of a script, which must succeed.
func (s *shell) run(t *testing.T, script string) string {
	t.Helper()
	var log strings.Builder
	cmd := s.command(context.Background(), script) // Clean-ups use it too.
	cmd.Stderr = &log
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", script, out, &log)
	return strings.TrimSpace(string(out))
}

// serve starts a script that runs Berth, and waits until it is alive.
func (s *shell) serve(t *testing.T, script string) (stop func()) {
	t.Helper()
	var log strings.Builder
	ctx, cancel := context.WithCancel(t.Context())
	cmd, exited := s.command(ctx, script), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &log, &log // Wait reads these to their end, and so waits for children too.
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Its status is that of a signal.
		close(exited)
	}()
	stop = sync.OnceFunc(func() { cancel(); <-exited })
	t.Cleanup(stop)
	berthtest.Eventually(t, script+" serves", func() error {
		select {
		case <-exited:
			t.Fatalf("%s exited:\n%s", script, &log)
		default:
		}
		return s.client().Try(http.MethodGet, "/healthz", nil, nil)
	})
	return stop
}

func (s *shell) client() berthtest.Client { return berthtest.Client{Base: "http://" + s.addr} }

// tryDemo checks that a script serves the demo cloud, with the files that are built in.
func (s *shell) tryDemo(t *testing.T, script string) {
	t.Helper()
	defer s.serve(t, script)()
	answer := s.client().Call(t, http.MethodPost, "/v1/schedule", s.run(t, `cat "$CHECKOUT/etc/boot.json"`))
	assert.Contains(t, string(answer.Expect(t, http.StatusOK).Body), `"host":"node07"`)
	assert.Contains(t, s.run(t, "curl -fsSL $BERTH_URL/ui"), "<title>")
}
