package openstack

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
)

// fakeCells stands for Nova's databases. Its even hosts are in the cell "even", and the rest in "odd".
type fakeCells struct {
	nodes        map[string]*novadb.Node
	hostMappings mappingTable
	groups       groupTable
	aggregates   aggregateTable
	consumers    map[string]novadb.Consumer
	mappings     map[string]novadb.Mapping
	deleted      map[string][]string
	// before, if set, precedes each query of a cell, and may fail it.
	before   func(ctx context.Context, query, cell string) error
	rowsRead int
}

func (f *fakeCells) ask(ctx context.Context, query, cell string) error {
	if f.before == nil {
		return nil
	}
	return f.before(ctx, query, cell)
}

func (f *fakeCells) List(context.Context) ([]*novadb.Cell, error) {
	return []*novadb.Cell{{UUID: "even"}, {UUID: "odd"}}, nil
}

func (f *fakeCells) HostMappings(context.Context, mappingTable) (mappingTable, error) {
	return f.hostMappings, nil
}
func (f *fakeCells) Groups(context.Context, groupTable) (groupTable, error) { return f.groups, nil }

func (f *fakeCells) Aggregates(context.Context, aggregateTable) (aggregateTable, error) {
	return f.aggregates, nil
}

func (f *fakeCells) InstanceMappings(context.Context, []string) (map[string]novadb.Mapping, error) {
	return maps.Clone(f.mappings), nil
}

func (f *fakeCells) Poll(ctx context.Context, cell string, _ time.Time) (novadb.PollResult, error) {
	result := novadb.PollResult{Nodes: map[string]novadb.Fingerprint{}}
	if err := f.ask(ctx, "poll", cell); err != nil {
		return result, err
	}
	for id, n := range f.nodes {
		if (id[35]%2 == 0) == (cell == "even") {
			result.Nodes[id] = n.Fingerprint
		}
	}
	result.Deleted = f.deleted
	return result, nil
}

func (f *fakeCells) Nodes(ctx context.Context, cell string, ids []string) (map[string]*novadb.Node, error) {
	found := map[string]*novadb.Node{}
	for _, id := range ids {
		found[id] = new(*f.nodes[id])
	}
	f.rowsRead += len(ids)
	return found, f.ask(ctx, "nodes", cell)
}

func (f *fakeCells) Consumers(ctx context.Context, cell string, _ []string) (map[string]novadb.Consumer, error) {
	return maps.Clone(f.consumers), f.ask(ctx, "consumers", cell)
}

func (f *fakeCells) ImageProperties(context.Context, string, []string) (map[string]map[string]string, error) {
	return nil, nil
}

// dbRig is a dbReader of fakes, and its sink. It lists providers only when told to.
type dbRig struct {
	*hoststate.Editor
	t        *testing.T
	cloud    *fakeCloud
	db       *fakeCells
	source   *Source
	dbReader *dbReader
	log      bytes.Buffer
	pending  []hoststate.Pending

	last     *hoststate.Cloud
	replaced int
	gone     []string
}

func newDBRig(t *testing.T, hosts int) *dbRig {
	m := &dbRig{t: t, cloud: newFakeCloud(hosts), db: &fakeCells{
		nodes: map[string]*novadb.Node{}, consumers: map[string]novadb.Consumer{}, mappings: map[string]novadb.Mapping{},
		hostMappings: &novadb.Table[map[string]string]{Rows: map[string]string{}}, deleted: map[string][]string{},
		groups: &novadb.Table[[]novadb.Group]{}, aggregates: &novadb.Table[[]novadb.Aggregate]{},
	}}
	for n := range hosts {
		name := fmt.Sprint("h", n)
		m.db.hostMappings.Rows[name] = [...]string{"even", "odd"}[n%2]
		m.db.nodes[id(n)] = &novadb.Node{
			UUID: id(n), Name: name, Fingerprint: novadb.Fingerprint{Host: name, Service: novadb.Service{Enabled: true, Up: true}},
		}
	}
	m.source = m.cloud.source(t, Options{RefreshInterval: 20 * time.Second})
	m.source.databases, m.source.options.Logger = m.db, slog.New(slog.NewTextHandler(&m.log, nil))
	m.dbReader = newDBReader(m.source, m, func(context.Context) []hoststate.Pool {
		return []hoststate.Pool{{Name: "h0@lvm#pool"}}
	})
	m.source.dbReader.Store(m.dbReader)
	t.Cleanup(m.dbReader.polls.Wait)
	return m
}

func (m *dbRig) Pending() []hoststate.Pending { return m.pending }

func (m *dbRig) Replace(cloud *hoststate.Cloud) {
	m.Editor, m.last, m.gone = hoststate.NewEditor(cloud, hoststate.Settings{}), cloud, cloud.Gone
	m.replaced++
}

func (m *dbRig) Update(change hoststate.Change) {
	for _, update := range change.Hosts {
		m.Put(update)
	}
	m.gone = change.Gone
}

// refresh counts the calls that it makes, by the last part of their paths.
func (m *dbRig) refresh(urgent bool) map[string]int {
	m.t.Helper()
	m.cloud.takeCalls()
	m.db.rowsRead = 0
	require.NoError(m.t, m.dbReader.refresh(m.t.Context(), urgent))
	m.dbReader.listing.took = time.Hour
	m.dbReader.out.replacedAt = time.Now().Add(time.Hour)
	calls := map[string]int{}
	for _, path := range m.cloud.takeCalls() {
		calls[path[strings.LastIndex(path, "/")+1:]]++
	}
	return calls
}

// boot leaves a running server on a host, as Nova does.
func (m *dbRig) boot(host, server int, vcpus int64) {
	m.cloud.providers[id(host)].allocate(id(server), map[string]int64{"VCPU": vcpus})
	n := m.db.nodes[id(host)]
	m.db.consumers[id(server)] = novadb.Consumer{Instance: id(server), Host: n.Host, Node: n.Name, VMState: "active"}
	n.UsageChecksum++
}

func (m *dbRig) held(host int) []string {
	return slices.Sorted(maps.Keys(m.cloud.providers[id(host)].allocations))
}
