package filters

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

func queries() map[string]scenario {
	query := func(text string, pass ...string) scenario {
		return scenario{req: withHint(hintQuery, text), pass: append([]string{}, pass...)}
	}
	bad := func(text, cause string) scenario {
		return scenario{req: withHint(hintQuery, text), err: &BadRequest{"scheduler hint query " + cause}}
	}
	const notAList = `must be a JSON list, like [">=", "$free_ram_mb", 1024]`
	return map[string]scenario{
		"no query":          {},
		"empty list":        query(`[]`, "amd", "bare", "intel"),
		"number":            query(`[">=", "$free_ram_mb", 2048]`, "amd", "intel"),
		"first against all": query(`[">", "$vcpus_total", 1, 8]`, "intel"),
		"text":              query(`["<", "$host", "b"]`, "amd"),
		"text is no number": query(`["=", "$num_instances", "2"]`),
		"in":                query(`["in", "$num_io_ops", 1, 2, 3]`, "intel"),
		"and, or": query(`["or", ["=", "$host", "bare"],
			["and", ["<=", "$vcpus_total", 8], "$num_instances"]]`, "amd", "bare"),
		"not":                      query(`["not", ["=", "$hypervisor_type", "QEMU"]]`, "bare", "intel"),
		"an inner not is true":     query(`["and", ["not", true]]`, "amd", "bare", "intel"),
		"a boolean is a number":    query(`["=", "$service.disabled", 1]`, "bare"),
		"absent ones are left out": query(`["=", "$hypervisor_type", "$nothing", "", null, "QEMU"]`, "amd"),
		"into cpu_info":            query(`["and", "$cpu_info.features", ["=", "$cpu_info.topology.cores", 8]]`, "amd"),
		"reason": {req: withHint(hintQuery, `["=", "$hypervisor_version", "$vcpus_total"]`), pass: nobody,
			reasons: texts{"bare": "does not satisfy the query; $hypervisor_version is absent; $vcpus_total is 0"}},
		"hidden": {req: withHint(hintQuery, `["<", "$num_io_ops", 4]`), unknown: []hoststate.Fact{hoststate.FactIOOps},
			err: unexposed(hoststate.FactIOOps)},
		"beyond Berth": {
			req: withHint(hintQuery, `["and", "$pci_stats"]`), err: &Delegated{"only Nova knows a host's pci_stats"},
		},
		"not JSON":       bad(`[">=", `, notAList),
		"an object":      bad(`{}`, notAList),
		"no operator":    bad(`["!=", 1, 2]`, "has a list that starts with none of the operators < <= = > >= and in not or"),
		"quoted number":  bad(`[">", "$free_ram_mb", "1024"]`, "applies > to values of different types"),
		"too deep":       bad(strings.Repeat(`["not",`, 200)+"1"+strings.Repeat("]", 200), "has more than 200 terms"),
		"too many bytes": bad(`["=", "`+strings.Repeat("x", maxQueryBytes)+`"]`, "is longer than 8192 bytes"),
	}
}

func TestJsonFilter(t *testing.T) { run(t, "JsonFilter", unlikeHosts, queries()) }

// Any text is refused in a known way, or is a query whose verdict on a host does
// not depend on the hosts before it, and whose negation rejects what it passes.
func FuzzQuery(f *testing.F) {
	for _, c := range queries() {
		f.Add(c.req.Hints.First(hintQuery))
	}
	s := snapshot(&unlikeHosts)
	f.Fuzz(func(t *testing.T, text string) {
		compile := func(text string) Check {
			req := withHint(hintQuery, text)
			check, err := prepare(t, "JsonFilter", Options{}, &req, s)
			if err != nil {
				require.Contains(t, []string{"*filters.BadRequest", "*filters.Delegated"}, fmt.Sprintf("%T", err))
			}
			return check
		}
		check := compile(text)
		if check == nil {
			return
		}
		affirmed, denied := compile(`["and", `+text+`]`), compile(`["not", `+text+`]`)
		for h := range s.Hosts() {
			require.Equal(t, compile(text).Passes(h), check.Passes(h))
			require.NotEmpty(t, check.Reason(h))
			if affirmed != nil && denied != nil {
				require.NotEqual(t, affirmed.Passes(h), denied.Passes(h))
			}
		}
	})
}
