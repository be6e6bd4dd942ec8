//go:build tempest

// Package tempest holds that Tempest cannot tell Berth's /v2.1 from Nova. It
// needs the lab and Debian's package tempest.
package tempest

import (
	_ "embed"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

//go:embed testdata/tempest.conf
var configuration string

const modules = `^tempest\.api\.compute\..*\.test_(create_server|server_group|attach_volume|servers_on_multinodes|live_migration|migrations)\.`

// resultLine is "{0} name [1.2s] ... ok", or the same for a class that was skipped whole.
var resultLine = regexp.MustCompile(`(?m)^\{\d+\} (.+?)(?: \[[\d.]+s\])? \.\.\. (ok|SKIPPED|FAILED)`)

func TestTempestGivesTheSameResultsThroughBerth(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, berthtest.Config{"boot_api.no_valid_host": cloudtest.Setting("NO_VALID_HOST", "nova")})
	runs := []*exec.Cmd{tempest(t, env, env.Admin.Region), tempest(t, env, berth.Region(t))}
	outputs := make([][]byte, len(runs))
	failure := berthtest.Parallel(len(runs), len(runs), func(i int) (err error) {
		outputs[i], err = runs[i].CombinedOutput()
		return err
	})

	onNova, throughBerth := results(t, "Nova", outputs[0]), results(t, "Berth", outputs[1])
	require.Contains(t, slices.Collect(maps.Values(onNova)), "ok", "%v: %s", failure, outputs[0])
	if !assert.Equal(t, onNova, throughBerth) {
		t.Logf("against Nova:\n%s\nthrough Berth:\n%s", outputs[0], outputs[1])
	}
	metrics := berth.Client().Call(t, http.MethodGet, "/metrics", nil).Body
	placed := regexp.MustCompile(`berth_decisions_total\{dry_run="false",outcome="placed"\} [1-9]\d*`).Find(metrics)
	require.NotNil(t, placed, "no boot went through Berth")
	t.Logf("%s", placed)
}

// tempest returns the command that runs the modules on a region's compute endpoint.
func tempest(t *testing.T, env *cloudtest.Env, region string) *exec.Cmd {
	directory := t.TempDir()
	filled := strings.NewReplacer(
		"{identity}", env.Admin.Keystone.Base, "{region}", region, "{image}", env.Image, "{directory}", directory,
	).Replace(configuration)
	path := filepath.Join(directory, "tempest.conf")
	require.NoError(t, os.WriteFile(path, []byte(filled), 0o600))
	cmd := exec.CommandContext(t.Context(), "tempest", "run", "--concurrency", "3", "--config-file", path, "--regex", cloudtest.Setting("TEMPEST_REGEX", modules))
	cmd.Dir, cmd.Env = directory, berthtest.Environ("PYTHON=/usr/bin/python3")
	return cmd
}

func results(t *testing.T, side string, output []byte) map[string]string {
	byTest, counts := map[string]string{}, map[string]int{}
	for _, match := range resultLine.FindAllStringSubmatch(string(output), -1) {
		byTest[match[1]] = match[2]
		counts[match[2]]++
	}
	t.Logf("%s: %d passed, %d skipped, %d failed", side, counts["ok"], counts["SKIPPED"], counts["FAILED"])
	return byTest
}
