package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestSimpleCIDRAffinityFilter(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []host{
		{Name: "a", HostIP: "192.0.2.1"}, {Name: "b", HostIP: "192.0.2.200"}, {Name: "none"},
		{Name: "v6", HostIP: "2001:db8::1"},
	}}
	near := func(address string, cidr ...string) request {
		return request{Hints: hoststate.Hints{hintNearIP: {address}, hintCIDR: cidr}}
	}
	badSize := func(cidr string) scenario {
		return scenario{
			req: near("192.0.2.9", cidr),
			err: badRequestf("scheduler hint cidr must be like /24 or /255.255.255.0, not %q", cidr),
		}
	}
	run(t, "SimpleCIDRAffinityFilter", cloud, map[string]scenario{
		"no address": {req: withHint(hintCIDR, "/8")},
		"/24 by default": {
			req: near("192.0.2.9"), pass: []string{"a", "b"},
			reasons: texts{"none": "has no address, which is not in 192.0.2.0/24"},
		},
		"length":        {req: near("192.0.2.9", "/25"), pass: []string{"a"}},
		"netmask":       {req: near("192.0.2.129", "/255.255.255.128"), pass: []string{"b"}},
		"IPv6":          {req: near("2001:db8::9", "/64"), pass: []string{"v6"}},
		"no slash":      badSize("24"),
		"too long":      badSize("/33"),
		"gap in a mask": badSize("/255.0.255.0"),
		"bad address": {
			req: near("here"), err: &BadRequest{`scheduler hint build_near_host_ip must be an IP address, not "here"`},
		},
		"two sizes": {
			req: near("192.0.2.9", "/8", "/9"), err: &BadRequest{"scheduler hint cidr takes one value, not 2"},
		},
		"hidden": {
			req: near("192.0.2.9"), unknown: []hoststate.Fact{hoststate.FactHostIP}, err: unexposed(hoststate.FactHostIP),
		},
	})
}
