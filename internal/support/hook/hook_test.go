package hook

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func script(t *testing.T, body string, timeout time.Duration) *Hook {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a hook; with spaces")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body), 0o700))
	hook, err := New(path, timeout)
	require.NoError(t, err)
	return hook
}

func TestAProgramGetsItsInputAndNoSecrets(t *testing.T) {
	t.Setenv("OS_PASSWORD", "hunter2")
	result, err := script(t, "cat; env >&2", time.Minute).Run(t.Context(),
		Call{Input: []byte(`{"a":1}`), Env: map[string]string{"BERTH_HOST": "$(x) y"}, WantAnswer: true})
	require.NoError(t, err)
	assert.Equal(t, `{"a":1}`, string(result.Answer))
	assert.Contains(t, result.Output, "BERTH_HOST=$(x) y\n")
	assert.NotContains(t, result.Output, "hunter2")
}

func TestAFailureKeepsTheEndOfTheOutput(t *testing.T) {
	result, err := script(t, "head -c 100000 /dev/zero; echo cause >&2; exit 3", time.Minute).Run(t.Context(), Call{})
	require.ErrorContains(t, err, "exit status 3")
	assert.Len(t, result.Output, MaxOutputBytes)
	assert.True(t, strings.HasSuffix(result.Output, "cause\n"))
}

func TestAnAnswerPastTheLimitFails(t *testing.T) {
	result, err := script(t, "head -c 1048577 /dev/zero", time.Minute).Run(t.Context(), Call{WantAnswer: true})
	require.ErrorContains(t, err, "over 1048576 bytes")
	assert.Empty(t, result.Answer)
}

func TestTimeRunsOut(t *testing.T) {
	_, err := script(t, "sleep 600", 10*time.Millisecond).Run(t.Context(), Call{})
	require.ErrorIs(t, err, ErrTimeout)
}

func TestEndingACallKillsTheProgramsChildren(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	hook := script(t, `sleep 600 >"$PIPE" & wait`, time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := hook.Run(ctx, Call{Env: map[string]string{"PIPE": pipe}})
		ended <- err
	}()
	child, err := os.Open(pipe) // Returns once the child has the other end.
	require.NoError(t, err)
	defer child.Close()
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	_ = child.SetReadDeadline(time.Now().Add(time.Minute)) // Where pipes have deadlines.
	_, err = io.ReadAll(child)
	require.NoError(t, err, "the child still lives")
}

func TestWebhook(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			http.Error(w, "who?", http.StatusUnauthorized)
		} else if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		} else if r.URL.Path == "/broken" {
			panic(http.ErrAbortHandler)
		} else {
			_, _ = io.Copy(w, r.Body)
		}
	}))
	defer server.Close()
	call := func(address string) (Result, error) {
		hook, err := New(address, time.Minute)
		require.NoError(t, err)
		return hook.Run(t.Context(), Call{Input: []byte("{}"), WantAnswer: true})
	}
	signed := strings.Replace(server.URL, "://", "://berth:hunter2@", 1)

	result, err := call(signed)
	require.NoError(t, err)
	assert.Equal(t, "{}", string(result.Answer))
	result, err = call(server.URL)
	require.ErrorContains(t, err, "401")
	assert.Equal(t, "who?\n", result.Output)
	_, err = call(signed + "/moved")
	require.ErrorContains(t, err, "307")

	_, err = call(signed + "/broken?key=hunter2")
	require.ErrorContains(t, err, "did not answer")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestBadTargets(t *testing.T) {
	const notProgram, notURL = "not a program that can be run", "a webhook must be an http or https URL"
	for target, cause := range map[string]string{
		"": notProgram, "/bin/sh -c true": notProgram, t.TempDir(): notProgram, "ftp://example.org": notURL, "http://": notURL,
	} {
		_, err := New(target, time.Second)
		assert.ErrorContains(t, err, cause, target)
	}
}

func TestOnlyAProcessThatIsSurelyGoneHasEnded(t *testing.T) {
	if pidSpace() == "" {
		t.Skip("this system cannot tell")
	}
	gone := exec.Command("true")
	require.NoError(t, gone.Run())
	assert.True(t, ProcessEnded(fmt.Sprint(pidSpace(), " ", gone.Process.Pid, " x")))
	assert.False(t, ProcessEnded(fmt.Sprint("another-machine ", gone.Process.Pid, " x")))
	assert.False(t, ProcessEnded(NameProcess()))
}

// A frozen Berth neither ends the program nor dismisses its watchdog.
func TestTheWatchdogEndsAProgramAtItsDeadline(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	guard, err := startWatchdog(ctx)
	require.NoError(t, err)
	defer guard.stop()
	program := exec.Command("sleep", "60")
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, program.Start())
	guard.watch(program.Process.Pid)
	assert.EqualError(t, program.Wait(), "signal: killed")
}
