package berthtest

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Config holds settings by their dotted names, such as "claims.ttl".
type Config map[string]any

// Write stores the settings as a configuration file.
func (c Config) Write(t testing.TB, path string) {
	t.Helper()
	tree := map[string]any{}
	for key, value := range c {
		section, name, nested := strings.Cut(key, ".")
		if !nested {
			tree[key] = value
			continue
		}
		if tree[section] == nil {
			tree[section] = map[string]any{}
		}
		tree[section].(map[string]any)[name] = value
	}
	data, err := json.MarshalIndent(tree, "", "  ") // JSON is YAML.
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, data, 0o600))
}

// Server is one `berth serve`. Its fields are read at each start, so a test may change
// them between runs. The address, the data and the log carry over.
type Server struct {
	Addr    string
	DataDir string // Empty leaves --data-dir out.
	Args    []string
	Env     []string
	Config  Config

	dir    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewServer prepares a server with these further arguments, and does not start it.
// When the test ends the server is stopped, and its log is shown if the test failed.
func NewServer(t testing.TB, args ...string) *Server {
	t.Helper()
	dir := t.TempDir()
	s := &Server{Addr: FreeAddr(t), DataDir: filepath.Join(dir, "data"), Args: args, Config: Config{}, dir: dir}
	t.Cleanup(func() {
		s.Stop(t)
		if t.Failed() && s.cmd != nil {
			lines := strings.Split(s.Log(t), "\n")
			t.Logf("end of berth's log:\n%s", strings.Join(lines[max(0, len(lines)-40):], "\n"))
		}
	})
	return s
}

// URL is the server's root, without a trailing slash.
func (s *Server) URL() string { return "http://" + s.Addr }

// Client returns a client without credentials.
func (s *Server) Client() Client { return Client{Base: s.URL()} }

// Start launches the server and waits until it is ready.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	s.Launch(t)
	Eventually(t, "berth is ready", func() error {
		require.True(t, s.Running(), "berth exited at start-up")
		return s.Client().Try(http.MethodGet, "/readyz", nil, nil)
	})
}

// Launch starts the process and returns at once.
func (s *Server) Launch(t testing.TB) {
	t.Helper()
	require.False(t, s.Running(), "berth is already running")
	config := filepath.Join(s.dir, "berth.yaml")
	s.Config.Write(t, config)
	args := append([]string{"serve", "--listen", s.Addr}, s.Args...)
	args = append(args, "--config", config) // Last, so that it overrides files named in Args.
	if s.DataDir != "" {
		args = append(args, "--data-dir", s.DataDir)
	}
	log, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer log.Close()

	cmd, exited := exec.Command(Binary(t), args...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = Environ(s.Env...), log, log, DieWithParent()
	require.NoError(t, cmd.Start())
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // The outcome stays in cmd.ProcessState.
		close(exited)
	}()
}

// Running reports whether the process has been started and has not exited.
func (s *Server) Running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.cmd != nil
	}
}

// PID is the id of the process that was last launched.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Signal sends a signal to the process, unless it has exited.
func (s *Server) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	if err := s.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		require.NoError(t, err)
	}
}

// Wait returns the exit code, once there is one.
func (s *Server) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-s.exited:
	case <-time.After(Patience):
		t.Errorf("berth did not exit within %s", Patience)
		s.Kill(t)
	}
	return s.cmd.ProcessState.ExitCode()
}

// Stop shuts a running server down gracefully, and fails the test unless it exits with 0.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	if !s.Running() {
		return
	}
	s.Signal(t, syscall.SIGTERM)
	if code := s.Wait(t); code != 0 {
		t.Errorf("berth exited with %d after SIGTERM", code)
	}
}

// Kill ends the process as a crash would. Start brings it back.
func (s *Server) Kill(t testing.TB) {
	t.Helper()
	s.Signal(t, syscall.SIGKILL)
	<-s.exited
}

// Log returns all that the server has written, in all its runs.
func (s *Server) Log(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile(s.logPath())
	require.NoError(t, err)
	return string(data)
}

// AwaitLog returns once the log has a text. A line is written some time after its request is answered.
func (s *Server) AwaitLog(t testing.TB, text string) {
	t.Helper()
	Eventually(t, "the log says "+text, func() error {
		running := s.Running()
		if strings.Contains(s.Log(t), text) {
			return nil
		}
		require.True(t, running, "berth has exited")
		return errors.New("not yet")
	})
}

func (s *Server) logPath() string { return filepath.Join(s.dir, "berth.log") }
