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
	inDefault := request{AvailabilityZone: "nova"}
	run(t, "AvailabilityZoneFilter", cloud, map[string]scenario{
		"no zone asked": {},
		"named zone": {
			req: request{AvailabilityZone: "east"}, pass: []string{"a", "b"},
			reasons: texts{"c": "is in zone nova, not east"},
		},
		"second zone": {req: request{AvailabilityZone: "west"}, pass: []string{"b"}},
		"the default zone, which no aggregate names": {req: inDefault, pass: []string{"a", "b", "c"}},
		"the default zone, as Nova's own filter had it": {
			options: Options{EnforceDefaultZone: true}, req: inDefault, pass: []string{"c"},
		},
		"a move from a zone that is gone": {
			req: request{AvailabilityZone: "north", Move: true}, pass: []string{"a", "b", "c"},
		},
		"case counts": {req: request{AvailabilityZone: "East"}, pass: nobody},
	})

	cloud.Aggregates[0].Metadata["availability_zone"] = "nova"
	run(t, "AvailabilityZoneFilter", cloud, map[string]scenario{
		"the default zone, named by an aggregate": {req: inDefault, pass: []string{"a"},
			reasons: texts{"c": "is in none of the aggregates that make up zone nova"}},
	})
}
