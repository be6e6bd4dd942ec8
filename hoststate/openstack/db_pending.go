package openstack

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

// unknownGrace is how long a claim on an id that Nova does not know is given to reach Placement.
const unknownGrace = 2 * time.Second

// gone finds the pending instances that will never appear. It never fails: a claim that cannot be
// looked up is kept until it can. began is the start of the refresh.
func (d *dbReader) gone(ctx context.Context, pending []hoststate.Pending, began time.Time) (gone []string) {
	ctx, cancel := context.WithTimeout(ctx, pendingTimeout)
	defer cancel()
	sought, reached := map[string]hoststate.Pending{}, map[string]bool{}
	for _, p := range pending {
		if isUUID(p.InstanceID) {
			sought[p.InstanceID] = p
		}
	}
	if len(sought) == 0 {
		return nil
	}
	d.mu.Lock()
	for _, state := range d.states {
		for _, id := range state.instances {
			delete(sought, id)
		}
	}
	for id := range d.cells {
		reached[id] = d.reachable(id)
	}
	d.mu.Unlock()

	mappings, err := d.db.InstanceMappings(ctx, slices.Collect(maps.Keys(sought)))
	if err != nil {
		d.options.Logger.Debug("cannot look up the pending instances", "error", err)
		return nil
	}
	byCell := map[string][]string{}
	for id, p := range sought {
		switch mapping, known := mappings[id]; {
		case mapping.Building:
		case mapping.InCell0 || !known && p.Accepted && began.Sub(p.Since) > unknownGrace:
			gone = append(gone, id)
		case reached[mapping.Cell]:
			byCell[mapping.Cell] = append(byCell[mapping.Cell], id)
		}
	}
	for cell, ids := range byCell {
		found, err := d.db.Consumers(ctx, cell, ids)
		for _, id := range ids {
			// A failed server that has a host holds room there, as the next refresh will show.
			c, exists := found[id]
			if err == nil && (!exists || c.Deleted || c.VMState == "error" && c.Host == "" && c.TaskState == "") {
				gone = append(gone, id)
			}
		}
	}
	return texts.Set(gone)
}
