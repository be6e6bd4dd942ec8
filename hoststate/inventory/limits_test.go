package inventory

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/support/yamlfile"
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
		requireCheapRefusal(t, "a.json", test.start+strings.Repeat(test.item, test.times), test.says)
	}
}

// requireCheapRefusal allows for the one copy that decoding the text makes.
func requireCheapRefusal(t *testing.T, name, text, says string) {
	t.Helper()
	data := []byte(text)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Parse(name, data)
	runtime.ReadMemStats(&after)
	require.ErrorContains(t, err, says)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2*len(data)), says)
}

func TestYAMLWithTooManyItemsIsRefusedBeforeItIsParsed(t *testing.T) {
	for _, item := range []string{"- a\n", "-\r", "a:\n", "a,", "#\n"} {
		requireCheapRefusal(t, "a.yaml", "hosts:\n"+strings.Repeat(item, maxYAMLItems),
			"a.yaml: more than the limit of 8000000 keys, list entries and comments for YAML; write the inventory as JSON")
	}
}

func TestLargeJSONWithAnErrorIsNotParsedAsYAML(t *testing.T) {
	cutShort := `{"hosts": [` + strings.Repeat(`{"name": "a-host-with-a-name-of-the-usual-length"},`, 400_000)
	requireCheapRefusal(t, "snapshot", cutShort, "snapshot:1: hosts[0].vcpus")
}

func TestTheCountOfYAMLItemsBoundsTheTree(t *testing.T) {
	var nodes func(*yaml.Node) int
	nodes = func(n *yaml.Node) int {
		total := 1
		for _, child := range n.Content {
			total += nodes(child)
		}
		return total
	}
	fragments := rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", " ", "-", "- ", "-\n", "-\t", "-\r", "-\u0085", "-\u2028", "-\u2029", "? ", ": ", "a:\n", "\n", "\n ",
		"[a]", "{a}", "{a,b,c}", "[a: b, ? c]", "[[]]", "{{}}", "&x ", "*x", "''",
	}), 1, 5)
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(strings.Repeat(strings.Join(fragments.Draw(t, "fragments"), ""), 5))
		if root, err := yamlfile.Parse("a.yaml", text); err == nil {
			const uncounted = 2 // The root, and the entry of a dash that ends the file.
			require.LessOrEqual(t, nodes(root), uncounted+2*yamlItems(text), "%q", text)
		}
	})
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
- {name: d, <<: *a, <<: *b}
- {name: e, <<: [[*a], [[*b, *a]]]}
`)
	for i, name := range []string{"c", "d", "e"} {
		h := inv.Cloud.Hosts[2+i]
		assert.Equal(t, []any{name, "010", false, int64(1)}, []any{h.Name, h.HypervisorType, h.Up, h.VCPUs.Total})
	}
	for text, says := range map[string]string{
		"hosts: [{<<: 1}]":                      "a.yaml:1: << takes a map or a list of maps",
		"hosts: [&a {<<: *a}]":                  "a.yaml:1: << merges a map into itself",
		"hosts: [{<<: {name: a,\n name: b}}]":   "a.yaml:2: hosts[0].name: the key is given twice",
		"hosts: [{<<: {[name]: a}}]":            "a.yaml:1: a key must be plain text",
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
