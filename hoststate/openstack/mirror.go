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
)

// maxTouches is how many calls of [Source.Touch] one refresh takes in.
const maxTouches = 4096

type (
	mappingTable   = *novadb.Table[map[string]string]
	aggregateTable = *novadb.Table[[]novadb.Aggregate]
	groupTable     = *novadb.Table[[]novadb.Group]
)

// databases is what a mirror needs of [novadb.Cells].
type databases interface {
	List(ctx context.Context) ([]*novadb.Cell, error)
	HostMappings(ctx context.Context, last mappingTable) (mappingTable, error)
	Aggregates(ctx context.Context, last aggregateTable) (aggregateTable, error)
	Groups(ctx context.Context, last groupTable) (groupTable, error)
	Locate(ctx context.Context, ids []string) (map[string]novadb.Place, error)

	Survey(ctx context.Context, cell string, since time.Time) (novadb.Survey, error)
	Nodes(ctx context.Context, cell string, ids []string) (map[string]*novadb.Node, error)
	Consumers(ctx context.Context, cell string, ids []string) (map[string]novadb.Consumer, error)
	ImageProperties(ctx context.Context, cell string, ids []string) (map[string]map[string]string, error)
}

// mirror follows a cloud through Nova's databases. A refresh surveys the cells, which is cheap, and
// then looks closely, in Placement too, only at the nodes that may have changed.
type mirror struct {
	api     *openstack.Session
	db      databases
	options Options
	sink    hoststate.Sink
	pools   func(context.Context) []hoststate.Pool
	touched chan string
	surveys sync.WaitGroup

	// These are for the goroutine that refreshes.
	mappings mappingTable
	listing  listing
	// unread holds the hosts that were touched, until a refresh succeeds.
	unread map[string]bool

	// mu is never held during a call to the cloud.
	mu      sync.Mutex
	cells   map[string]*cell
	records map[string]*record // By the node's UUID, which is that of its root provider.
	sharing sharing
	// groups is never older than any record, as Nova adds a member before it allocates for it.
	groups       groupTable
	groupsReadAt time.Time
	aggregates   aggregateTable
	out          publication
}

func newMirror(s *Source, sink hoststate.Sink, pools func(context.Context) []hoststate.Pool) *mirror {
	return &mirror{
		api: s.api, db: s.databases, options: s.options, sink: sink, pools: pools,
		touched: make(chan string, maxTouches), unread: map[string]bool{},
		cells: map[string]*cell{}, records: map[string]*record{}, out: publication{changed: map[string]bool{}},
	}
}

func (m *mirror) refresh(ctx context.Context, urgent bool) error {
	began := time.Now()
	pending, err := m.catchUp(ctx, urgent)
	if err == nil && m.out.observedAt.IsZero() && time.Since(began) > m.options.RefreshInterval {
		// A long first load would be stale on arrival. What has changed meanwhile is quick to read.
		began = time.Now()
		pending, err = m.catchUp(ctx, urgent)
	}
	if err != nil {
		return err
	}
	gone, pools := m.gone(ctx, pending, began), m.pools(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.concludeCells(began)
	m.publishRefresh(began, pools, gone)
	return nil
}

// catchUp brings the records up to date, and returns the claims that were pending before.
// It keeps what it has read even if it fails, so the next has less to do.
func (m *mirror) catchUp(ctx context.Context, urgent bool) ([]hoststate.Pending, error) {
	pending := m.sink.Pending()
	for range len(m.touched) {
		if host := <-m.touched; m.mappings != nil && m.mappings.Rows[host] != "" {
			m.unread[host] = true
		}
	}
	nodes, err := m.survey(ctx)
	if err != nil {
		return nil, err
	}
	listed := urgent || m.out.observedAt.IsZero() || m.listing.due(nodes)
	if listed {
		if err := m.list(ctx, nodes); err != nil {
			return nil, err
		}
	}
	looks, err := m.summarize(ctx, m.choose(nodes, pending, listed, urgent))
	if err != nil {
		return nil, err
	}
	if err := m.inspect(ctx, looks, m.workers(looks, urgent)); err != nil {
		return nil, err
	}
	aggregates, err := m.db.Aggregates(ctx, m.aggregates)
	if err != nil {
		return nil, err
	}
	clear(m.unread)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.aggregates = aggregates
	return pending, nil
}

// workers leaves most of Placement to the scheduling calls, unless there is much to read or somebody waits.
func (m *mirror) workers(looks []*look, urgent bool) int {
	const looksPerWorker = 128
	if urgent || m.out.observedAt.IsZero() {
		return m.options.Concurrency
	}
	reads := 0
	for _, l := range looks {
		if l.depth > rowOnly {
			reads++
		}
	}
	return min(max(reads/looksPerWorker, 1), m.options.Concurrency)
}

func (m *mirror) refreshHosts(ctx context.Context, names []string) error {
	var looks []*look
	m.mu.Lock()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if old := m.records[m.out.byName[name]]; old != nil && m.reaches(old.cell) {
			looks = append(looks, &look{id: old.id, cell: old.cell, old: old, surveyed: old.surveyed, depth: withTree})
		}
	}
	m.mu.Unlock()
	if len(looks) == 0 {
		return nil
	}
	if err := m.inspect(ctx, looks, m.options.Concurrency); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.publish(hoststate.Change{})
	return nil
}

// lastCloud is a sink for one refresh.
type lastCloud struct{ *hoststate.Cloud }

func (l *lastCloud) Replace(cloud *hoststate.Cloud) { l.Cloud = cloud }
func (l *lastCloud) Update(hoststate.Change)        {}
func (l *lastCloud) Pending() []hoststate.Pending   { return nil }

func readOnce(ctx context.Context, s *Source) (*hoststate.Cloud, error) {
	var last lastCloud
	m := newMirror(s, &last, func(context.Context) []hoststate.Pool { return nil })
	defer m.surveys.Wait()
	err := m.refresh(ctx, false)
	for _, c := range m.cells {
		err = errors.Join(err, c.lost)
	}
	return last.Cloud, err
}
