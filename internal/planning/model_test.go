package planning_test

import (
	"reflect"
	"testing"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

const twoServers = `
hosts:
  - {name: a, vcpus: {total: 8, used: 3}, memory_mb: {total: 8192, used: 3072}, disk_gb: {total: 100}, instances: [web, old]}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}}
servers: [{id: web, flavor: small}]
flavors: [{name: small, vcpus: 1, memory_mb: 2048}]
server_groups: [{id: apart, policy: anti-affinity, members: [web]}]
volumes: [{id: data, host: a@lvm, size_gb: 5, attached_to: [web]}]
`

func TestModelListsStatedAndClaimedServersAndUndoesMoves(t *testing.T) {
	p := load(t, twoServers)
	claim := &scheduler.Request{InstanceIDs: []string{"new"}, Hosts: []string{"b"}}
	claim.Flavor = hoststate.Flavor{VCPUs: 1, MemoryMB: 512}
	must(p.Scheduler.Schedule(t.Context(), claim))
	m := must(p.Model(t.Context()))
	if len(m.Servers) != 2 || m.Servers[0].Host != "b" || !reflect.DeepEqual(m.Unsized, map[string][]string{"a": {"old"}}) {
		t.Fatalf("servers %+v, unsized %v", m.Servers, m.Unsized)
	}
	web := m.ServersOn("a")[0]
	if web.Group.ID != "apart" || len(web.Volumes) != 1 || web.Stuck != "" {
		t.Fatalf("%+v", web)
	}
	before, savepoint := m.Snapshot().Export(), m.Savepoint()
	job := must(m.Prepare(t.Context(), m.MoveRequest(web)))
	m.Place(job, must(m.Best(t.Context(), job)))
	m.Vacate("a", web.ID, web.Resources)
	a, b := m.Snapshot().Host("a"), m.Snapshot().Host("b")
	if a.MemoryMB.Used != 1024 || b.MemoryMB.Used != 2560 || !reflect.DeepEqual(m.Snapshot().HostsOf(nil, "web"), []int{b.Index}) {
		t.Fatalf("after the move: %+v, %+v", a, b)
	}
	if m.Undo(savepoint); !reflect.DeepEqual(m.Snapshot().Export(), before) {
		t.Fatal("Undo left a change")
	}
}
