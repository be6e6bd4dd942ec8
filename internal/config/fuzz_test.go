package config

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// fuzzFile checks that a file is either refused by name, or gives settings that can be shown and used.
func fuzzFile(f *testing.F, name string) {
	f.Fuzz(func(t *testing.T, text string) {
		c, _, err := Load(write(t, name, text), nil)
		if err != nil {
			require.True(t, strings.HasPrefix(err.Error(), name+":"), err)
			return
		}
		_, err = json.Marshal(c.Effective())
		require.NoError(t, err)
		require.NotEmpty(t, c.String())
		require.Positive(t, c.CPUAllocationRatio)
		require.Positive(t, c.FilterScheduler.HostSubsetSize)
	})
}

func FuzzNovaConf(f *testing.F) {
	f.Add("[DEFAULT]\nx = 2\nscheduler_default_filters = A,\n B\n" +
		"[filter_scheduler]\nhost_subset_size: '$x'\nmy_weight_multiplier = ${DEFAULT.x}")
	f.Add("\ufeff[volume_affinity]\r\nhost_map = a:b\r\ncache_ttl = 5m\r\n[expression_filters]\r\nA = \"a\"")
	fuzzFile(f, "nova.conf")
}

func FuzzYAML(f *testing.F) {
	sample, err := os.ReadFile(samplePath)
	require.NoError(f, err)
	f.Add(string(sample))
	f.Add("plugin_options: &a {x: y}\nvolume_affinity: {host_map: *a}\n---\n")
	fuzzFile(f, "berth.yaml")
}
