package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func parsedFlags(t *testing.T, args ...string) *pflag.FlagSet {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags, "listen", "inventory", "os-cloud", "etcd")
	require.NoError(t, flags.Parse(args))
	return flags
}

func TestPrecedence(t *testing.T) {
	files := write(t, "a.yaml", "server: {listen: ':1'}", "b.conf", "[server]\nlisten = :2")
	expect := func(listen, origin string, files []string, args ...string) {
		t.Helper()
		c, _, err := Load(files, parsedFlags(t, args...))
		require.NoError(t, err)
		assert.Equal(t, []string{listen, origin}, []string{c.Server.Listen, c.Origin("server.listen")})
	}
	t.Setenv("BERTH_SERVER_LISTEN", "")
	expect("127.0.0.1:8780", "default", nil)
	expect(":2", "b.conf:2", files)
	expect(":1", "a.yaml:1", []string{"b.conf", "a.yaml"})
	t.Setenv("BERTH_SERVER_LISTEN", ":3")
	expect(":3", "BERTH_SERVER_LISTEN", files)
	expect(":4", "--listen", files, "--listen", ":4")
	assert.Equal(t, "127.0.0.1:8780", Default().Server.Listen)
}

func TestStrongerLayerChoosesSourceAndStore(t *testing.T) {
	files := write(t, "a.yaml", "source: {os_cloud: prod}\nstore: {data_dir: d}")
	c, _, err := Load(files, parsedFlags(t, "--inventory=i.yaml", "--etcd=a:1,b:2"))
	require.NoError(t, err)
	assert.Equal(t, "i.yaml", c.Source.Inventory)
	assert.Empty(t, c.Source.OSCloud)
	assert.Equal(t, []string{"a:1", "b:2"}, c.Store.EtcdEndpoints)
	assert.False(t, c.IsSet("store.data_dir"))

	_, _, err = Load(nil, parsedFlags(t, "--inventory=i.yaml", "--os-cloud=prod"))
	assert.EqualError(t, err, "--os-cloud: source.os_cloud: cannot be used with source.inventory (--inventory); choose one")
}

func TestVariables(t *testing.T) {
	t.Setenv("BERTH_VOLUME_AFFINITY_CACHE_TTL", "1.5")
	t.Setenv("BERTH_FILTER_SCHEDULER_POWER_WEIGHT_MULTIPLIER", "-2")
	t.Setenv("BERTH_SERVER_TOKN", "x")
	t.Setenv("BERTH_HOST", "x")
	c, warnings, err := Load(nil, nil)
	require.NoError(t, err)
	assert.Equal(t, 1500*time.Millisecond, c.VolumeAffinity.CacheTTL)
	assert.Equal(t, -2.0, c.FilterScheduler.WeightMultipliers["power_weight_multiplier"])
	assert.Equal(t, []string{"BERTH_SERVER_TOKN: names no setting, and is ignored"}, warnings)
}

func TestAVariableNamedLikeASectionHidesNothing(t *testing.T) {
	t.Setenv("BERTH_LOG", "x")
	assert.Equal(t, Log{Level: "warn", Format: "text"}, mustLoad(t, "a.yaml", "log: {level: warn}").Log)
}

func TestValuesThatViperAloneWouldMisread(t *testing.T) {
	c := mustLoad(t,
		"a.yaml", "{scheduler: {max_attempts: 010}, claims: {ttl: 30}, log: {level: ' WARN '}, server: {listen: ':1'}}",
		"b.yaml", "{server: {listen: }, filter_scheduler: {power_weight_multiplier: }}")
	assert.Equal(t, 10, c.Scheduler.MaxAttempts)
	assert.Equal(t, 30*time.Second, c.Claims.TTL)
	assert.Equal(t, "warn", c.Log.Level)
	assert.Equal(t, Default().Server.Listen, c.Server.Listen, "an empty value means the default")
	assert.Empty(t, c.FilterScheduler.PluginMultipliers)
}

func TestEveryBadValueIsReportedWithItsOwnOrigin(t *testing.T) {
	t.Setenv("BERTH_CLAIMS_TTL", "soon")
	files := write(t, "a.yaml", "cpu_allocation_ratio: x\nscheduler: {max_attempts: 0}\nclaims: {ttl: 1}")
	_, _, err := Load(files, parsedFlags(t, "--listen=80"))
	assert.EqualError(t, err, `a.yaml:1: cpu_allocation_ratio: must be a number, not "x"
a.yaml:2: scheduler.max_attempts: must be at least 1, not "0"
--listen: server.listen: must be host:port, not "80"
BERTH_CLAIMS_TTL: claims.ttl: must be a number of seconds or a duration such as 30s or 5m, not "soon"`)
}

func TestChangedKeys(t *testing.T) {
	next := mustLoad(t, "a.yaml", "{log: {level: info, format: json}, plugin_options: {a: b}}")
	assert.Equal(t, []string{"log.format", "plugin_options"}, Default().ChangedKeys(next))
}

