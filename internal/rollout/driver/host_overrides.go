package driver

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/wait"
)

// followInterval is how soon a replica sees what another has override.
const followInterval = 500 * time.Millisecond

// override is a row of the table rollout-hosts: a host whose state is not the
// file's. It lapses when the file's changes, so an operator's edit has the last word.
type override struct {
	Host string    `json:"host"`
	File hostState `json:"file"`
	Now  hostState `json:"now"`
}

type hostState struct {
	Enabled bool `json:"enabled"`
	Up      bool `json:"up"`
}

// HostOverrides is an inventory, as a source, with the hosts that rollouts have
// enabled or disabled. It never writes to the file.
type HostOverrides struct {
	*inventory.Inventory
	records *store.Records[override]
	inFile  map[string]hostState

	mu        sync.Mutex
	sink      hoststate.Sink
	published map[string]hostState
}

// NewHostOverrides reads nothing yet.
func NewHostOverrides(file *inventory.Inventory, tables store.Tables) *HostOverrides {
	b := &HostOverrides{
		Inventory: file, records: store.NewRecords[override](tables, "rollout-hosts"), inFile: map[string]hostState{},
	}
	for i := range file.Cloud.Hosts {
		h := &file.Cloud.Hosts[i]
		b.inFile[h.Name] = hostState{Enabled: h.Enabled, Up: h.Up}
	}
	return b
}

// Run publishes nothing until it has read the store, and then follows it.
func (b *HostOverrides) Run(ctx context.Context, sink hoststate.Sink) error {
	b.mu.Lock()
	b.sink = sink
	b.mu.Unlock()
	for ok := true; ok; ok = wait.Sleep(ctx, followInterval) {
		_ = b.publish(ctx, func(*store.Tx[override]) {}) // The scheduler reports a store that is down.
	}
	return nil
}

// SetEnabled also brings up a host that it enables.
func (b *HostOverrides) SetEnabled(ctx context.Context, host string, enabled bool) error {
	return b.publish(ctx, func(tx *store.Tx[override]) {
		row, found := tx.Get(host)
		if !found {
			row = override{Host: host, File: b.inFile[host], Now: b.inFile[host]}
		}
		if row.Now = (hostState{Enabled: enabled, Up: enabled || row.Now.Up}); row.Now == row.File {
			tx.Delete(host)
		} else {
			tx.Put(host, row)
		}
	})
}

func (b *HostOverrides) publish(ctx context.Context, edit func(*store.Tx[override])) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	states := map[string]hostState{}
	err := b.records.Update(ctx, func(tx *store.Tx[override]) error {
		clear(states)
		edit(tx)
		for _, row := range tx.List("") {
			if inFile, listed := b.inFile[row.Host]; inFile == row.File {
				states[row.Host] = row.Now
			} else if listed {
				tx.Delete(row.Host)
			}
		}
		return nil
	})
	if err != nil || b.sink == nil || b.published != nil && maps.Equal(states, b.published) {
		return err
	}
	cloud := b.Cloud
	if cloud.ObservedAt = time.Now(); len(states) > 0 {
		cloud.Hosts = slices.Clone(cloud.Hosts)
	}
	for i := range cloud.Hosts {
		if state, found := states[cloud.Hosts[i].Name]; found {
			cloud.Hosts[i].Enabled, cloud.Hosts[i].Up = state.Enabled, state.Up
		}
	}
	b.sink.Replace(&cloud)
	b.published = states
	return nil
}
