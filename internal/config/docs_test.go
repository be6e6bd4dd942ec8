package config

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const samplePath = "../../etc/berth.yaml"

func TestManualListsEverySettingWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	_, tables, found := strings.Cut(string(page), "\n## Keys\n")
	require.True(t, found)

	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([\\w.]+)` \\|([^|]*)\\|").FindAllStringSubmatch(tables, -1) {
		assert.NotContains(t, documented, row[1], "a key has two rows")
		documented[row[1]] = strings.NewReplacer("`", "", " ", "").Replace(row[2])
	}
	for _, o := range schema().options {
		value, found := documented[o.key()]
		if assert.True(t, found, "docs/configuration.md needs the row | `%s` | `%s` | %s |",
			o.key(), o.tag.Get("default"), o.tag.Get("help")) {
			assert.Equal(t, strings.ReplaceAll(o.tag.Get("default"), " ", ""), value, "the default of %s", o.key())
		}
		delete(documented, o.key())
	}
	assert.Empty(t, documented, "rows for keys that do not exist")
}

func TestSampleStatesTheDefaultsAndStricterAccess(t *testing.T) {
	c, warnings, err := Load([]string{samplePath}, nil)
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.True(t, c.IsSet("server.listen"))
	want := Default()
	want.Access.Read, want.Access.Admin = []string{"admin", "service", "reader@system"}, []string{"admin"}
	assert.Equal(t, want.Effective(), c.Effective())
}

func TestSampleLeavesAnEarlierNovaConfInEffect(t *testing.T) {
	c, _, err := Load([]string{samplePath}, nil)
	require.NoError(t, err)
	for _, o := range schema().options {
		if strings.HasPrefix(o.key(), "filter_scheduler.") || strings.HasSuffix(o.key(), "_allocation_ratio") {
			assert.False(t, c.IsSet(o.key()), o.key())
		}
	}
}

func TestExamplesInTheSampleLoad(t *testing.T) {
	sample, err := os.ReadFile(samplePath)
	require.NoError(t, err)
	text := regexp.MustCompile(`(?m)^  # (os_cloud|kubeconfig):.*`).ReplaceAllString(string(sample), "")
	text = regexp.MustCompile(`(?m)^( *)# (\w+:\s|  - )`).ReplaceAllString(text, "$1$2")

	c := mustLoad(t, "berth.yaml", text)
	assert.True(t, c.IsSet("filter_scheduler.enabled_filters"))
	assert.Equal(t, Default().FilterScheduler, c.FilterScheduler)
	assert.Equal(t, "/var/lib/berth", c.Store.DataDir)
	assert.Equal(t, map[string]string{"cinder-volume-worker": "node1.example.org"}, c.VolumeAffinity.HostMap)
}
