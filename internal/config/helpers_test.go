package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// write takes pairs of a name and a text, and returns the names. It moves the
// test to a new directory, so that messages hold no other path.
func write(t *testing.T, pairs ...string) []string {
	t.Helper()
	t.Chdir(t.TempDir())
	var names []string
	for i := 0; i < len(pairs); i += 2 {
		require.NoError(t, os.MkdirAll(filepath.Dir(pairs[i]), 0o700))
		require.NoError(t, os.WriteFile(pairs[i], []byte(pairs[i+1]), 0o600))
		names = append(names, pairs[i])
	}
	return names
}

func mustLoad(t *testing.T, pairs ...string) *Config {
	t.Helper()
	c, _, err := Load(write(t, pairs...), nil)
	require.NoError(t, err)
	return c
}
