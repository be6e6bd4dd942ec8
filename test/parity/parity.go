//go:build parity

// Package parity holds what the comparisons with the installed Nova and Cinder share.
package parity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Seed returns PARITY_SEED, or 1.
func Seed(t testing.TB) uint64 {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("PARITY_SEED"), "1"), 10, 64)
	require.NoError(t, err, "PARITY_SEED")
	return seed
}

// Ask runs a script with Debian's Python, giving it JSON and reading JSON back.
func Ask(t testing.TB, question, answer any, scriptAndFlags ...string) {
	t.Helper()
	input, err := json.Marshal(question)
	require.NoError(t, err)
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "/usr/bin/python3", scriptAndFlags...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	out, err := cmd.Output()
	require.NoError(t, err, "python3-nova and python3-cinder must be installed\n%s", &complaints)
	require.NoError(t, json.Unmarshal(out, answer))
}
