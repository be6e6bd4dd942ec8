package selection_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/selection"
	"github.com/berth/berth/internal/store"
)

type resources = map[string]map[string]int64

// cloud is Placement, Nova's databases and the source at once. A host's provider has the host's name.
// The host state follows it only when it is refreshed.
type cloud struct {
	*selection.Selector
	t      require.TestingT
	tables store.Tables

	mu         sync.Mutex
	hosts      []hoststate.Host
	aggregates []hoststate.Aggregate
	consumers  map[string]placement.Consumer
	instances  map[string]novadb.Instance
	lostCell   string
	action     novadb.Action
	// slowAnswers is how many questions about services fail. onInService runs once, before the next.
	slowAnswers int
	onInService func()
	// offered lists the hosts that Placement gives as candidates.
	offered []string
	// onSet, if not nil, stands between a write and its effect.
	onSet    func(apply func() error) error
	calls    []string
	outcomes []scheduler.Outcome
}

type noCinder struct{ hoststate.Catalog }

func (noCinder) Volume(context.Context, string) (*hoststate.Volume, error) { return nil, errDown }

type cleaner interface {
	require.TestingT
	Cleanup(func())
}

func host(name string, memoryMB int64) hoststate.Host {
	return hoststate.Host{
		Name: name, HypervisorHostname: name + ".example.org", ProviderID: name, Cell: "one", Enabled: true, Up: true,
		MemoryMB: hoststate.Resource{Total: memoryMB, AllocationRatio: 1},
	}
}

func newCloud(t cleaner, configure func(*config.Config), hosts ...hoststate.Host) *cloud {
	cfg := config.Default()
	if cfg.NovaRPC.Mode = config.RPCServe; configure != nil {
		configure(cfg)
	}
	chain, _, err := policy.Build(cfg, nil, nil)
	require.NoError(t, err)
	c := &cloud{
		t: t, tables: store.NewMemory(), hosts: hosts,
		consumers: map[string]placement.Consumer{}, instances: map[string]novadb.Instance{},
	}
	log := slog.New(slog.DiscardHandler)
	s := scheduler.New(scheduler.Options{
		Chain: chain, Catalog: noCinder{}, Store: c.tables, Settings: policy.Settings(cfg), Logger: log,
		Observe: func(o scheduler.Outcome) { c.locked(func() { c.outcomes = append(c.outcomes, o) }) },
	})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	t.Cleanup(func() { cancel(); require.NoError(t, <-done) })
	c.Selector = selection.New(selection.Options{
		Scheduler: s, Placement: c, Nova: c, Source: c, Store: c.tables, Timeout: time.Minute, Log: log,
	})
	require.NoError(t, c.Refresh(ctx))
	require.NoError(t, s.WaitReady(ctx))
	c.calls = nil
	return c
}

func (c *cloud) locked(do func()) { c.mu.Lock(); defer c.mu.Unlock(); do() }

func (c *cloud) note(call string) { c.locked(func() { c.calls = append(c.calls, call) }) }

func (c *cloud) MarkChanged(string) {}

func (c *cloud) RefreshHosts(ctx context.Context, _ ...string) error { return c.Refresh(ctx) }

func (c *cloud) Refresh(context.Context) error {
	c.note("refresh")
	c.mu.Lock()
	defer c.mu.Unlock()
	state := &hoststate.Cloud{Live: true, ObservedAt: time.Now(), Aggregates: c.aggregates}
	for _, h := range c.hosts {
		h.MemoryMB.Used = usedOn(c.consumers, h.Name)
		for id, consumer := range c.consumers {
			if consumer.Resources[h.Name] != nil {
				if h.Instances = append(h.Instances, id); c.instances[id].Building {
					h.Arriving = append(h.Arriving, id)
				}
			}
		}
		stock := map[string]hoststate.Inventory{hoststate.ClassMemoryMB: {Resource: h.MemoryMB, MinUnit: 1, StepSize: 1}}
		for class, resource := range h.Resources {
			stock[class] = hoststate.Inventory{Resource: resource, MinUnit: 1, StepSize: 1}
		}
		h.Providers = []hoststate.Provider{{ID: h.Name, Inventories: stock, Traits: h.Traits}}
		state.Hosts = append(state.Hosts, h)
	}
	c.Scheduler.Replace(state)
	return nil
}

func usedOn(consumers map[string]placement.Consumer, host string) (memoryMB int64) {
	for _, consumer := range consumers {
		memoryMB += consumer.Resources[host][hoststate.ClassMemoryMB]
	}
	return memoryMB
}

