package attach

import (
	"context"
	"net/http"
	"sync"
)

// apply calls the hook once for the volumes' changes, and then completes or rolls
// back each of them.
func (n *Nodes) apply(ctx context.Context, node string, volumes []*volumeSteps) {
	var changes []Connection
	for _, v := range volumes {
		changes = append(changes, *v.change)
	}
	if !n.connections.save(ctx, changes...) {
		return
	}
	verdicts := n.callHook(ctx, node, changes)

	var mu sync.Mutex
	unknown := map[*volumeSteps]error{}
	each(volumes, n.Concurrency, func(v *volumeSteps) {
		if err := n.conclude(ctx, v, verdicts(v.change.VolumeID)); err != nil {
			mu.Lock()
			defer mu.Unlock()
			unknown[v] = err
		}
	})
	n.undo(ctx, node)
	for v, err := range unknown {
		v.finish(failed(err))
	}
}

// conclude finishes a volume's first step, or returns why it failed and needs [Nodes.undo].
func (n *Nodes) conclude(ctx context.Context, v *volumeSteps, result verdict) error {
	c := *v.change
	switch {
	case result.unknown:
		return result.failure
	case result.failure != nil && c.Phase == connecting:
		n.rollBack(ctx, c)
		v.finish(failed(result.failure))
	case result.failure != nil:
		n.connections.save(ctx, c.keep())
		v.finish(failed(result.failure))
	case c.Phase == connecting:
		c.Device = result.device
		if err := n.complete(ctx, c); err != nil {
			return err
		}
		v.finish(c.outcome())
	default:
		n.release(ctx, c.in(releasing), func(err error) { v.finish(released(err)) })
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
