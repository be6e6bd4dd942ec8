package openstack

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/internal/support/texts"
)

// auditInterval is twice the default time between a compute node's audits of its resources.
const auditInterval = 2 * time.Minute

// nodeInstances are the instances that hold allocations on a node.
type nodeInstances struct {
	instances []string
	// arriving are those that the node's row does not count yet.
	arriving []string
	// orphaned are those whose allocation Nova's databases do not account for.
	orphaned []string
	// moving says that one is on its way here or away, so that the node is read in each refresh.
	moving bool
}

// classifyConsumers sorts the consumers of a tree by what its cell knows of them or, failing that, the API database.
func classifyConsumers(
	tree []*provider, n *computeNode, known map[string]novadb.Consumer, mappings map[string]novadb.Mapping,
) (found nodeInstances) {
	consumers := consumersOf(tree)
	for _, id := range consumers {
		c, inCell := known[id]
		var arriving, orphaned bool
		switch mapping := mappings[id]; {
		case !inCell: // The conductor is yet to create it, or to copy it from another cell.
			arriving = mapping.Building || mapping.Cell != ""
			orphaned = !mapping.Building
		case c.Instance != id:
			orphaned = !c.Migration.Open
		case c.Deleted:
			orphaned = true
		default:
			arriving = n.isArriving(c, slices.Contains(consumers, c.Migration.UUID))
			orphaned = !arriving && !c.Migration.Open && !n.is(c.Host, c.Node)
		}
		instance := cmp.Or(c.Instance, id)
		if found.instances = append(found.instances, instance); arriving {
			found.arriving = append(found.arriving, instance)
		}
		if orphaned {
			found.orphaned = append(found.orphaned, instance)
		}
		found.moving = found.moving || arriving || c.Migration.Open && !c.Deleted
	}
	found.instances = texts.Set(found.instances)
	return found
}

// isArriving reports whether the node's row may not yet count an instance that has an allocation on it. Nova's
// resource tracker sets the instance's host before it writes the row, so only a later step proves that it does.
// holdsSource says that the instance's migration has an allocation here too.
func (n *computeNode) isArriving(c novadb.Consumer, holdsSource bool) bool {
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
		audited := n.updatedAt.After(move.UpdatedAt) || time.Since(move.UpdatedAt) >= auditInterval
		return move.Open || move.Status == "completed" && !audited
	case !move.Open:
		return false
	case move.Type == "evacuation":
		return !here && c.TaskState != "rebuild_block_device_mapping" && c.TaskState != "rebuild_spawning"
	}
	return move.Status == "accepted" || move.Status == "pre-migrating"
}
