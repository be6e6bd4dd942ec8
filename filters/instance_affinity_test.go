package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestSameAndDifferentHostFilters(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []host{
		{Name: "a", Instances: []string{"1", "moving"}}, {Name: "b", Instances: []string{"2"}},
		{Name: "c", Instances: []string{"moving"}},
	}}
	run(t, "SameHostFilter", cloud, map[string]scenario{
		"no hint":    {},
		"empty hint": {req: withHint("same_host", "")},
		"any of them": {req: withHint("same_host", "1", "2"), pass: []string{"a", "b"},
			reasons: texts{"c": "has none of the 2 instance(s) that same_host names"}},
		"on two hosts":     {req: withHint("same_host", "moving"), pass: []string{"a", "c"}},
		"unknown instance": {req: withHint("same_host", "9"), pass: nobody},
	})
	run(t, "DifferentHostFilter", cloud, map[string]scenario{
		"no hint": {req: withHint("same_host", "1")},
		"all of them": {req: withHint("different_host", "1", "2"), pass: []string{"c"},
			reasons: texts{"b": "has instance 2, which different_host names"}},
		"unknown instance": {req: withHint("different_host", "9"), pass: []string{"a", "b", "c"}},
	})
}
