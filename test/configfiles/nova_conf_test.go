//go:build parity

package configfiles

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/test/parity"
)

func TestNoOptionOfNovaIsTakenForAMisspelling(t *testing.T) {
	var options [][2]string
	parity.Ask(t, nil, &options, "nova_options.py")
	require.Greater(t, len(options), 500)
	var text strings.Builder
	for _, option := range options {
		fmt.Fprintf(&text, "[%s]\n%s =\n", option[0], option[1])
	}
	path := filepath.Join(t.TempDir(), "nova.conf")
	require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o600))
	_, warnings, err := config.Load([]string{path}, nil)
	require.NoError(t, err)
	assert.Empty(t, warnings)
	t.Log(len(options), "options")
}
