//go:build promtool

package monitoring

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestPromtoolOnTheAlerts(t *testing.T) {
	promtool(t, "check", "rules", "--lint-fatal", "../../etc/monitoring/alerts.yaml")
	promtool(t, "test", "rules", "../../etc/monitoring/alerts_test.yaml")
}

func TestPromtoolOnTheDashboardsQueries(t *testing.T) {
	var rules []map[string]string
	for _, query := range valuesOf(t, "dashboard.json", "expr") {
		rules = append(rules, map[string]string{"record": "panel", "expr": strings.ReplaceAll(query, "$__rate_interval", "5m")})
	}
	data, err := yaml.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	promtool(t, "check", "rules", "--lint=none", path)
}
