package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestLoadFilters(t *testing.T) {
	for _, c := range []struct {
		filter, key, unit string
		options           Options
	}{
		{"IoOpsFilter", "max_io_ops_per_host", "I/O operations", Options{MaxIOOpsPerHost: 2}},
		{"NumInstancesFilter", "max_instances_per_host", "instances", Options{MaxInstancesPerHost: 2}},
	} {
		cloud := aggregated(map[string][]texts{
			"full": nil, "idle": nil, "raised": {{c.key: "3"}}, "least": {{c.key: "9"}, {c.key: "1"}},
			"fraction": {{c.key: "9"}, {c.key: "3.0"}},
		})
		for i := range cloud.Hosts {
			if h := &cloud.Hosts[i]; h.Name != "idle" {
				h.NumIOOps, h.Instances = 2, []string{h.Name + "1", h.Name + "2"}
			}
		}
		run(t, c.filter, cloud, map[string]scenario{
			c.filter: {
				options: c.options, pass: []string{"idle"},
				reasons: texts{"raised": "has 2 " + c.unit + ", and the limit is 2"},
			},
		})
		run(t, "Aggregate"+c.filter, cloud, map[string]scenario{
			"Aggregate" + c.filter: {
				options: c.options, pass: []string{"idle", "raised"},
				reasons: texts{"least": "has 2 " + c.unit + ", and the limit is 1"},
			},
		})
	}
	run(t, "IoOpsFilter", hoststate.Cloud{}, map[string]scenario{
		"hidden": {unknown: []hoststate.Fact{hoststate.FactIOOps}, err: unexposed(hoststate.FactIOOps)},
	})
}
