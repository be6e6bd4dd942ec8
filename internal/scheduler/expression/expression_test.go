package expression

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

func snapshot(unknown ...hoststate.Fact) *hoststate.Snapshot {
	return &hoststate.NewEditor(&hoststate.Cloud{
		Unknown: unknown,
		Hosts: []host{
			{Name: "a", MemoryMB: hoststate.Resource{Total: 8192, Used: 1024}, Traits: []string{"CUSTOM_GPU"},
				CPUInfo: map[string]any{"vendor": "AMD"}},
			{Name: "b", MemoryMB: hoststate.Resource{Total: 4096}, Metrics: map[string]float64{"heat": 0.5}},
			{Name: "c"}, {Name: "d"}, {Name: "loose"},
		},
		Aggregates: []hoststate.Aggregate{
			{Name: "one", Hosts: []string{"a", "b"}, Metadata: map[string]string{"rack": "r1"}},
			{Name: "two", Hosts: []string{"c", "d"}, Metadata: map[string]string{"rack": "r2", "availability_zone": "east"}},
		},
	}, hoststate.Settings{DefaultZone: "nova"}).Snapshot
}

var boot = &request{Flavor: hoststate.Flavor{MemoryMB: 2048}, Hints: hoststate.Hints{"rack": {"r2"}}}

// keep runs a filter on all hosts but the given ones.
func keep(t *testing.T, text string, req *request, without ...string) (string, *run) {
	t.Helper()
	e, err := CompileFilter(text)
	require.NoError(t, err)
	s, r := snapshot(), e.start(t.Context(), req)
	require.NoError(t, r.Bind(s))
	var set hoststate.Set
	set.CopyFrom(s.All())
	for _, name := range without {
		set.Remove(s.Host(name).Index)
	}
	r.Narrow(s, &set)
	var names []string
	for index := range set.All() {
		names = append(names, s.At(index).Name)
	}
	return strings.Join(names, " "), r
}

func TestFilters(t *testing.T) {
	for text, want := range map[string]string{
		`host.free_memory_mb > 2 * request.memory_mb`:                           "a",
		`host.free_memory_mb >= 4095.5`:                                         "a b",
		`"CUSTOM_GPU" in host.traits`:                                           "a",
		`host.zone == "nova" && size(host.traits) == 0`:                         "b loose",
		`"two" in host.aggregates`:                                              "c d",
		`!has(host.metadata.rack)`:                                              "loose",
		`host.cpu_info[?"vendor"].orValue("") == "AMD"`:                         "a",
		`request.move`:                                                          "",
		`request.extra_specs[?"x"].orValue("") == ""`:                           "a b c d loose",
		`request.hints.rack.exists(r, r in host.metadata[?"rack"].orValue([]))`: "c d",
	} {
		got, r := keep(t, text, boot)
		assert.NoError(t, r.Err(), text)
		assert.Equal(t, want, got, text)
	}
}

func TestEveryVariableHasItsDeclaredType(t *testing.T) {
	for name, v := range variables {
		kind, _, _ := strings.Cut(v.kind.String(), "(")
		got, r := keep(t, "type("+name+") == "+kind, &request{})
		assert.NoError(t, r.Err(), name)
		assert.Equal(t, "a b c d loose", got, name)
	}
}

func TestRefusedAtStartUp(t *testing.T) {
	hundred := "[" + strings.Repeat("1,", 99) + "1]"
	for text, want := range map[string]string{
		`host.free_ram > 1`:                     "at 1:1: undeclared reference to 'host'; the variables are host.aggregates, ",
		`host.name > 1`:                         "at 1:11: found no matching overload",
		`host.name ==`:                          "Syntax error",
		``:                                      "Syntax error",
		`host.free_memory_mb`:                   "the result must be of type bool, not int",
		`host.cpu_info.vendor`:                  "the result must be of type bool, not dyn",
		`host.name.matches("(")`:                "invalid matches argument",
		strings.Repeat(" ", maxLength) + "true": "exceeds limit",
		hundred + ".map(a, " + hundred + ".map(b, a + b)).size() > 0": "the limit is 10000",
	} {
		_, err := CompileFilter(text)
		assert.ErrorContains(t, err, want)
	}
	_, err := CompileWeigher(`host.up`)
	assert.EqualError(t, err, "the result must be of type double, not bool")
}

