package attach

import (
	"context"
	"net/http"
	"time"
)

const (
	// createWindow is how long Cinder may still act on a create that went
	// unanswered: twice its default timeout for a call to a volume service.
	createWindow = 2 * time.Minute
	repairPause  = 10 * time.Second
)

// Repair implements [Repairer].
func (n *Nodes) Repair(ctx context.Context, node string, report func([]string, Outcome)) {
	each(n.connections.of(node, creating, completing, releasing), n.Concurrency, func(c Connection) {
		switch {
		case time.Now().Before(c.retryAt):
		case c.Phase == creating:
			n.sweep(ctx, c)
		case c.Phase == completing:
			_ = n.complete(ctx, c) // A failure leaves it for undo.
		default:
			n.release(ctx, c, func(err error) { report(c.Serves, released(err)) })
		}
	})
	n.undo(ctx, node)
	for _, c := range n.connections.of(node, attached) {
		report(c.Serves, c.outcome())
	}
}

// undo takes back the changes of which it is not known whether the hook made
// them: it calls the hook with the opposite ones, and deletes the new attachments.
// Those go even if the hook fails again, since its next call will not list them.
func (n *Nodes) undo(ctx context.Context, node string) {
	unconfirmed := n.connections.of(node, connecting, disconnecting)
	if len(unconfirmed) == 0 || ctx.Err() != nil {
		return
	}
	opposite := map[Phase]Phase{connecting: disconnecting, disconnecting: connecting}
	var changes []Connection
	for _, c := range unconfirmed {
		changes = append(changes, c.in(opposite[c.Phase]))
	}
	verdicts := n.callHook(ctx, node, changes)
	each(unconfirmed, n.Concurrency, func(c Connection) {
		result := verdicts(c.VolumeID)
		if result.failure != nil && ctx.Err() == nil {
			n.Log.Warn("the hook did not confirm a rollback; check the node", "node", node, "volume", c.VolumeID)
		}
		if c.Phase == connecting {
			n.rollBack(ctx, c)
			return
		}
		if result.device != "" {
			c.Device = result.device
		}
		n.connections.save(ctx, c.keep())
	})
}

// abandon clears up after a create that failed. Cinder may have reserved the
// volume before its driver failed, and without an answer may do so yet.
func (n *Nodes) abandon(ctx context.Context, c Connection, cause error) {
	switch statusOf(cause) {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		n.connections.drop(ctx, c)
		return
	case 0:
		c.unansweredAt = time.Now()
	}
	n.sweep(ctx, c)
}

// sweep deletes the attachment of a create that was given up, if there is one.
func (n *Nodes) sweep(ctx context.Context, c Connection) {
	found, err := n.Cinder.Find(ctx, c.VolumeID, c.Mark)
	switch age := time.Since(c.unansweredAt); {
	case err != nil:
		n.retryLater(ctx, c, err)
	case age < createWindow && (found.ID == "" || found.Status == "reserved"):
		// Deleting one that the driver is still working on would strand its volume.
		c.retryAt = time.Now().Add(age / 2)
		n.connections.note(c)
	case found.ID == "":
		n.connections.drop(ctx, c)
	default:
		c.AttachmentID = found.ID
		n.rollBack(ctx, c)
	}
}

func (n *Nodes) retryLater(ctx context.Context, c Connection, cause error) {
	if ctx.Err() == nil {
		n.Log.Warn("an attachment could not be cleared from Cinder, and will be tried again",
			"node", c.Node, "volume", c.VolumeID, "status", statusOf(cause))
	}
	c.retryAt = time.Now().Add(repairPause)
	n.connections.note(c)
}
