package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestMetricsFilter(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []host{
		{Name: "all", Metrics: map[string]float64{"cpu.percent": 0, "cpu.frequency": 2}},
		{Name: "some", Metrics: map[string]float64{"cpu.percent": 9}},
	}}
	both := Options{MetricsWeightSetting: []string{"cpu.percent=-1", "cpu.frequency=0"}}
	hidden := []hoststate.Fact{hoststate.FactMetrics}
	run(t, "MetricsFilter", cloud, map[string]scenario{
		"no setting": {unknown: hidden},
		"every metric": {
			options: both, pass: []string{"all"}, reasons: texts{"some": "does not report the metric cpu.frequency"},
		},
		"hidden": {options: both, unknown: hidden, err: unexposed(hoststate.FactMetrics)},
	})
}
