package openstack

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
)

func TestWhichInstancesAreArriving(t *testing.T) {
	move := func(kind, status, from, to string) novadb.Migration {
		return novadb.Migration{
			Type: kind, Status: status, SourceHost: from, SourceNode: from, DestHost: to, DestNode: to,
			Open: status != "completed" && status != "done", UpdatedAt: time.Now(),
		}
	}
	for name, c := range map[string]struct {
		host, vm, task             string
		move                       novadb.Migration
		holdsSource, devices, want bool
	}{
		"sent here":               {vm: "building", task: "scheduling", want: true},
		"amid its claim":          {host: "here", vm: "building", want: true},
		"past its claim":          {host: "here", vm: "building", task: "networking"},
		"rescheduled from afar":   {host: "far", vm: "building", task: "spawning", want: true},
		"running":                 {host: "here", vm: "active"},
		"unshelving":              {host: "here", vm: "shelved_offloaded", task: "spawning", want: true},
		"offloaded":               {vm: "shelved_offloaded"},
		"about to leave":          {host: "here", move: move("resize", "pre-migrating", "here", "")},
		"resize not yet sent":     {host: "far", move: move("resize", "pre-migrating", "far", ""), want: true},
		"resize amid its claim":   {host: "far", move: move("resize", "pre-migrating", "far", "here"), want: true},
		"resize under way":        {host: "far", move: move("resize", "migrating", "far", "here")},
		"resize in place":         {host: "here", move: move("resize", "pre-migrating", "here", "here"), holdsSource: true, want: true},
		"resized in place":        {host: "here", move: move("resize", "finished", "here", "here"), holdsSource: true},
		"live, being checked":     {host: "far", move: move("live-migration", "accepted", "far", "here"), want: true},
		"live, queued":            {host: "far", move: move("live-migration", "queued", "far", "here")},
		"live, before the audit":  {host: "here", move: move("live-migration", "completed", "far", "here"), devices: true, want: true},
		"evacuation amid a claim": {host: "far", task: "rebuilding", move: move("evacuation", "pre-migrating", "far", "here"), want: true},
		"evacuation spawning":     {host: "far", task: "rebuild_spawning", move: move("evacuation", "pre-migrating", "far", "here")},
		"evacuating from here":    {host: "here", task: "rebuilding", move: move("evacuation", "accepted", "here", "")},
		"evacuated from here":     {host: "far", move: move("evacuation", "done", "here", "far")},
	} {
		n := computeNode{Fingerprint: novadb.Fingerprint{Host: "here"}, facts: &hoststate.Host{HypervisorHostname: "here"}}
		if c.devices {
			n.facts.Topology = &hoststate.Topology{Pools: []hoststate.PCIPool{{Count: 1}}}
		}
		consumer := novadb.Consumer{Host: c.host, Node: c.host, VMState: c.vm, TaskState: c.task, Migration: c.move}
		assert.Equal(t, c.want, n.isArriving(consumer, c.holdsSource), name)
	}
}

func TestAnInstanceArrivesOnlyWithARowThatWasReadLater(t *testing.T) {
	m := newDBRig(t, 1)
	for n := 100; n < 103; n++ {
		m.cloud.providers[id(0)].allocate(id(n), oneCPU)
	}
	m.db.mappings[id(100)] = novadb.Mapping{Building: true}
	m.db.consumers[id(101)] = novadb.Consumer{Instance: id(200), Migration: novadb.Migration{Open: true}}
	m.refresh(false)
	assert.Equal(t, []string{id(100), id(102), id(200)}, m.Host("h0").Instances)
	assert.Equal(t, []string{id(100)}, m.Host("h0").Arriving)

	// The node claims just after its row is read.
	m.db.before = func(_ context.Context, query, _ string) error {
		if query == "nodes" {
			m.db.nodes[id(0)].Stats, m.db.nodes[id(0)].FactsChecksum = []byte(`{"io_workload": "1"}`), 1
			m.db.consumers[id(100)] = novadb.Consumer{Instance: id(100), Host: "h0", Node: "h0", VMState: "active"}
		}
		return nil
	}
	m.refresh(false)
	assert.Equal(t, []string{id(100)}, m.Host("h0").Arriving)
	m.refresh(false)
	assert.Empty(t, m.Host("h0").Arriving)
	assert.EqualValues(t, 1, m.Host("h0").NumIOOps)
}

func TestTheDatabasesSayWhichInstancesAreGone(t *testing.T) {
	m := newDBRig(t, 1)
	inCell := novadb.Mapping{Cell: "even"}
	var want []string
	for n, c := range []struct {
		mapping          novadb.Mapping
		row              novadb.Consumer
		unaccepted, gone bool
	}{
		{gone: true},
		{unaccepted: true},
		{mapping: novadb.Mapping{Building: true, InCell0: true}},
		{mapping: novadb.Mapping{InCell0: true}, gone: true},
		{mapping: inCell, row: novadb.Consumer{Deleted: true}, gone: true},
		{mapping: inCell, row: novadb.Consumer{VMState: "error"}, gone: true},
		{mapping: inCell, row: novadb.Consumer{VMState: "error", TaskState: "rebuilding"}},
		{mapping: inCell, row: novadb.Consumer{VMState: "error", Host: "h0"}},
		{mapping: inCell, row: novadb.Consumer{VMState: "building"}},
		{mapping: novadb.Mapping{Cell: "unreachable"}, row: novadb.Consumer{Deleted: true}},
	} {
		server := id(100 + n)
		if m.db.consumers[server] = c.row; c.mapping.Building || c.mapping.InCell0 || c.mapping.Cell != "" {
			m.db.mappings[server] = c.mapping
		}
		if m.pending = append(m.pending, hoststate.Pending{InstanceID: server, Accepted: !c.unaccepted}); c.gone {
			want = append(want, server)
		}
	}
	m.cloud.providers[id(0)].allocate(id(200), oneCPU)
	m.pending = append(m.pending, hoststate.Pending{InstanceID: id(200), Accepted: true},
		hoststate.Pending{InstanceID: id(201), Accepted: true, Since: time.Now().Add(time.Hour)})
	m.refresh(false)
	assert.Equal(t, want, m.gone)
}

func TestAnUndecodableColumnCostsOnlyItsFacts(t *testing.T) {
	m := newDBRig(t, 1)
	n := m.db.nodes[id(0)]
	n.NUMATopology, n.Stats = []byte("{"), []byte(`{"failed_builds": "2", "none": null}`)
	for range 2 {
		n.FactsChecksum++
		m.refresh(false)
	}
	assert.Equal(t, map[string]string{"failed_builds": "2"}, m.Host("h0").Stats)
	assert.Equal(t, 1, strings.Count(m.log.String(), "leaving out some facts"))
}
