//go:build tempest

// Package tempest holds that Tempest cannot tell Berth from Nova's API, nor from its scheduler, nor
// Cinder with the plug-in from Cinder without. It needs the lab.
package tempest

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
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

// A suite is some of Tempest's tests, and the settings that they need besides.
type suite struct{ regex, configuration string }

var compute = suite{regex: modules}

func chosenWays() []string {
	return strings.Split(cloudtest.Setting("TEMPEST_WAYS", "nova,boot-api,scheduler"), ",")
}

// repeatedAttach expects Nova's 400. Berth lets a repeat succeed, as docs/attachments.md says.
const repeatedAttach = "tempest.api.compute.volumes.test_attach_volume_negative.AttachVolumeNegativeTest." +
	"test_attach_attached_volume_to_same_server"

// resultLine is "{0} name [1.2s] ... ok", or the same for a class that was skipped whole.
var resultLine = regexp.MustCompile(`(?m)^\{\d+\} (.+?)(?: \[[\d.]+s\])? \.\.\. (ok|SKIPPED|FAILED)`)

// A way starts a Berth, and returns it with the region whose compute endpoint Tempest is to use.
var ways = map[string]func(*testing.T, *cloudtest.Env) (*cloudtest.Berth, string){
	"boot-api": func(t *testing.T, env *cloudtest.Env) (*cloudtest.Berth, string) {
		berth := env.StartBerth(t, berthtest.Config{"boot_api.no_valid_host": cloudtest.Setting("NO_VALID_HOST", "nova")})
		return berth, berth.Region(t)
	},
	"scheduler": func(t *testing.T, env *cloudtest.Env) (*cloudtest.Berth, string) {
		cloudtest.StopService(t, "nova-scheduler")
		berth := env.NewScheduler(t, nil)
		delete(berth.Config, "source.refresh_interval") // As an operator runs it.
		delete(berth.Config, "claims.ttl")
		berth.StartOnBroker(t)
		return berth, env.Admin.Region
	},
}

// The ways run one after the other, since some tests change aggregates, quotas and services for the whole cloud.
// Without the way nova there is nothing to compare with, so each other one only has to fail no test.
func TestTempestGivesTheSameResultsWithBerth(t *testing.T) {
	chosen := slices.DeleteFunc(chosenWays(), isVolumeWay)
	if len(chosen) == 0 {
		t.Skip("BERTH_TEST_TEMPEST_WAYS has only ways of Cinder's")
	}
	env := cloudtest.New(t)
	var onNova map[string]string
	for _, way := range chosen {
		t.Run(way, func(t *testing.T) {
			if way == "nova" {
				onNova = tempest(t, env, compute, env.Admin.Region, "")
				return
			}
			require.Contains(t, ways, way)
			berth, region := ways[way](t, env)
			mustFail := map[string]string{"boot-api": repeatedAttach}[way]
			results := tempest(t, env, compute, region, mustFail)
			if onNova != nil {
				wanted := maps.Clone(onNova)
				if wanted[mustFail] == "ok" {
					wanted[mustFail] = "FAILED"
				}
				assert.Equal(t, wanted, results)
			}
			placed := berth.Metric(t, `berth_decisions_total{dry_run="false",outcome="placed"}`)
			assert.Positive(t, placed, "no boot went through Berth")
			t.Logf("Berth placed %d requests", placed)
		})
	}
}

// tempest runs the tests on a region's compute endpoint, and returns the result of each. Only one may fail.
func tempest(t *testing.T, env *cloudtest.Env, tests suite, region, mayFail string) map[string]string {
	directory := t.TempDir()
	volumeService := "block-storage"
	if strings.HasSuffix(env.Admin.Cinder.Base, env.Admin.ProjectID) {
		volumeService = "volumev3"
	}
	filled := strings.NewReplacer(
		"{identity}", env.Admin.Keystone.Base, "{region}", region, "{image}", env.Image, "{directory}", directory,
		"{microversion}", fmt.Sprint("2.", env.NewestMicroversion(t)), "{volume_service}", volumeService,
	).Replace(configuration + tests.configuration)
	path := filepath.Join(directory, "tempest.conf")
	require.NoError(t, os.WriteFile(path, []byte(filled), 0o600))
	cmd := exec.CommandContext(t.Context(), "tempest", "run", "--concurrency", "4", "--config-file", path,
		"--regex", cloudtest.Setting("TEMPEST_REGEX", tests.regex))
	cmd.Dir, cmd.Env = directory, berthtest.Environ()
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited { // As it does if a test fails.
		require.NoError(t, err)
	}

	byTest, counts, failed := map[string]string{}, map[string]int{}, []string{}
	for _, match := range resultLine.FindAllStringSubmatch(string(output), -1) {
		byTest[match[1]] = match[2]
		if counts[match[2]]++; match[2] == "FAILED" && match[1] != mayFail {
			failed = append(failed, match[1])
		}
	}
	t.Logf("%d passed, %d skipped, %d failed", counts["ok"], counts["SKIPPED"], counts["FAILED"])
	require.Positive(t, counts["ok"], "%s", output)
	if len(failed) > 0 {
		t.Errorf("failed: %q\n%s", failed, output)
	}
	return byTest
}
