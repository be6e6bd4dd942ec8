//go:build parity

// Package parity holds what the comparisons with Nova and Cinder share. They use
// the release that LAB_RELEASE names, as installed by test/lab/openstack.
package parity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// Seed returns PARITY_SEED, or 1.
func Seed(t testing.TB) uint64 {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("PARITY_SEED"), "1"), 10, 64)
	require.NoError(t, err, "PARITY_SEED")
	return seed
}

// Serve starts berth on an inventory, with further flags.
func Serve(t testing.TB, inventory any, flags ...string) *berthtest.Server {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cloud.json")
	text, err := json.Marshal(inventory)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	server := berthtest.NewServer(t, append([]string{"--inventory", path}, flags...)...)
	server.Start(t)
	return server
}

// Ask runs a script with the Python of the lab's release, giving it JSON and reading JSON back.
func Ask(t testing.TB, question, answer any, scriptAndFlags ...string) {
	t.Helper()
	input, err := json.Marshal(question)
	require.NoError(t, err)
	var complaints bytes.Buffer
	lab := filepath.Join(berthtest.Root(t), "test", "lab", "openstack")
	cmd := exec.CommandContext(t.Context(), lab, append([]string{"python"}, scriptAndFlags...)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	out, err := cmd.Output()
	require.NoError(t, err, "%s", &complaints)
	require.NoError(t, json.Unmarshal(out, answer))
}
