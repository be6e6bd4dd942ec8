package server

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/config"
)

func TestTheLogSpeaksOfNovaOnlyWhereThereMayBeOne(t *testing.T) {
	t.Setenv("OS_CLOUD", "")
	t.Setenv("OS_AUTH_URL", "")
	loaded, err := Load(nil, nil, Plugins{})
	require.NoError(t, err)
	for _, test := range []struct {
		source config.Source
		speaks bool
	}{
		{config.Source{}, false}, {config.Source{Kubeconfig: "a"}, false},
		{config.Source{OSCloud: "a"}, true}, {config.Source{Inventory: "a"}, true},
	} {
		var log strings.Builder
		loaded.Config.Source = test.source
		logSettings(slog.New(slog.NewTextHandler(&log, nil)), "loaded", loaded)
		assert.Equal(t, test.speaks, strings.Contains(log.String(), "left to Nova"), kindOf(loaded.Config))
	}
}
