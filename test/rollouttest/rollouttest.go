// Package rollouttest drives rollouts in a running berth, for tests on any cloud.
package rollouttest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
)

// Rollout is one rollout, reached through a client for /v1.
type Rollout struct {
	V1 berthtest.Client
	ID string
}

// Start posts a document, and expects it to be accepted.
func Start(t testing.TB, v1 berthtest.Client, document any) Rollout {
	t.Helper()
	var status rollout.Status
	v1.Call(t, http.MethodPost, "/rollouts", document).Expect(t, http.StatusAccepted).Decode(t, &status)
	return Rollout{V1: v1, ID: status.ID}
}

// Await returns the status once reached accepts it, and ends the test if the rollout ends first.
func (r Rollout) Await(t testing.TB, what string, reached func(rollout.Status) bool) (status rollout.Status) {
	t.Helper()
	berthtest.Eventually(t, what, func() error {
		status = rollout.Status{}
		if err := r.V1.Try(http.MethodGet, "/rollouts/"+r.ID, nil, &status); err != nil || reached(status) {
			return err
		}
		require.False(t, status.State.Ended(), "the rollout ended before %s: %+v", what, status)
		return fmt.Errorf("it is %+v", status)
	})
	return status
}

// AwaitEnd expects the rollout to end in a state. Each host is given its own time.
func (r Rollout) AwaitEnd(t testing.TB, state rollout.State) rollout.Status {
	t.Helper()
	for _, host := range r.Await(t, "it answers", func(rollout.Status) bool { return true }).Hosts {
		r.Await(t, host.Name+" has ended", func(s rollout.Status) bool { return Host(s, host.Name).Step.Ended() })
	}
	return r.Await(t, "it is "+string(state), func(s rollout.Status) bool { return s.State == state })
}

// AwaitEvent waits until a host's present event has some text.
func (r Rollout) AwaitEvent(t testing.TB, host, text string) rollout.Status {
	t.Helper()
	return r.Await(t, host+" says "+text, func(s rollout.Status) bool {
		return strings.Contains(Host(s, host).Event, text)
	})
}

// Host returns a host that the status has.
func Host(s rollout.Status, name string) rollout.HostStatus {
	return s.Hosts[slices.IndexFunc(s.Hosts, func(h rollout.HostStatus) bool { return h.Name == name })]
}

// Hook is a shell script that logs "start HOST" and "end HOST" around its work.
type Hook struct{ Path string }

// Gated is the work of a hook that lasts until [Hook.Release], or at most five minutes.
const Gated = `for _ in $(seq 6000); do [ -e "$0.$BERTH_HOST" ] && break; sleep 0.05; done`

// NewHook writes the script.
func NewHook(t testing.TB, work string) Hook {
	t.Helper()
	h := Hook{Path: filepath.Join(t.TempDir(), "hook")}
	script := "#!/bin/sh\nset -e\necho \"start $BERTH_HOST\" >>\"$0.log\"\n" + work +
		"\necho \"end $BERTH_HOST\" >>\"$0.log\"\n"
	require.NoError(t, os.WriteFile(h.Path, []byte(script), 0o700)) //nolint:gosec // It is a program.
	require.NoError(t, os.WriteFile(h.Path+".log", nil, 0o600))
	return h
}

// Release lets gated hooks end.
func (h Hook) Release(t testing.TB, hosts ...string) {
	t.Helper()
	for _, host := range hosts {
		require.NoError(t, os.WriteFile(h.Path+"."+host, nil, 0o600))
	}
}

// Log returns the log's lines, once it has at least so many.
func (h Hook) Log(t testing.TB, least int) (lines []string) {
	t.Helper()
	berthtest.Eventually(t, "the hook's log has grown", func() error {
		data, err := os.ReadFile(h.Path + ".log")
		if lines = strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' }); len(lines) < least {
			return fmt.Errorf("it has %q", lines)
		}
		return err
	})
	return lines
}
