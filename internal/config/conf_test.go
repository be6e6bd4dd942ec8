package config

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNovaConfForms(t *testing.T) {
	const (
		fs      = "[filter_scheduler]\n"
		filters = "filter_scheduler.enabled_filters"
		ram     = "filter_scheduler.ram_weight_multiplier"
		arch    = "filter_scheduler.image_properties_default_architecture"
	)
	hostname, err := os.Hostname()
	require.NoError(t, err)
	defaults, ab := Default().FilterScheduler.EnabledFilters, []string{"A", "B"}
	require.Subset(t, defaults, []string{
		"ComputeFilter", "ComputeCapabilitiesFilter", "ImagePropertiesFilter", "ServerGroupAntiAffinityFilter", "ServerGroupAffinityFilter",
	})
	for _, test := range []struct {
		name, text, key string
		want            any
	}{
		{"section missing", "[DEFAULT]\ndebug = true", filters, defaults},
		{"section empty", fs, filters, defaults},
		{"names kept as written", fs + "enabled_filters = RetryFilter,blazarFilter", filters, []string{"RetryFilter", "blazarFilter"}},
		{"dotted weigher", fs + "weight_classes = nova.scheduler.weights.ram.RAMWeigher",
			"filter_scheduler.weight_classes", []string{"nova.scheduler.weights.ram.RAMWeigher"}},
		{"available adds up", fs + "available_filters = A\navailable_filters = B", "filter_scheduler.available_filters", ab},
		{"available enables nothing", fs + "available_filters = A\n[pci]\nalias = {\"a\": 1}\nalias = {}", filters, defaults},
		{"key twice", fs + "enabled_filters = $nothing\nenabled_filters = A,B", filters, ab},
		{"section twice", fs + "enabled_filters = A,B\n[api]\n" + fs + "host_subset_size = 2", filters, ab},
		{"longer key", "[DEFAULT]\nbaremetal_scheduler_default_filters = A", filters, defaults},
		{"wrong section", fs + "max_attempts = 9", "scheduler.max_attempts", 3},
		{"final comma", fs + "enabled_filters = A , B,", filters, ab},
		{"continued", fs + "enabled_filters =\n  A,\n\tB\n\nhost_subset_size = 2", filters, ab},
		{"emptied list", fs + "required_filters =", "filter_scheduler.required_filters", []string{}},
		{"colon first", "[metrics]\nweight_setting: a=1.0, b=-1", "metrics.weight_setting", []string{"a=1.0", "b=-1"}},
		{"equals first", "[server]\nlisten=[::1]:80", "server.listen", "[::1]:80"},
		{"CRLF and BOM", "\ufeff[filter_scheduler]\r\nenabled_filters = A,\r\n B\r\n", filters, ab},
		{"double quotes", fs + `enabled_filters = "A,B"`, filters, ab},
		{"one pair of quotes", "[server]\ntoken = '\"x\"'", "server.token", `"x"`},
		{"comments", fs + "#enabled_filters = X\n;enabled_filters = Y", filters, defaults},
		{"hash in a value", "[server]\ntoken = a#b ;c", "server.token", "a#b ;c"},
		{"percent", "[DEFAULT]\nlog_format = \x1b[00;36m%(color)s $x\n[server]\ntoken = %(a)s%s", "server.token", "%(a)s%s"},
		{"own section first", "[DEFAULT]\nx = 2\n" + fs + "ram_weight_multiplier = $x\nx = 3", ram, 3.0},
		{"then DEFAULT", "[DEFAULT]\nmy_ip = 192.0.2.1\n[server]\nlisten = $my_ip:80", "server.listen", "192.0.2.1:80"},
		{"other section", "[a]\nx = 5\n" + fs + "ram_weight_multiplier = ${a.x}", ram, 5.0},
		{"default of an option", fs + "ram_weight_multiplier = $io_ops_weight_multiplier", ram, -1.0},
		{"built-in host", fs + "image_properties_default_architecture = $host", arch, hostname},
		{"dollar signs", "[server]\ntoken = a$$b\\$c", "server.token", "a$b$c"},
		{"section case", "[Filter_Scheduler]\nenabled_filters = A,B", filters, ab},
		{"lower-case default", "[default]\nram_allocation_ratio = 2", "ram_allocation_ratio", 1.0},
		{"key case", fs + "RAM_weight_multiplier = 9", ram, 1.0},
		{"ratio empty", "[DEFAULT]\ncpu_allocation_ratio =", "cpu_allocation_ratio", 4.0},
		{"ratio zero", "[DEFAULT]\ncpu_allocation_ratio = 0.0\ninitial_cpu_allocation_ratio = 16", "cpu_allocation_ratio", 16.0},
		{"ratio set", "[DEFAULT]\nram_allocation_ratio = 1.5\ninitial_ram_allocation_ratio = 2", "ram_allocation_ratio", 1.5},
		{"multiplier zero", fs + "ram_weight_multiplier = 0.0", ram, 0.0},
		{"multiplier negative", fs + "ram_weight_multiplier = -1", ram, -1.0},
		{"map", "[volume_affinity]\nhost_map = rbd:Vol:Node1.example.org",
			"volume_affinity.host_map", map[string]string{"rbd:Vol": "Node1.example.org"}},
		{"quotes that are no pair", "[expression_filters]\nA = \"a\" in x && y == \"b\"",
			"expression_filters", map[string]string{"A": `"a" in x && y == "b"`}},
	} {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, test.want, schema().byKey[test.key].field(mustLoad(t, "nova.conf", test.text)).Interface())
		})
	}
}

