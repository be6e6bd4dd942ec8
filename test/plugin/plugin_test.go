// Package plugin builds the example of docs/plugins.md as its reader would: in another module.
package plugin

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

const cloud = `
hosts:
  - {name: large, vcpus: {total: 64}, memory_mb: {total: 65536}, disk_gb: {total: 900}}
  - {name: small, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 100}}
aggregates:
  - {name: first, hosts: [small], metadata: {rack: r1}}
`

func TestExampleWorksFromAnotherModule(t *testing.T) {
	root, dir := berthtest.Root(t), t.TempDir()
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		return string(data)
	}
	example := read("etc/plugin-example/main.go")
	assert.Contains(t, read("docs/plugins.md"), example, "the page shows the example as it is")

	// Berth's own requirements stand in for `go mod tidy`, which needs the network.
	const module = "github.com/berth/berth"
	for name, text := range map[string]string{
		"main.go":    example,
		"go.mod":     strings.Replace(read("go.mod"), module, "example.org/rackberth", 1),
		"go.sum":     read("go.sum"),
		"berth.yaml": "filter_scheduler: {extra_filters: [RackFilter]}",
		"cloud.yaml": cloud,
		"boot.json":  `{"flavor": {"vcpus": 1, "memory_mb": 512}, "scheduler_hints": {"rack": "r1"}}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, berthtest.Environ("GOWORK=off")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	run("go", "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+root)
	run("go", berthtest.BuildArguments("rackberth", ".")...)

	berth := filepath.Join(dir, "rackberth")
	schedule := []string{"schedule", "--inventory", "cloud.yaml", "--request", "boot.json", "--explain", "-o", "json"}
	assert.Regexp(t, `"host": ?"large"`, run(berth, schedule...))
	enabled := run(berth, append(schedule, "--config", "berth.yaml")...)
	assert.Regexp(t, `"host": ?"small"`, enabled)
	assert.Contains(t, enabled, "is not in rack r1")
}
