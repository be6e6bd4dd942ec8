package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/boot"
)

func TestTheSuggestedHostMapMapsThePools(t *testing.T) {
	cloud := &hoststate.Cloud{Hosts: []hoststate.Host{{Name: "node1.example.org"}, {Name: "node12"},
		{Name: "twin.east"}, {Name: "twin.west"}}}
	for _, name := range []string{"node12@lvm#p", "ctl@rbd#rbd", "node1.san.example.org@lvm#p", "cinder-NODE12@lvm#p",
		"hostgroup@lvm_node1#p", "twin@lvm#p", "store@lvm#p"} {
		cloud.Pools = append(cloud.Pools, hoststate.Pool{Name: name})
	}
	examine := func(hostMap map[string]string) *Report {
		r := &Report{HostMap: map[string]string{}}
		r.checkPools(&hoststate.NewEditor(cloud, hoststate.Settings{HostMap: hostMap}).Snapshot)
		return r
	}
	first := examine(nil)
	assert.Equal(t, Check{"pools", Warning, "1 local to a compute host, 1 shared, 5 unmapped"}, first.Checks[0])
	assert.Equal(t, map[string]string{
		"node1.san.example.org": "node1.example.org", "cinder-NODE12": "node12",
		"hostgroup@lvm_node1": "node1.example.org", "twin": "", "store": "",
	}, first.HostMap)

	first.HostMap["twin"], first.HostMap["store"] = "twin.east", "node12"
	assert.Equal(t, Check{"pools", OK, "6 local to a compute host, 1 shared, 0 unmapped"}, examine(first.HostMap).Checks[0])
}

func TestTheLastFilterListDecides(t *testing.T) {
	const with = "[DEFAULT]\nscheduler_default_filters = CapacityFilter,\n  JsonFilter\n"
	const without = "[DEFAULT]\nscheduler_default_filters = CapacityFilter\n"
	for want, files := range map[Status][]string{Untested: nil, OK: {without, with}, Failed: {with, without}} {
		var r Report
		r.checkJSONFilter(files)
		assert.Equal(t, want, r.Checks[0].Status)
	}
}

func TestThePluginShowsInThePools(t *testing.T) {
	const slow = "[DEFAULT]\nscheduler_default_filters = InstanceLocalityFilter,BerthFilter\n"
	for _, c := range []struct {
		mode, conf string
		want       []Status
	}{{"", slow, nil}, {"serve", "", []Status{OK}}, {"serve", slow, []Status{Warning}}, {"shadow", "", []Status{Warning}}} {
		var r Report
		follows := r.checkPlugin([]hoststate.Pool{{Capabilities: map[string]any{"berth_scheduler": c.mode}}}, []string{c.conf})
		assert.Equal(t, c.mode == "serve", follows)
		var got []Status
		for _, check := range r.Checks {
			got = append(got, check.Status)
		}
		assert.Equal(t, c.want, got, c)
	}
}

func TestOnlyTheExpectedRefusalShowsThatThePolicyAllows(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		want    Status
		detail  string
	}{
		{400, "Flavor f00 could not be found.", OK, "may name"},
		{400, "Additional properties are not allowed", Failed, "Additional"},
		{403, "Policy doesn't allow compute:servers:create:requested_destination to be performed.", Failed, "policy.yaml"},
		{401, "", Failed, "service token"},
	} {
		var r Report
		r.judge(pinnings[0],
			&boot.Answer{Status: c.status, Body: []byte(`{"fault": {"message": "` + c.message + `"}}`)}, "f00", false)
		assert.Equal(t, c.want, r.Checks[0].Status, c.message)
		assert.Contains(t, r.Checks[0].Detail, c.detail)
	}
}
