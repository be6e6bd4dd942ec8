package extender

import (
	"context"
	"time"

	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/wait"
)

// ArrivalLog tells which nodes the schedulers chose. A [kubernetes.Source] is one.
type ArrivalLog interface {
	Arrivals(from int) (arrivals []kubernetes.Arrival, next int, more <-chan struct{})
}

// followArrivals holds room for each pod on the node that its scheduler chose, until ctx ends.
// It starts with the recent past, which covers for a leader that has crashed, and then calls caughtUp.
func (e *Extender) followArrivals(ctx context.Context, log ArrivalLog, caughtUp func()) {
	for from := 0; ; {
		readAt := time.Now()
		arrivals, next, more := log.Arrivals(from)
		for i := range arrivals {
			// The pod's offer stays open meanwhile, so its room is safe.
			for e.arrive(ctx, &arrivals[i]) != nil {
				if !wait.Sleep(ctx, time.Second) {
					return
				}
			}
		}
		caughtUp()
		from = next
		e.offers.closeOlder(readAt.Add(-offerLife))
		select {
		case <-ctx.Done():
			return
		case <-more:
		case <-time.After(offerLife / 10):
		}
	}
}

// arrive returns an error only if trying again may help.
func (e *Extender) arrive(ctx context.Context, a *kubernetes.Arrival) (err error) {
	o, held := e.offers.to(a.Pod.UID), e.scheduler.Known(a.Pod.UID)
	switch {
	case a.Node == "":
		if o != nil {
			e.offers.close(o)
		}
		err = e.release(ctx, a.Pod.UID)
	case o != nil:
		err = e.settle(requestid.WithRequestID(ctx, o.requestID), o, a.Node)
	case held == nil || held.Host != a.Node:
		if request, _ := e.requestNow(ctx, &a.Pod, nil); request != nil {
			_, err = e.hold(ctx, *request, a.Node)
		}
	}
	switch scheduler.CodeOf(err) {
	case scheduler.Unavailable, scheduler.QueueFull:
		return err
	case "":
	default:
		e.log.Warn("no room is held for a pod", "namespace", a.Pod.Namespace, "pod", a.Pod.Name, "cause", err)
		if o != nil {
			e.offers.close(o)
		}
	}
	return nil
}

// settle turns an offer into a hold on one node, and records the decision with that node.
func (e *Extender) settle(ctx context.Context, o *offer, node string) error {
	// The volumes are as they were offered: one that has been placed since may not be in its disk's figures yet.
	placement, err := e.hold(ctx, o.request, node)
	if err != nil {
		return err
	}
	e.offers.close(o)
	request, decision := o.request, o.decision
	if verdict := decision.VerdictOn(node); verdict != nil && verdict.Passed {
		placement.Weight, placement.Weights = *verdict.Weight, verdict.Weights
	}
	request.DryRun, decision.Placements = false, []scheduler.Placement{placement}
	// The time that binding took is the scheduler's.
	e.scheduler.Conclude(ctx, time.Now().Add(-o.madeAt.Sub(o.began)), &request, &decision, nil)
	return nil
}

// hold claims room on a node. It writes nothing if no room is needed, or if that is held already.
func (e *Extender) hold(ctx context.Context, request scheduler.Request, node string) (scheduler.Placement, error) {
	request.Hosts, request.Arrived = []string{node}, true
	request.Chooser, request.Verdicts, request.Focus = scheduler.Berth, false, nil
	decision, err := e.scheduler.Probe(ctx, request)
	if err != nil {
		return scheduler.Placement{}, err
	}
	placement, held := decision.Placements[0], e.scheduler.Known(request.InstanceIDs[0])
	switch {
	case held != nil && held.Host == node && (len(placement.Pools) == 0 || lastsLong(held)):
		return placement, nil
	case len(placement.Pools) == 0:
		return placement, e.release(ctx, placement.InstanceID)
	}
	request.DryRun = false
	if _, err := e.scheduler.Attempt(ctx, &request); err != nil {
		return placement, err
	}
	return placement, nil
}

// lastsLong reports whether a claim has more than half of its time left.
func lastsLong(c *scheduler.Claim) bool { return time.Until(c.ExpiresAt) > time.Since(c.CreatedAt) }

// release ends what an earlier attempt held.
func (e *Extender) release(ctx context.Context, uid string) error {
	if e.scheduler.Known(uid) == nil {
		return nil
	}
	if err := e.scheduler.Release(ctx, uid); scheduler.CodeOf(err) != scheduler.NotFound {
		return err
	}
	return nil
}
