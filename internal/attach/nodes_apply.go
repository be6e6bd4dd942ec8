package attach

import (
	"context"
	"net/http"
	"sync"
)

// apply calls the hook once for the lanes' changes, and then completes or rolls
// back each of them.
func (n *Nodes) apply(ctx context.Context, node string, lanes []*lane) {
	var changes []Connection
	for _, l := range lanes {
		changes = append(changes, *l.change)
	}
	if !n.connections.save(ctx, changes...) {
		return
	}
	verdicts := n.callHook(ctx, node, changes)

	var mu sync.Mutex
	unknown := map[*lane]error{}
	each(lanes, n.Concurrency, func(l *lane) {
		if err := n.conclude(ctx, l, verdicts(l.change.VolumeID)); err != nil {
			mu.Lock()
			defer mu.Unlock()
			unknown[l] = err
		}
	})
	n.undo(ctx, node)
	for l, err := range unknown {
		l.finish(failed(err))
	}
}

// conclude finishes a lane's step, or returns why it failed and needs [Nodes.undo].
func (n *Nodes) conclude(ctx context.Context, l *lane, said verdict) error {
	c := *l.change
	switch {
	case said.unknown:
		return said.failure
	case said.failure != nil && c.Phase == connecting:
		n.rollBack(ctx, c)
		l.finish(failed(said.failure))
	case said.failure != nil:
		n.connections.save(ctx, c.keep())
		l.finish(failed(said.failure))
	case c.Phase == connecting:
		c.Device = said.device
		if err := n.complete(ctx, c); err != nil {
			return err
		}
		l.finish(c.outcome())
	default:
		n.release(ctx, c.in(releasing), func(err error) { l.finish(released(err)) })
	}
	return nil
}

// complete leaves a connection attached, or else connecting.
func (n *Nodes) complete(ctx context.Context, c Connection) error {
	if !n.connections.save(ctx, c.in(completing)) {
		return errNotOwner
	}
	if err := n.Cinder.Complete(ctx, c.AttachmentID); err != nil {
		n.connections.save(ctx, c.in(connecting))
		return err
	}
	n.connections.save(ctx, c.in(attached))
	return nil
}

func released(err error) Outcome {
	if err == nil {
		return Outcome{}
	}
	return failed(failuref(http.StatusServiceUnavailable, codeUnavailable,
		"the node has let go of the volume, but its attachment is still in Cinder, "+
			"and Berth keeps trying to delete it: %v", err))
}

// release deletes an attachment that the node does not use. It calls report
// before it drops the record, so that an interruption cannot lose the outcome.
// After a failure the record stays, for Repair.
func (n *Nodes) release(ctx context.Context, c Connection, report func(error)) {
	if !n.connections.save(ctx, c) {
		return
	}
	if err := n.Cinder.Delete(ctx, c.AttachmentID); err != nil && statusOf(err) != http.StatusNotFound {
		n.retryLater(ctx, c, err)
		report(err)
		return
	}
	report(nil)
	n.connections.drop(ctx, c)
}

func (n *Nodes) rollBack(ctx context.Context, c Connection) {
	n.release(ctx, c.backOut(), func(error) {})
}
