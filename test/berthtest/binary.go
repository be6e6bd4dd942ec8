// Package berthtest runs the real berth binary for end-to-end tests. It needs only Go.
package berthtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the top directory of the repository.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := moduleRoot()
	require.NoError(t, err)
	return dir
}

// Binary returns the path of berth, built once per test process, with the race detector
// if the test has it. BERTH_TEST_BINARY names a ready-made one instead.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("BERTH_TEST_BINARY"); path != "" {
		return path
	}
	path, err := build()
	require.NoError(t, err)
	return path
}

// Environ returns this process's environment without the variables that would
// configure berth or an OpenStack client, followed by extra.
func Environ(extra ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "BERTH_") || strings.HasPrefix(entry, "OS_")
	})
	return append(env, extra...)
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
})

// build leaves its result under bin/, so that no package needs a TestMain to remove it.
// The rename lets the tests of several packages build at once.
var build = sync.OnceValues(func() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "berth-test")
	if raceEnabled() {
		path += "-race"
	}
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	cmd := exec.Command("go", BuildArguments(draft, "./cmd/berth")...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building berth: %w\n%s", err, out)
	}
	return path, os.Rename(draft, path)
})

// BuildArguments have go build a program as the test was built, so that nothing is compiled again.
func BuildArguments(output, pkg string) []string {
	return []string{"build", "-buildvcs=false", fmt.Sprint("-race=", raceEnabled()), "-o", output, pkg}
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
