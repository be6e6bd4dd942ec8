package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestAvailabilityZoneFilter(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: named("a", "b", "c"), Aggregates: []hoststate.Aggregate{
		{Hosts: []string{"a"}, Metadata: texts{"availability_zone": "east"}},
		{Hosts: []string{"b"}, Metadata: texts{"availability_zone": "east, west"}},
		{Hosts: []string{"c"}, Metadata: texts{"ssd": "true"}},
	}}
	run(t, "AvailabilityZoneFilter", cloud, map[string]scenario{
		"no zone asked": {},
		"named zone":    {req: request{AvailabilityZone: "east"}, pass: []string{"a", "b"}, reasons: texts{"c": "is in zone nova, not east"}},
		"second zone":   {req: request{AvailabilityZone: "west"}, pass: []string{"b"}},
		"default zone":  {req: request{AvailabilityZone: "nova"}, pass: []string{"c"}},
		"case counts":   {req: request{AvailabilityZone: "East"}, pass: nobody},
	})
}