func TestCostIsBoundedWhateverTheRequest(t *testing.T) {
	const text = `request.hints.x.all(a, request.hints.x.all(b, a == b))`
	_, r := keep(t, text, &request{Hints: hoststate.Hints{"x": make([]string, 5)}})
	assert.NoError(t, r.Err())
	_, r = keep(t, text, &request{Hints: hoststate.Hints{"x": make([]string, 500)}})
	assert.ErrorContains(t, r.Err(), "cost limit exceeded")
}

func TestOnlyACandidateCanFailTheRequest(t *testing.T) {
	const text = `"r1" in host.metadata.rack`
	_, r := keep(t, text, boot)
	assert.EqualError(t, r.Err(), "on loose: no such key: rack")

	got, r := keep(t, text, boot, "loose")
	assert.NoError(t, r.Err())
	assert.Equal(t, "a b", got)
}

func TestReason(t *testing.T) {
	_, r := keep(t, "host.free_memory_mb >\n  request.memory_mb * 2", boot)
	assert.Equal(t, "does not satisfy host.free_memory_mb > request.memory_mb * 2; host.free_memory_mb is 4096",
		r.Reason(snapshot().Host("b")))
}

func TestHints(t *testing.T) {
	e, err := CompileFilter(`has(request.hints.a) || "b" in request.hints || request.hints[?"c"].hasValue() || "d" in host.traits`)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, e.Hints())
}

func TestWeighers(t *testing.T) {
	for text, want := range map[string]float64{`host.free_memory_mb - request.memory_mb`: 2048, `-host.metrics.heat`: -0.5} {
		e, err := CompileWeigher(text)
		require.NoError(t, err)
		assert.Equal(t, want, e.start(t.Context(), boot).Score(snapshot().Host("b")), text)
	}
}

func TestAHiddenFactIsNeverReadAsZero(t *testing.T) {
	e, err := CompileFilter(`host.num_io_ops < 4`)
	require.NoError(t, err)
	assert.NoError(t, e.start(t.Context(), boot).Bind(snapshot(hoststate.FactMetrics)))
	assert.EqualError(t, e.start(t.Context(), boot).Bind(snapshot(hoststate.FactIOOps)),
		"it reads host.num_io_ops, which the cloud does not expose")
}

func TestTheManualListsEveryVariable(t *testing.T) {
	page, err := os.ReadFile("../../../docs/plugins.md")
	require.NoError(t, err)
	for name := range variables {
		assert.True(t, strings.Contains(string(page), "`"+name+"`"), "docs/plugins.md lacks %s", name)
	}
}

func BenchmarkFilter(b *testing.B) {
	for name, text := range map[string]string{
		"bounded at start-up": `host.free_memory_mb > 2 * request.memory_mb`,
		"counted":             `host.traits.exists(t, t.startsWith("CUSTOM_")) && host.up`,
	} {
		b.Run(name, func(b *testing.B) {
			e, err := CompileFilter(text)
			require.NoError(b, err)
			r, h := e.start(b.Context(), boot), snapshot().Host("a")
			for b.Loop() {
				r.Passes(h)
			}
		})
	}
}

func TestNoHostIsEvaluatedOnceTheRequestHasEnded(t *testing.T) {
	e, err := CompileFilter(`host.free_memory_mb >= 0`)
	require.NoError(t, err)
	ctx, end := context.WithCancel(t.Context())
	r, h := e.start(ctx, boot), snapshot().Host("a")
	assert.True(t, r.Passes(h))
	end()
	assert.False(t, r.Passes(h))
	assert.ErrorIs(t, r.Err(), context.Canceled)
}