func (c *cloud) Instances(context.Context, []string) (all map[string]novadb.Instance, _ error) {
	c.locked(func() { all = maps.Clone(c.instances) })
	return all, nil
}

func (c *cloud) Action(context.Context, string, string, string) (novadb.Action, error) {
	return c.action, nil
}

var errDown = errors.New("no answer")

func (c *cloud) InService(_ context.Context, cell, name string) (bool, error) {
	if hook := c.onInService; hook != nil {
		c.onInService = nil
		hook()
	}
	if c.slowAnswers > 0 {
		c.slowAnswers--
		return false, errDown
	}
	if cell == c.lostCell {
		return false, errDown
	}
	return slices.ContainsFunc(c.hosts, func(h hoststate.Host) bool { return h.ServiceHost() == name && h.Enabled }), nil
}

func (c *cloud) Get(_ context.Context, id string) (consumer placement.Consumer, _ error) {
	c.note("get")
	c.locked(func() { consumer = c.consumers[id] })
	return consumer, nil
}

func (c *cloud) Set(_ context.Context, wanted map[string]placement.Consumer) error {
	c.note("set")
	apply := func() (err error) {
		c.locked(func() { err = c.apply(wanted) })
		return err
	}
	if c.onSet != nil {
		return c.onSet(apply)
	}
	return apply()
}

func (c *cloud) apply(wanted map[string]placement.Consumer) error {
	next := maps.Clone(c.consumers)
	for id, consumer := range wanted {
		if consumer.Generation != next[id].Generation {
			return placement.ErrConsumerChanged
		}
		consumer.Generation = new(int64) // Each is another.
		if next[id] = consumer; len(consumer.Resources) == 0 {
			delete(next, id)
		}
	}
	for _, h := range c.hosts {
		if usedOn(next, h.Name) > h.MemoryMB.Total {
			return &placement.NoRoom{ProviderID: h.Name}
		}
	}
	c.consumers = next
	return nil
}

func (c *cloud) Candidates(_ context.Context, queries []url.Values) (map[string][]hoststate.Allocation, error) {
	c.note("candidates")
	byRoot := map[string][]hoststate.Allocation{}
	for _, name := range c.offered {
		if tree := queries[0].Get("in_tree"); tree == "" || tree == name {
			byRoot[name] = []hoststate.Allocation{{Resources: on(name, 100)}}
		}
	}
	return byRoot, nil
}

func on(host string, memoryMB int64) resources {
	return resources{host: {hoststate.ClassMemoryMB: memoryMB}}
}

// allocate gives a consumer allocations behind Berth's back.
func (c *cloud) allocate(id string, held resources) {
	c.locked(func() { c.consumers[id] = placement.Consumer{Resources: held, Generation: new(int64)} })
}

// call asks for hosts for instances that Nova is at work on. It is past due as soon as it is answered.
func (c *cloud) call(memoryMB int64, ids ...string) *selection.Call {
	spec := &novaobject.Spec{InstanceID: ids[0], UserID: "alice", NumInstances: len(ids)}
	spec.Flavor.MemoryMB, spec.ProjectID, spec.Topology = memoryMB, "alpha", &hoststate.TopologyRequest{}
	c.locked(func() {
		for _, id := range ids {
			instance := c.instances[id]
			instance.Building, instance.Busy = !instance.Exists, instance.Exists
			c.instances[id] = instance
		}
	})
	return &selection.Call{ID: uuid.NewString(), Spec: spec, InstanceIDs: ids, Alternates: true}
}

// rest ends Nova's work on an instance. Without a host it is gone.
func (c *cloud) rest(id, host string) {
	c.locked(func() {
		if delete(c.instances, id); host != "" {
			c.instances[id] = novadb.Instance{Exists: true, Host: host, Node: host + ".example.org"}
		}
	})
}

// choose returns each instance's hosts, as in "a,b c,b".
func (c *cloud) choose(call *selection.Call) string {
	answer, err := c.Select(context.Background(), call)
	require.NoError(c.t, err)
	var lists []string
	for _, selections := range answer {
		var names []string
		for _, s := range selections {
			names = append(names, s.ProviderID)
		}
		lists = append(lists, strings.Join(names, ","))
	}
	return strings.Join(lists, " ")
}

// refuse returns the reason that a tenant is given.
func (c *cloud) refuse(call *selection.Call, code scheduler.Code) string {
	_, err := c.Select(context.Background(), call)
	failure, _ := errors.AsType[*scheduler.Error](err)
	require.Equal(c.t, code, scheduler.CodeOf(err), fmt.Sprint(err))
	return failure.Public
}
