package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestComputeFilter(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []host{
		{Name: "fine", Enabled: true, Up: true}, {Name: "disabled", Up: true}, {Name: "down", Enabled: true}, {Name: "both"},
	}}
	run(t, "ComputeFilter", cloud, map[string]scenario{
		"any request": {
			pass: []string{"fine"}, reasons: texts{"disabled": "is disabled", "down": "is down", "both": "is disabled"},
		},
	})
	run(t, "PlacementStatusFilter", cloud, map[string]scenario{
		"any request":       {pass: []string{"down", "fine"}, reasons: texts{"disabled": "is disabled"}},
		"the caller judges": {req: request{AnyStatus: true}},
	})
}
