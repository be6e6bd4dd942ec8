package weighers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

func TestMetricsWeigher(t *testing.T) {
	cloud := hoststate.Cloud{
		Hosts: []hoststate.Host{
			{Name: "all", Metrics: map[string]float64{"load": 3, "speed": 10}},
			{Name: "exempt", Metrics: map[string]float64{"speed": 4}},
			{Name: "some", Metrics: map[string]float64{"speed": 4}},
		},
		Aggregates: []hoststate.Aggregate{{Hosts: []string{"exempt"}, Metadata: map[string]string{metricsMultiplier: "0"}}},
	}
	for name, c := range map[string]struct {
		setting  []string
		required bool
		want     []float64
		err      string
	}{
		"no setting":              {},
		"weighted sum":            {setting: []string{"speed=0.5"}, required: true, want: []float64{5, 2, 2}},
		"unavailable":             {setting: []string{"load=-2", "speed=1"}, want: []float64{4, 4, -100}},
		"unavailable, but unused": {setting: []string{"load=0", "speed=1"}, want: []float64{10, 4, 4}},
		"required": {
			setting: []string{"load=1"}, required: true, err: "exempt does not report the metric load",
		},
	} {
		scorer := prepare(t, "MetricsWeigher", Options{
			MetricsWeightSetting: c.setting, MetricsRequired: c.required, MetricsWeightOfUnavailable: -100,
			Multipliers: map[string]float64{metricsMultiplier: 1},
		}, hoststate.Request{})
		if got := scores(t, scorer, cloud); c.err == "" {
			assert.Equal(t, c.want, got, name)
		} else {
			assert.ErrorContains(t, scorer.(interface{ Err() error }).Err(), c.err, name)
		}
	}

	_, err := newMetrics(Options{MetricsWeightSetting: []string{"load"}})
	assert.EqualError(t, err, `"load" is not name=number`)
}
