package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func warningsOf(t *testing.T, paths ...string) string {
	t.Helper()
	_, warnings, err := Load(paths, nil)
	require.NoError(t, err)
	return strings.Join(warnings, "\n")
}

func TestAKeyThatSeemsMeantForBerthIsAWarning(t *testing.T) {
	for text, meant := range map[string]string{
		"[filter-scheduler]\nenabled_filters":           "[filter_scheduler] enabled_filters",
		"[FilterScheduler]\nenabled_filters":            "[filter_scheduler] enabled_filters",
		"[ filter_scheduler ]\nextra_filter":            "[filter_scheduler] extra_filters",
		"[filter_scheduler]\nextra_filter":              "[filter_scheduler] extra_filters",
		"[filter_scheduler]\nenabled-filters":           "[filter_scheduler] enabled_filters",
		"[filter_scheduler]\nRAM_weight_multiplier":     "[filter_scheduler] ram_weight_multiplier",
		"[filter_scheduler]\nram_weight_multipler":      "[filter_scheduler] ram_weight_multiplier",
		"[filter_scheduler]\nmax_attempts":              "[scheduler] max_attempts",
		"[filter_scheduler]\nmetrics_weight_multiplier": "[metrics] weight_multiplier",
		"[scheduler]\nenabled_filters":                  "[filter_scheduler] enabled_filters",
		"[DEFAULT]\nram_weight_multiplier":              "[filter_scheduler] ram_weight_multiplier",
		"[DEFAULT]\npower_weight_multiplier":            "[filter_scheduler] power_weight_multiplier",
		"[DEFAULT]\nscheduler_max_attempts":             "[scheduler] max_attempts",
		"[DEFAULT]\nserver.listen":                      "[server] listen",
		"[DEFAULT]\nhost_map":                           "[volume_affinity] host_map",
		"[DEFAULTS]\ncpu_allocation_ratio":              "[DEFAULT] cpu_allocation_ratio",
		"[libvirt]\ncpu_allocation_ratio":               "[DEFAULT] cpu_allocation_ratio",
		"[cinder]\ncross_az_attatch":                    "[cinder] cross_az_attach",
		"[rollouts]\nhook":                              "[rollout] hook",
		"[expression_filter]\nMine":                     "[expression_filters]",
	} {
		warnings := warningsOf(t, write(t, "a.conf", text+" = hunter2")...)
		assert.Regexp(t, `^a\.conf:2: [^\n]* has no effect[^\n]*$`, warnings, text)
		assert.Contains(t, warnings, "did you mean "+meant+"?", text)
		assert.NotContains(t, warnings, "hunter2")
	}
}

func TestOtherKeysOfNovaAreNoWarning(t *testing.T) {
	assert.Empty(t, warningsOf(t, write(t, "a.conf", "[DEFAULT]\nhost = a\ndebug = 1\nlog_dir = d\n"+
		"[cinder]\ntimeout = 1\ntoken = t\n[scheduler]\nworkers = 2\n[service_user]\ntimeout = 1")...))
}

func TestAKeyIndentedByMistakeIsAWarning(t *testing.T) {
	assert.Equal(t, "a.conf:3: enabled_filters has no effect, as an indented line continues the value above it",
		warningsOf(t, write(t, "a.conf", "[filter_scheduler]\ntrack_instance_changes = no\n enabled_filters = A")...))
}

func TestAVariableThatSeemsMeantForASettingIsAWarning(t *testing.T) {
	for _, name := range []string{"BERTH_URL", "BERTH_TOKEN", "BERTH_CACERT", "BERTH_ACTION"} {
		t.Setenv(name, "x")
	}
	for _, name := range []string{"BERTH_LISTEN", "BERTH_SEVER_LISTEN", "BERTH_ENABLED_FILTERS", "BERTH_server_listen"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "x")
			assert.Equal(t, name+": names no setting, and is ignored", warningsOf(t))
		})
	}
}

func TestFilesThatADirectoryLeavesOutAreAWarning(t *testing.T) {
	write(t, "only/berth.yaml", "log: {}", "none/README", "",
		"both/berth.yaml", "log: {}", "both/a.conf", "[log]", "both/policy.yaml", "")
	const skipped = "/berth.yaml: is not read, as a directory stands for its *.conf files; give it a --config of its own"
	assert.Equal(t, "only"+skipped, warningsOf(t, "only"))
	assert.Equal(t, "both"+skipped, warningsOf(t, "both/"))
	assert.Equal(t, "none: the directory has no *.conf file", warningsOf(t, "none"))
	assert.Empty(t, warningsOf(t, "both", "both/berth.yaml"))
}

func TestWarningsAreBounded(t *testing.T) {
	warnings := warningsOf(t, write(t, "a.conf", "[DEFAULT]\n"+strings.Repeat("host_map = a\n", 2*maxWarnings))...)
	assert.Equal(t, maxWarnings, strings.Count(warnings, "\n"))
	assert.True(t, strings.HasSuffix(warnings, "\nfurther warnings are left out"))
}