func TestBooleansInAnySpelling(t *testing.T) {
	for want, words := range map[bool]string{true: "True true YES on 1", false: "False FALSE no Off 0"} {
		for word := range strings.FieldsSeq(words) {
			assert.Equal(t, want, mustLoad(t, "a.conf", "[volume_affinity]\nearly_exit = "+word).VolumeAffinity.EarlyExit, word)
			assert.Equal(t, want, mustLoad(t, "a.yaml", "volume_affinity: {early_exit: "+word+"}").VolumeAffinity.EarlyExit, word)
		}
	}
}

func TestRetiredNamesWarnAndYieldToTheNewOnes(t *testing.T) {
	c, warnings, err := Load(write(t,
		"a.conf", "[filter_scheduler]\nhost_subset_size = 2",
		"b.conf", "[DEFAULT]\nscheduler_default_filters = A\nscheduler_host_subset_size = 9\nscheduler_weight_classes = W\n"+
			"[default]\ncpu_allocation_ratio = 2",
	), nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"A"}, c.FilterScheduler.EnabledFilters)
	assert.Equal(t, []string{"W"}, c.FilterScheduler.WeightClasses)
	assert.Equal(t, 2, c.FilterScheduler.HostSubsetSize)
	require.Len(t, warnings, 4)
	assert.Contains(t, warnings[0], "b.conf:6: \"cpu_allocation_ratio\" has no effect in the section \"default\"; did you mean [DEFAULT]")
	assert.Contains(t, warnings[1], "b.conf:2: [DEFAULT] scheduler_default_filters is retired; Berth uses it")
	assert.Contains(t, warnings[2], "b.conf:3: [DEFAULT] scheduler_host_subset_size is retired and ignored")
}

func TestDirectoryStandsForItsConfFilesInNameOrder(t *testing.T) {
	write(t,
		"nova.conf", "[scheduler]\nmax_attempts = 4\n[filter_scheduler]\nhost_subset_size = 4\nmax_io_ops_per_host = $x",
		"nova.conf.d/9-b.conf", "[scheduler]\nmax_attempts = 9",
		"nova.conf.d/10-a.conf", "[scheduler]\nmax_attempts = 10\n[DEFAULT]\nx = 7",
		"nova.conf.d/z.conf.bak", "broken", "nova.conf.d/.z.conf", "broken", "nova.conf.d/z.conf/x.conf", "broken",
	)
	c, _, err := Load([]string{"nova.conf", "nova.conf.d"}, nil)
	require.NoError(t, err)
	assert.Equal(t, 9, c.Scheduler.MaxAttempts)
	assert.Equal(t, "nova.conf.d/9-b.conf:2", c.Origin("scheduler.max_attempts"))
	assert.Equal(t, 4, c.FilterScheduler.HostSubsetSize)
	assert.Equal(t, 7, c.FilterScheduler.MaxIOOpsPerHost)
}
