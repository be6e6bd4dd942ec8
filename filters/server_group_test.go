package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestServerGroupFilters(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []host{{Name: "a", Instances: []string{"me"}}, {Name: "b"}, {Name: "c"}}}
	in := func(policy hoststate.Policy, limit int, members map[int]int) request {
		return request{Group: &hoststate.Group{Policy: policy, MaxServersPerHost: limit}, GroupHosts: members}
	}
	run(t, ServerGroupAffinity, cloud, map[string]scenario{
		"no group":     {},
		"soft group":   {req: in(hoststate.SoftAffinity, 0, map[int]int{0: 1})},
		"first member": {req: in(hoststate.Affinity, 0, nil), pass: []string{"a", "b", "c"}},
		"joins the others": {req: in(hoststate.Affinity, 0, map[int]int{1: 2}), pass: []string{"b"},
			reasons: texts{"a": "has no member of the affinity group, which is on 1 other host(s)"}},
		"already split": {req: in(hoststate.Affinity, 0, map[int]int{0: 1, 2: 1}), pass: []string{"a", "c"}},
	})

	resize := in(hoststate.AntiAffinity, 0, map[int]int{0: 1, 1: 1})
	resize.Move, resize.InstanceID = true, "me"
	run(t, ServerGroupAntiAffinity, cloud, map[string]scenario{
		"no group":     {},
		"other policy": {req: in(hoststate.Affinity, 0, map[int]int{0: 1})},
		"one a host": {req: in(hoststate.AntiAffinity, 0, map[int]int{0: 1}), pass: []string{"b", "c"},
			reasons: texts{"a": "has 1 member(s) of the anti-affinity group, which allows 1 a host"}},
		"two a host":        {req: in(hoststate.AntiAffinity, 2, map[int]int{0: 1, 1: 2}), pass: []string{"a", "c"}},
		"may stay in place": {req: resize, pass: []string{"a", "c"}},
	})
}