func TestOnlyFreeSectionsMergeAndKeysStayAsWritten(t *testing.T) {
	c := mustLoad(t,
		"a.yaml", "volume_affinity: {host_map: {old: x}}\nexpression_filters: {A: a, B: b}",
		"b.yaml", "volume_affinity: {host_map: {Ctl.Example.org: no, 010: 1.0}}\nexpression_filters: {B: c}")
	assert.Equal(t, map[string]string{"Ctl.Example.org": "no", "010": "1.0"}, c.VolumeAffinity.HostMap)
	assert.Equal(t, map[string]string{"A": "a", "B": "c"}, c.ExpressionFilters)
}

func TestYAMLMerges(t *testing.T) {
	c := mustLoad(t, "a.yaml", "attach: &hooks {hook: /bin/a, hook_timeout: 9}\nrollout: {<<: *hooks, hook: /bin/b}")
	assert.Equal(t, []any{"/bin/b", 9 * time.Second}, []any{c.Rollout.Hook, c.Rollout.HookTimeout})

	_, _, err := Load(write(t, "a.yaml", "rollout: {<<: {hook: /bin/a,\n hook: /bin/b}}"), nil)
	assert.ErrorContains(t, err, "a.yaml:2: rollout.hook: already set on line 1")
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const conf, yaml = "[scheduler]\nmax_attempts = 7\n", "---\nscheduler:\n  max_attempts: 7\n"
	for name, text := range map[string]string{"a.conf": conf, "A.INI": conf, "nova.conf.sample": conf, "a.yml": yaml, "berth": yaml} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		for _, saved := range []string{
			wide, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"),
			strings.ReplaceAll(text, "\n", "  \n\n"),
		} {
			assert.Equal(t, 7, mustLoad(t, name, saved).Scheduler.MaxAttempts, "%s %q", name, saved)
		}
	}
}

func TestErrorsGiveFilePlaceAndCause(t *testing.T) {
	const fs = "[filter_scheduler]\n"
	for _, test := range [][2]string{
		{"[DEFAULT]\na = 1\n\n  b = 2", "a.conf:4: an indented line must continue"},
		{"debug = true", "a.conf:1: a key must come after a section header"},
		{"[DEFAULT]\ndebug", "a.conf:2: expected 'key = value'"},
		{"[DEFAULT", "a.conf:1: a section header must end with ']'"},
		{"[\x00a\x00]\x00", "a.conf:1: not UTF-8 text"},
		{fs + "ram_weight_multiplier = 1.0 # spread",
			`a.conf:2: filter_scheduler.ram_weight_multiplier: must be a number, not "1.0 # spread"`},
		{fs + "ram_weight_multiplier = 1,5", `a.conf:2: filter_scheduler.ram_weight_multiplier: must be a number, not "1,5"`},
		{fs + "ram_weight_multiplier = NaN", "a.conf:2: filter_scheduler.ram_weight_multiplier: must be a number"},
		{fs + "ram_weight_multiplier = 1e308", `a.conf:2: filter_scheduler.ram_weight_multiplier: must be within ±1e+100, not "1e308"`},
		{fs + "my_weight_multiplier = -1e101", "a.conf:2: filter_scheduler.my_weight_multiplier: must be within"},
		{"[metrics]\nweight_setting = a=1e308", "a.conf:2: metrics.weight_setting: item 1 must be name=number"},
		{"[DEFAULT]\ncpu_allocation_ratio = 1e308", "a.conf:2: cpu_allocation_ratio: must be within"},
		{fs + "host_subset_size = 0", "a.conf:2: filter_scheduler.host_subset_size: must be at least 1"},
		{fs + "host_subset_size = 9999999999", "a.conf:2: filter_scheduler.host_subset_size: must be a whole number up to"},
		{fs + "host_subset_size = 1\n 2", "a.conf:2: filter_scheduler.host_subset_size: must be on one line"},
		{fs + "host_subset_size = $n", "a.conf:2: filter_scheduler.host_subset_size: $n is not set"},
		{fs + "host_subset_size = $host_subset_size", "a.conf:2: filter_scheduler.host_subset_size: its $ references form a loop"},
		{fs + "enabled_filters = A\n B", "a.conf:2: filter_scheduler.enabled_filters: item 1 runs over two lines"},
		{fs + "enabled_filters = A;B", "a.conf:2: filter_scheduler.enabled_filters: item 1 must be a name"},
		{fs + `enabled_filters = "A","B"`, "a.conf:2: filter_scheduler.enabled_filters: item 1 must be a name"},
		{"[metrics]\nrequired = maybe", `a.conf:2: metrics.required: must be true or false, not "maybe"`},
		{"[server]\nlisen = :80", `a.conf:2: unknown key "server.lisen"; known here: listen,`},
		{"\nsever: {}", `a.yaml:2: unknown key "sever"`},
		{"filter_scheduler: {RAM_weight_multiplier: 2}", `a.yaml:1: unknown key "filter_scheduler.RAM_weight_multiplier"`},
		{"log:\n  level: info\n  level: warn", "a.yaml:3: log.level: already set on line 2"},
		{"log: {level: loud}", "a.yaml:1: log.level: must be one of debug, info, warn, error"},
		{"log: {level: [info]}", "a.yaml:1: log.level: must be a single value"},
		{"log: info", "a.yaml:1: log: must be a map"},
		{"log: {}\n---\nlog: {}", "a.yaml:2: a second YAML document"},
		{"log:\n\tlevel: info", "a.yaml:2: not valid YAML: found character that cannot start any token (line 2 is indented with a tab"},
		{"log:\u00a0x\nlog:\n  level: info",
			"a.yaml:2: not valid YAML: mapping values are not allowed in this context (line 1 has a no-break space"},
		{"```yaml\nlog: {}\n```", "a.yaml:1: not valid YAML: found character that cannot start any token (line 1 is a Markdown fence"},
		{"log:\n# caf\xe9\n", "a.yaml: not valid YAML: incomplete UTF-8 octet sequence (line 2 is not UTF-8 text"},
		{"server:\n  token: !x7", "a.yaml:2: server.token: a value that starts with ! or & must be in quotes"},
		{"server:\n  token: &x7", "a.yaml:2: server.token: a value that starts with ! or & must be in quotes"},
		{"server: {listen: 8780}", "a.yaml:1: server.listen: must be host:port"},
		{"server: {tls_cert_file: c}", "a.yaml:1: server.tls_cert_file: needs server.tls_key_file as well"},
		{"source: {refresh_interval: 5m}", "a.yaml:1: source.refresh_interval: max_age (2m0s) must be longer"},
		{"access: {read: [admin, reader@]}", "a.yaml:1: access.read: item 2 must be ROLE, ROLE@system or ROLE@PROJECT_ID"},
		{"access: {read: ['@system']}", "a.yaml:1: access.read: item 1 must be ROLE"},
		{"access: {read: [reader@System]}", "a.yaml:1: access.read: item 1 must be ROLE"},
		{"access: {admin: [admin@ops-project]}", "a.yaml:1: access.admin: item 1 must be ROLE"},
		{"access: {admin: ['role:admin']}", "a.yaml:1: access.admin: item 1 must be ROLE"},
		{"[access]\nschedule = admin or service", "a.conf:2: access.schedule: item 1 must be ROLE"},
		{"access: {readers: [admin]}", `a.yaml:1: unknown key "access.readers"`},
		{"claims: {ttl: -1}", "a.yaml:1: claims.ttl: must be a number of seconds"},
	} {
		name, _, _ := strings.Cut(test[1], ":")
		_, _, err := Load(write(t, name, test[0]), nil)
		assert.ErrorContains(t, err, test[1])
	}
	_, _, err := Load([]string{"absent.yaml"}, nil)
	assert.ErrorContains(t, err, "absent.yaml: no such file")
}

