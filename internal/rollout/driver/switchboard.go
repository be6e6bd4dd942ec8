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
)

// followInterval is how soon a replica sees what another has switched.
const followInterval = 500 * time.Millisecond

// switched is a row of the table rollout-hosts: a host whose state is not the
// file's. It lapses when the file's changes, so an operator's edit has the last word.
type switched struct {
	Host string    `json:"host"`
	File hostState `json:"file"`
	Now  hostState `json:"now"`
}

type hostState struct {
	Enabled bool `json:"enabled"`
	Up      bool `json:"up"`
}

// Switchboard is an inventory, as a source, with the hosts that rollouts have
// enabled or disabled. It never writes to the file.
type Switchboard struct {
	*inventory.Inventory
	records *store.Records[switched]
	inFile  map[string]hostState

	mu        sync.Mutex
	sink      hoststate.Sink
	published map[string]hostState
}

// NewSwitchboard reads nothing yet.
func NewSwitchboard(file *inventory.Inventory, tables store.Tables) *Switchboard {
	b := &Switchboard{Inventory: file, records: store.NewRecords[switched](tables, "rollout-hosts"), inFile: map[string]hostState{}}
	for i := range file.Cloud.Hosts {
		h := &file.Cloud.Hosts[i]
		b.inFile[h.Name] = hostState{Enabled: h.Enabled, Up: h.Up}
	}
	return b
}

// Run publishes nothing until it has read the store, and then follows it.
func (b *Switchboard) Run(ctx context.Context, sink hoststate.Sink) error {
	b.mu.Lock()
	b.sink = sink
	b.mu.Unlock()
	for {
		_ = b.publish(ctx, func(*store.Tx[switched]) {}) // The scheduler reports a store that is down.
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
		}
	}
}

// SetEnabled also brings up a host that it enables.
func (b *Switchboard) SetEnabled(ctx context.Context, host string, enabled bool) error {
	return b.publish(ctx, func(tx *store.Tx[switched]) {
		row, found := tx.Get(host)
		if !found {
			row = switched{Host: host, File: b.inFile[host], Now: b.inFile[host]}
		}
		if row.Now = (hostState{Enabled: enabled, Up: enabled || row.Now.Up}); row.Now == row.File {
			tx.Delete(host)
		} else {
			tx.Put(host, row)
		}
	})
}

func (b *Switchboard) publish(ctx context.Context, edit func(*store.Tx[switched])) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	states := map[string]hostState{}
	err := b.records.Update(ctx, func(tx *store.Tx[switched]) error {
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
