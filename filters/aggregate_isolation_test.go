package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestAggregateMultiTenancyIsolation(t *testing.T) {
	cloud := aggregated(map[string][]texts{
		"open": nil, "p": {{tenantKey + "_2": "p"}}, "shared": {{tenantKey: "p"}, {tenantKey + "2": "q, r"}},
	})
	run(t, "AggregateMultiTenancyIsolation", cloud, map[string]scenario{
		"listed": {req: request{ProjectID: "r"}, pass: []string{"open", "shared"},
			reasons: texts{"p": `is in aggregates with filter_tenant_id=p, not "r"`}},
		"no project": {pass: []string{"open"}},
	})
}

func TestAggregateTypeAffinityFilter(t *testing.T) {
	cloud := aggregated(map[string][]texts{
		"any": nil, "large": {{"instance_type": "large"}}, "two": {{"instance_type": "small,large"}},
	})
	run(t, "AggregateTypeAffinityFilter", cloud, map[string]scenario{
		"listed":   {req: request{Flavor: hoststate.Flavor{Name: "small"}}, pass: []string{"any", "two"}},
		"unlisted": {req: request{Flavor: hoststate.Flavor{Name: "tiny"}}, pass: []string{"any"}},
	})
}

func TestAggregateImagePropertiesIsolation(t *testing.T) {
	cloud := aggregated(map[string][]texts{
		"any": nil, "linux": {{"os_distro": "debian,fedora", "colour": "red"}},
		"pmu": {{"hw_pmu": "True", "hw_architecture": "x86_64"}},
	})
	run(t, "AggregateImagePropertiesIsolation", cloud, map[string]scenario{
		"not Nova's property": {req: withImage(texts{"colour": "blue"})},
		"false and empty":     {req: withImage(texts{"hw_pmu": "no", "os_distro": "", "hw_cpu_cores": "0"})},
		"listed":              {req: withImage(texts{"os_distro": "fedora"}), pass: []string{"any", "linux", "pmu"}},
		"unlisted":            {req: withImage(texts{"os_distro": "windows"}), pass: []string{"any", "pmu"}},
		"as Nova spells it": {
			req: withImage(texts{"hw_pmu": "yes", "architecture": "amd64"}), pass: []string{"any", "linux", "pmu"},
		},
		"namespace": {
			options: Options{ImageIsolationNamespace: "hw", ImageIsolationSeparator: "_"},
			req:     withImage(texts{"os_distro": "windows", "hw_architecture": "aarch64"}), pass: []string{"any", "linux"},
		},
	})
}
