package openstack

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/support/texts"
)

// maxMarks is how many calls of [Source.MarkChanged] can wait for the next refresh.
const maxMarks = 4096

type (
	mappingTable   = *novadb.Table[map[string]string]
	aggregateTable = *novadb.Table[[]novadb.Aggregate]
	groupTable     = *novadb.Table[[]novadb.Group]
)

// databases is what a dbReader needs of [novadb.Cells].
type databases interface {
	List(ctx context.Context) ([]*novadb.Cell, error)
	HostMappings(ctx context.Context, last mappingTable) (mappingTable, error)
	Aggregates(ctx context.Context, last aggregateTable) (aggregateTable, error)
	Groups(ctx context.Context, last groupTable) (groupTable, error)
	InstanceMappings(ctx context.Context, ids []string) (map[string]novadb.Mapping, error)

	Poll(ctx context.Context, cell string, since time.Time) (novadb.PollResult, error)
	Nodes(ctx context.Context, cell string, ids []string) (map[string]*novadb.Node, error)
	Consumers(ctx context.Context, cell string, ids []string) (map[string]novadb.Consumer, error)
	ImageProperties(ctx context.Context, cell string, ids []string) (map[string]map[string]string, error)
}

// dbReader reads the hosts from Nova's databases and Placement. A refresh has four steps:
//
//  1. pollCells reads a fingerprint of every compute node, which is cheap.
//  2. planReads picks the nodes that may have changed.
//  3. readNodes reads those in full, in Placement too.
//  4. publish sends the hosts that have changed to the sink.
type dbReader struct {
	api     *openstack.Session
	db      databases
	options Options
	sink    hoststate.Sink
	pools   func(context.Context) []hoststate.Pool
	// marks carries the hosts of [Source.MarkChanged] to the next refresh.
	marks chan string
	// polls has those in progress. One may outlast the refresh that began it.
	polls sync.WaitGroup

	// These are for the goroutine that refreshes.
	hostMappings mappingTable
	listing      providerList
	// markedHosts holds the hosts that came through marks, until a refresh succeeds.
	markedHosts map[string]bool

	// mu is never held during a call to the cloud.
	mu      sync.Mutex
	cells   map[string]*cell
	states  map[string]*nodeState // By the node's UUID, which is that of its root provider.
	sharing sharing
	// groups is never older than any node's state, as Nova adds a member before it allocates for it.
	groups       groupTable
	groupsReadAt time.Time
	aggregates   aggregateTable
	out          published
}

func newDBReader(s *Source, sink hoststate.Sink, pools func(context.Context) []hoststate.Pool) *dbReader {
	return &dbReader{
		api: s.api, db: s.databases, options: s.options, sink: sink, pools: pools,
		marks: make(chan string, maxMarks), markedHosts: map[string]bool{},
		cells: map[string]*cell{}, states: map[string]*nodeState{},
		out: published{changed: map[string]bool{}},
	}
}

func (d *dbReader) refresh(ctx context.Context, urgent bool) error {
	began := time.Now()
	pending, err := d.readChanges(ctx, urgent)
	if err == nil && d.out.observedAt.IsZero() && time.Since(began) > d.options.RefreshInterval {
		// A long first load would be stale when it is published. What has changed meanwhile is quick to read.
		began = time.Now()
		pending, err = d.readChanges(ctx, urgent)
	}
	if err != nil {
		return err
	}
	gone, pools := d.gone(ctx, pending, began), d.pools(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.recordCellHealth(began)
	d.publishRefresh(began, pools, gone)
	return nil
}

// readChanges brings the nodes' states up to date, and returns the claims that were pending before.
// It keeps what it has read even if it fails, so the next has less to do.
func (d *dbReader) readChanges(ctx context.Context, urgent bool) ([]hoststate.Pending, error) {
	pending := d.sink.Pending()
	for range len(d.marks) {
		if host := <-d.marks; d.hostMappings != nil && d.hostMappings.Rows[host] != "" {
			d.markedHosts[host] = true
		}
	}
	nodes, err := d.pollCells(ctx)
	if err != nil {
		return nil, err
	}
	listed := urgent || d.out.observedAt.IsZero() || d.listing.due(nodes)
	if listed {
		if err := d.refreshProviderList(ctx, nodes); err != nil {
			return nil, err
		}
	}
	reads, err := d.applySummaries(ctx, d.planReads(nodes, pending, listed, urgent))
	if err != nil {
		return nil, err
	}
	if err := d.readNodes(ctx, reads, d.workers(reads, urgent)); err != nil {
		return nil, err
	}
	aggregates, err := d.db.Aggregates(ctx, d.aggregates)
	if err != nil {
		return nil, err
	}
	clear(d.markedHosts)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.aggregates = aggregates
	return pending, nil
}

// workers is how many nodes to read at once. It leaves most of Placement to the scheduling calls,
// unless there is much to read or somebody waits.
func (d *dbReader) workers(reads []*nodeRead, urgent bool) int {
	const readsPerWorker = 128
	if urgent || d.out.observedAt.IsZero() {
		return d.options.Concurrency
	}
	inPlacement := 0
	for _, read := range reads {
		if read.depth > rowOnly {
			inPlacement++
		}
	}
	return min(max(inPlacement/readsPerWorker, 1), d.options.Concurrency)
}

func (d *dbReader) refreshHosts(ctx context.Context, names []string) error {
	var reads []*nodeRead
	d.mu.Lock()
	for _, name := range texts.Set(slices.Clone(names)) {
		if old := d.states[d.out.byName[name]]; old != nil && d.reachable(old.cell) {
			reads = append(reads, &nodeRead{id: old.id, cell: old.cell, old: old, polled: old.polled, depth: withTree})
		}
	}
	d.mu.Unlock()
	if len(reads) == 0 {
		return nil
	}
	if err := d.readNodes(ctx, reads, d.options.Concurrency); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.publish(hoststate.Change{})
	return nil
}

// lastCloud is a sink that keeps the cloud of a single refresh.
type lastCloud struct{ *hoststate.Cloud }

func (l *lastCloud) Replace(cloud *hoststate.Cloud) { l.Cloud = cloud }
func (l *lastCloud) Update(hoststate.Change)        {}
func (l *lastCloud) Pending() []hoststate.Pending   { return nil }

func readOnce(ctx context.Context, s *Source) (*hoststate.Cloud, error) {
	var last lastCloud
	d := newDBReader(s, &last, func(context.Context) []hoststate.Pool { return nil })
	defer d.polls.Wait()
	err := d.refresh(ctx, false)
	for _, c := range d.cells {
		err = errors.Join(err, c.failure)
	}
	return last.Cloud, err
}
