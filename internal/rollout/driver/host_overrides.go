package driver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/wait"
)

// followInterval is how soon a replica sees what another has overridden.
const followInterval = 500 * time.Millisecond

// override is a row of the table rollout-hosts: a host whose state is not the
// file's. It lapses when the file's changes, so an operator's edit has the last word.
type override struct {
	Host string    `json:"host"`
	File hostState `json:"file"`
	Now  hostState `json:"now"`
	// Reason is why a rollout has disabled it. A row of an earlier release has none.
	Reason string `json:"reason,omitempty"`
}

type hostState struct {
	Enabled bool `json:"enabled"`
	Up      bool `json:"up"`
}

// HostOverrides is an inventory, as a source, with the hosts that rollouts have
// enabled or disabled, and the servers that they have moved. It never writes to the file.
type HostOverrides struct {
	*inventory.Inventory
	records *store.Records[override]
	hosts   map[string]*hoststate.Host
	pools   map[string]*hoststate.Pool
	servers *fileServers

	mu        sync.Mutex
	sink      hoststate.Sink
	published map[string]hostState
	// loads is as many of the servers' loads as have been published.
	loads int
}

// NewHostOverrides reads nothing yet.
func NewHostOverrides(file *inventory.Inventory, tables store.Tables) *HostOverrides {
	b := &HostOverrides{
		Inventory: file, records: store.NewRecords[override](tables, "rollout-hosts"),
		hosts: map[string]*hoststate.Host{}, pools: map[string]*hoststate.Pool{},
	}
	for i := range file.Cloud.Hosts {
		b.hosts[file.Cloud.Hosts[i].Name] = &file.Cloud.Hosts[i]
	}
	for i := range file.Cloud.Pools {
		b.pools[file.Cloud.Pools[i].Name] = &file.Cloud.Pools[i]
	}
	b.servers = newFileServers(file, b.hosts, tables)
	return b
}

// row returns a host's override, or one that changes nothing.
func (b *HostOverrides) row(tx *store.Tx[override], h *hoststate.Host) override {
	inFile := hostState{Enabled: h.Enabled, Up: h.Up}
	if row, found := tx.Get(h.Name); found && row.File == inFile {
		return row
	}
	return override{Host: h.Name, File: inFile, Now: inFile}
}

// Run publishes nothing until it has read the store, and then follows it.
func (b *HostOverrides) Run(ctx context.Context, sink hoststate.Sink) error {
	b.mu.Lock()
	b.sink = sink
	b.mu.Unlock()
	for ok := true; ok; ok = wait.Sleep(ctx, followInterval) {
		_ = b.follow(ctx) // The scheduler reports a store that is down.
	}
	return nil
}

func (b *HostOverrides) follow(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	states := map[string]hostState{}
	err := b.records.Update(ctx, func(tx *store.Tx[override]) error {
		clear(states)
		for _, row := range tx.List("") {
			if h := b.hosts[row.Host]; h != nil && row.File == (hostState{Enabled: h.Enabled, Up: h.Up}) {
				states[row.Host] = row.Now
			} else if h != nil {
				tx.Delete(row.Host)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := b.servers.refresh(ctx); err != nil {
		return err
	}
	loads := b.servers.loaded()
	if b.published != nil && maps.Equal(states, b.published) && loads == b.loads {
		return nil
	}
	b.published, b.loads = states, loads
	cloud := b.Cloud
	if cloud.ObservedAt = time.Now(); len(states)+len(b.servers.sized) > 0 {
		cloud.Hosts = slices.Clone(cloud.Hosts)
		for i := range cloud.Hosts {
			cloud.Hosts[i] = b.publishedHost(cloud.Hosts[i].Name)
		}
	}
	b.sink.Replace(&cloud)
	return nil
}

// Services has one for each host. The hosts of a file send no heartbeat.
func (b *HostOverrides) Services(ctx context.Context, host string) ([]rollout.Service, error) {
	h := b.hosts[host]
	if h == nil {
		return nil, nil
	}
	var row override
	err := b.records.Update(ctx, func(tx *store.Tx[override]) error { row = b.row(tx, h); return nil })
	service := rollout.Service{ID: host, Host: host, Enabled: row.Now.Enabled}
	if !service.Enabled && (row.Reason != "" || row.File.Enabled) {
		service.Reason = cmp.Or(row.Reason, rollout.ReasonRollout)
	} else if !service.Enabled {
		service.Reason = "the inventory file disables it"
	}
	return []rollout.Service{service}, err
}

// set stores a host's state, and publishes just that host, with its pools of these names.
// It also brings up a host that it enables.
func (b *HostOverrides) set(ctx context.Context, service rollout.Service, pools []string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	h := b.hosts[service.Host]
	var row override
	unchanged := false
	if err := b.records.Update(ctx, func(tx *store.Tx[override]) error {
		row = b.row(tx, h)
		row.Now, row.Reason = hostState{Enabled: service.Enabled, Up: service.Enabled || row.Now.Up}, service.Reason
		if unchanged = row.Now == row.File && row.Reason == ""; unchanged {
			tx.Delete(h.Name)
		} else {
			tx.Put(h.Name, row)
		}
		return nil
	}); err != nil || b.published == nil {
		return err
	}
	update := hoststate.HostUpdate{Host: b.publishedHost(h.Name)}
	update.Host.Enabled, update.Host.Up = row.Now.Enabled, row.Now.Up
	for _, name := range pools {
		update.Pools = append(update.Pools, *b.pools[name])
	}
	b.sink.Update(hoststate.Change{Hosts: []hoststate.HostUpdate{update}})
	if b.published[h.Name] = row.Now; unchanged {
		delete(b.published, h.Name)
	}
	return nil
}

// publishedHost needs the lock.
func (b *HostOverrides) publishedHost(name string) hoststate.Host {
	h := b.servers.host(name)
	if state, found := b.published[name]; found {
		h.Enabled, h.Up = state.Enabled, state.Up
	}
	return h
}

// moveServer stores the host of a server whose size the file gives, and publishes the two hosts that change.
func (b *HostOverrides) moveServer(ctx context.Context, id, to string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	from := b.servers.hostOf(id)
	if err := b.servers.move(ctx, id, to); err != nil || b.published == nil {
		return err
	}
	b.sink.Update(hoststate.Change{Hosts: []hoststate.HostUpdate{
		{Host: b.publishedHost(from), KeepPools: true}, {Host: b.publishedHost(to), KeepPools: true},
	}})
	return nil
}
