package inventory

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileOfTinyValuesIsRefusedInLittleMemory(t *testing.T) {
	for _, test := range []struct {
		start, item string
		times       int
		says        string
	}{
		{`{"hosts": [`, "{},", 20 << 20, "a.json: more than the limit of 5000000 lists and maps"},
		{`{"hosts": [`, "{},", 4_000_000, "a.json:1: hosts[0].name: is required"},
		{`{"pools": [`, "null,", 4_000_000, "a.json:1: pools[0].name: is required"},
		{`{"volumes": [`, `{"id":1},`, 4_000_000, `a.json:1: volumes[1].id: "1" is a duplicate`},
		{`{"hosts": [{"traits": [`, "1,", maxValues + 1, "a.json: more than the limit of 20000000 values"},
		{`{"hosts": [{"cpu_info": {"a": [`, "[],", maxCollections, "a.json: more than the limit of 5000000 lists and maps"},
	} {
		data := []byte(test.start + strings.Repeat(test.item, test.times))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse("a.json", data)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, test.says)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(len(data)), test.says)
	}
}

func TestCountsHoldForYAMLAndWhatItsAliasesExpandTo(t *testing.T) {
	tripled := "a0: &a0 []"
	for i := range 14 {
		tripled += fmt.Sprintf("\na%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]", i+1, i)
	}
	_, err := Parse("a.yaml", []byte(tripled+"\n#"+strings.Repeat(" ", 8<<20)))
	require.ErrorContains(t, err, "more than the limit of 5000000 lists and maps")

	_, err = Parse("a.json", []byte(`{"unknown_facts": [`+strings.Repeat(`"metrics",`, maxEntries+1)))
	assert.ErrorContains(t, err, "unknown_facts: has more than the limit of 2000000 entries")
}

func TestMergesYieldToOwnKeysAndToEarlierMerges(t *testing.T) {
	inv := mustParse(t, "a.yaml", `
hosts:
- &a {name: a, hypervisor_type: 010, `+totals+`}
- &b {<<: *a, name: b, hypervisor_type: xen, up: no}
- {name: c, <<: [*a, *b]}
`)
	c := inv.Cloud.Hosts[2]
	assert.Equal(t, []any{"c", "010", false, int64(1)}, []any{c.Name, c.HypervisorType, c.Up, c.VCPUs.Total})
	for text, says := range map[string]string{
		"hosts: [{<<: 1}]":                      "a.yaml:1: map merge requires map",
		"hosts: [&a {<<: *a}]":                  "a.yaml:1: merge-key: cyclic",
		"hosts: [{<<: {}, name: a,\n name: b}]": "a.yaml:2: hosts[0].name: the key is given twice",
		"hosts: [{metrics: {load: -1e308}}]":    "metrics.load: must be within ±1e+100",
	} {
		_, err := Parse("a.yaml", []byte(text))
		assert.ErrorContains(t, err, says)
	}
}

func TestListsMayStandInAnyOrder(t *testing.T) {
	inv := mustParse(t, "a.yaml", "volumes: [{id: v, volume_type: t1}]\naggregates: [{name: x, hosts: [a]}]\n"+
		"volume_types: [{id: t1, name: t}]\nhosts: [{name: a, "+totals+"}]")
	assert.Equal(t, []string{"a"}, inv.Cloud.Aggregates[0].Hosts)
	assert.Equal(t, "t1", inv.Volumes[0].Type)
}
