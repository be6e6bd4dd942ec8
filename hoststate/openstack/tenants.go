package openstack

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/support/texts"
)

const (
	// auditInterval is twice the default time between a compute node's audits of its resources.
	auditInterval = 2 * time.Minute
	// unknownGrace is how long a claim on an id that Nova does not know is given to reach Placement.
	unknownGrace = 2 * time.Second
)

// tenants are the instances that hold allocations on a node.
type tenants struct {
	instances []string
	// arriving are not counted by the node's row yet. loose have no reason in Nova to hold their allocation.
	arriving, loose []string
	// moving says that one is on its way here or away, so that the node is looked at in each refresh.
	moving bool
}

// sortOut judges the consumers of a tree by what its cell knows of them or, failing that, the API database.
func sortOut(tree []*provider, n *node, known map[string]novadb.Consumer, places map[string]novadb.Place) (t tenants) {
	var consumers []string
	for _, p := range tree {
		consumers = append(consumers, p.consumers...)
	}
	consumers = texts.Set(consumers)
	for _, id := range consumers {
		c, inCell := known[id]
		var arriving, loose bool
		switch place := places[id]; {
		case !inCell: // The conductor is yet to create it, or to copy it from another cell.
			arriving = place.Building || place.Cell != ""
			loose = !place.Building
		case c.Instance != id:
			loose = !c.Migration.Open
		case c.Deleted:
			loose = true
		default:
			arriving = n.awaits(c, slices.Contains(consumers, c.Migration.UUID))
			loose = !arriving && !c.Migration.Open && !n.is(c.Host, c.Node)
		}
		instance := cmp.Or(c.Instance, id)
		if t.instances = append(t.instances, instance); arriving {
			t.arriving = append(t.arriving, instance)
		}
		if loose {
			t.loose = append(t.loose, instance)
		}
		t.moving = t.moving || arriving || c.Migration.Open && !c.Deleted
	}
	t.instances = texts.Set(t.instances)
	return t
}

// awaits reports whether the node's row may not count an instance that has an allocation on it. A resource
// tracker sets the instance's host before it writes the row, so only the step after its claim is proof.
// holdsSource says that the instance's migration has an allocation here too.
func (n *node) awaits(c novadb.Consumer, holdsSource bool) bool {
	move, here := c.Migration, n.is(c.Host, c.Node)
	toHere := n.is(move.DestHost, move.DestNode)
	switch {
	case c.VMState == "building":
		return !here || c.TaskState == "" || c.TaskState == "scheduling"
	case c.VMState == "shelved_offloaded":
		return c.TaskState != "" // Unshelving has one task state from before the claim to the end.
	case move.Open && n.is(move.SourceHost, move.SourceNode) && !holdsSource:
		return false
	case move.Open && !toHere:
		return true
	case move.Type == "live-migration" && toHere && !move.Claimed && n.hasDevices():
		// Without NUMA nothing is claimed but SR-IOV ports, which the row shows only from the next audit.
		return move.Open ||
			move.Status == "completed" && !n.updatedAt.After(move.UpdatedAt) && time.Since(move.UpdatedAt) < auditInterval
	case !move.Open:
		return false
	case move.Type == "evacuation":
		return !here && c.TaskState != "rebuild_block_device_mapping" && c.TaskState != "rebuild_spawning"
	}
	return move.Status == "accepted" || move.Status == "pre-migrating"
}

// gone finds the pending instances that will never appear. It never fails: a claim about which Nova
// cannot tell is kept until it can. began is when the refresh did.
func (m *mirror) gone(ctx context.Context, pending []hoststate.Pending, began time.Time) (gone []string) {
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
	m.mu.Lock()
	for _, r := range m.records {
		for _, id := range r.instances {
			delete(sought, id)
		}
	}
	for id := range m.cells {
		reached[id] = m.reaches(id)
	}
	m.mu.Unlock()

	places, err := m.db.Locate(ctx, slices.Collect(maps.Keys(sought)))
	if err != nil {
		m.options.Logger.Debug("cannot look up the pending instances", "error", err)
		return nil
	}
	byCell := map[string][]string{}
	for id, p := range sought {
		switch place, known := places[id]; {
		case place.Building:
		case place.Buried || !known && p.Accepted && began.Sub(p.Since) > unknownGrace:
			gone = append(gone, id)
		case reached[place.Cell]:
			byCell[place.Cell] = append(byCell[place.Cell], id)
		}
	}
	for cell, ids := range byCell {
		found, err := m.db.Consumers(ctx, cell, ids)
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
