package openstack_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A test that is renamed would otherwise drop out of CI unnoticed.
func TestCoreNamesOnlyTestsThatExist(t *testing.T) {
	var source strings.Builder
	for _, pattern := range []string{"*_test.go", "*/*_test.go"} {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			source.Write(text)
		}
	}
	core, err := os.ReadFile("core.txt")
	require.NoError(t, err)
	require.NotEmpty(t, core)
	for name := range strings.FieldsSeq(string(core)) {
		assert.True(t, strings.Contains(source.String(), "\nfunc "+name+"("), name)
	}
}