func TestAccessAdmitsAdminAndServiceUnlessSet(t *testing.T) {
	both, id := []string{"admin", "service"}, strings.Repeat("0f", 16)
	assert.Equal(t, Access{both, both, both}, mustLoad(t, "a.yaml", "log: {level: warn}").Access)
	assert.Equal(t, Access{both, []string{"key-manager:observer", "reader@system"}, []string{"admin@" + id}},
		mustLoad(t, "a.conf", "[access]\nread = key-manager:observer, reader@system\nadmin = admin@"+id).Access)
}

func TestEmptyFileIsAWarning(t *testing.T) {
	_, warnings, err := Load(write(t, "a.yaml", "\n"), nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"a.yaml: the file is empty"}, warnings)
}

func TestLimits(t *testing.T) {
	full := "#" + strings.Repeat("x", maxFileBytes-1)
	mustLoad(t, "a.conf", full)
	_, _, err := Load(write(t, "a.conf", full+"x"), nil)
	assert.EqualError(t, err, "a.conf: larger than the limit of 4 MiB")

	var files []string
	for i := range maxFiles + 1 {
		files = append(files, fmt.Sprint(i, ".conf"), "")
	}
	_, _, err = Load(write(t, files...), nil)
	assert.EqualError(t, err, "257 configuration files; the limit is 256")

	multipliers := "[filter_scheduler]"
	for i := range maxPluginMultipliers + 1 {
		multipliers += fmt.Sprintf("\nw%d_weight_multiplier = 1", i)
	}
	_, _, err = Load(write(t, "a.conf", multipliers), nil)
	assert.EqualError(t, err,
		"a.conf:1002: filter_scheduler.w1000_weight_multiplier: the limit is 1000 multipliers of plugin weighers")

	repeated := "[filter_scheduler]\nx = " + strings.Repeat("x", 1<<20) + strings.Repeat("\navailable_filters = $x", 100)
	_, _, err = Load(write(t, "a.conf", repeated), nil)
	assert.ErrorContains(t, err, "a.conf:7: filter_scheduler.available_filters: the values expand past the limit of 4 MiB")
}
