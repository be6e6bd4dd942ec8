//go:build tempest

// Package tempest holds that Tempest cannot tell Berth's /v2.1 from Nova. It needs the lab.
package tempest

import (
	_ "embed"
	"errors"
	"fmt"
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

// modules are those of the compute API that boot servers in some way of their own, move them, or attach volumes.
const modules = `^tempest\.api\.compute\..*\.test_(create_server|servers|multiple_create|server_personality|server_group|` +
	`servers_on_multinodes|live_migration|migrations|attach_volume|attach_volume_negative)\.`

// repeatedAttach expects Nova's 400. Berth lets a repeat succeed, as docs/attachments.md says.
const repeatedAttach = "tempest.api.compute.volumes.test_attach_volume_negative.AttachVolumeNegativeTest." +
	"test_attach_attached_volume_to_same_server"

// resultLine is "{0} name [1.2s] ... ok", or the same for a class that was skipped whole.
var resultLine = regexp.MustCompile(`(?m)^\{\d+\} (.+?)(?: \[[\d.]+s\])? \.\.\. (ok|SKIPPED|FAILED)`)

func TestTempestGivesTheSameResultsThroughBerth(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, berthtest.Config{"boot_api.no_valid_host": cloudtest.Setting("NO_VALID_HOST", "nova")})
	// One after the other, since some tests change aggregates, quotas and services for the whole cloud.
	onNova, novaOutput := tempest(t, env, "Nova", env.Admin.Region)
	throughBerth, berthOutput := tempest(t, env, "Berth", berth.Region(t))

	require.Contains(t, slices.Collect(maps.Values(onNova)), "ok", novaOutput)
	assert.NotContains(t, slices.Collect(maps.Values(onNova)), "FAILED", novaOutput)
	wanted := maps.Clone(onNova)
	if wanted[repeatedAttach] == "ok" {
		wanted[repeatedAttach] = "FAILED"
	}
	assert.Equal(t, wanted, throughBerth, berthOutput)
	metrics := berth.Client().Call(t, http.MethodGet, "/metrics", nil).Body
	placed := regexp.MustCompile(`berth_decisions_total\{dry_run="false",outcome="placed"\} [1-9]\d*`).Find(metrics)
	require.NotNil(t, placed, "no boot went through Berth")
	t.Logf("%s", placed)
}

// tempest runs the tests on a region's compute endpoint, and returns the result of each, and the output.
func tempest(t *testing.T, env *cloudtest.Env, side, region string) (map[string]string, string) {
	directory := t.TempDir()
	volumeService := "block-storage"
	if strings.HasSuffix(env.Admin.Cinder.Base, env.Admin.ProjectID) {
		volumeService = "volumev3"
	}
	filled := strings.NewReplacer(
		"{identity}", env.Admin.Keystone.Base, "{region}", region, "{image}", env.Image, "{directory}", directory,
		"{microversion}", fmt.Sprint("2.", env.NewestMicroversion(t)), "{volume_service}", volumeService,
	).Replace(configuration)
	path := filepath.Join(directory, "tempest.conf")
	require.NoError(t, os.WriteFile(path, []byte(filled), 0o600))
	cmd := exec.CommandContext(t.Context(), "tempest", "run", "--concurrency", "4", "--config-file", path,
		"--regex", cloudtest.Setting("TEMPEST_REGEX", modules))
	cmd.Dir, cmd.Env = directory, berthtest.Environ()
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited { // As it does if a test fails.
		require.NoError(t, err)
	}

	byTest, counts := map[string]string{}, map[string]int{}
	for _, match := range resultLine.FindAllStringSubmatch(string(output), -1) {
		byTest[match[1]] = match[2]
		counts[match[2]]++
	}
	t.Logf("%s: %d passed, %d skipped, %d failed", side, counts["ok"], counts["SKIPPED"], counts["FAILED"])
	return byTest, string(output)
}
