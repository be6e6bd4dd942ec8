package extender

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/doctor/probepod"
	"github.com/berth/berth/internal/scheduler"
)

const (
	// alwaysExplained is how many offered nodes get reasons though the pod has a
	// place. Nobody is shown those, and thousands would take the scheduler long to read.
	alwaysExplained = 100
	// bestRecorded is how many of more nodes than that a decision's record shows.
	bestRecorded = 5
	// maxOfferWait is how long a call waits for earlier pods to be seen on their nodes. kube-scheduler gives up after 5 s.
	maxOfferWait = 2 * time.Second
)

// postponed is why a pod that has room cannot be given it now. It is answered as a refusal, since
// a scheduler for which Berth is ignorable would take an error as leave to place the pod anywhere.
type postponed string

func (p postponed) Error() string { return string(p) }

func (e *Extender) filter(w http.ResponseWriter, r *http.Request) error {
	c, names, err := readCall(r)
	if err != nil {
		return err
	}
	answer := c.keepingAll()
	request, err := e.request(r.Context(), c.Pod, names)
	switch probe := probepod.HasName(c.Pod.Name); {
	case request == nil && !probe:
	case e.leftToLeader(w, r):
		return nil
	case probe:
		answer, err = e.refuseProbe(c, names)
	default:
		answer, err = e.narrow(r.Context(), c, request)
	}
	if err != nil {
		// The scheduler shows this text and soon tries again. Of an HTTP error it shows only the code.
		answer = filterAnswer{Error: "Berth: " + err.Error()}
		api.Note(r.Context(), slog.Any("cause", err))
	}
	api.WriteJSON(w, http.StatusOK, answer)
	return nil
}

// narrow keeps the nodes that the plan offers.
func (e *Extender) narrow(ctx context.Context, c *call, request *scheduler.Request) (filterAnswer, error) {
	began, names := time.Now(), request.Hosts
	e.waiting.leave(c.Pod.UID, nil)
	if request.Verdicts = len(names) <= alwaysExplained; !request.Verdicts {
		request.Focus = &scheduler.Focus{Best: bestRecorded}
	}
	made, failure := e.makeOffer(ctx, request)
	if failure != nil && failure.Code == scheduler.NoValidHost && !request.Verdicts {
		request.Verdicts, request.Focus = true, nil
		made, failure = e.makeOffer(ctx, request)
	}
	if failure != nil {
		request.DryRun = false
		e.scheduler.Conclude(ctx, began, request, nil, failure)
		if failure.Code != scheduler.NoValidHost {
			return filterAnswer{}, failure
		}
		e.waiting.enter(c.Pod, names)
		answer := c.keeping(names, nil)
		answer.FailedAndUnresolvableNodes = reasons(names, nil, failure.Decision.Hosts)
		return answer, e.release(ctx, c.Pod.UID)
	}
	if err := e.secure(ctx, made); err != nil {
		e.offers.close(made)
		if reason, brief := errors.AsType[postponed](err); brief {
			e.waiting.postpone(c.Pod, names)
			return c.refusingAll(names, string(reason)), nil
		}
		return filterAnswer{}, err
	}
	kept := made.plan.Hosts
	answer := c.keeping(names, kept)
	if request.Verdicts {
		answer.FailedAndUnresolvableNodes = reasons(names, kept, made.decision.Hosts)
	}
	return answer, nil
}

// makeOffer decides, and opens the offer before any other pod is decided. While earlier offers
// make a difference to it, it waits for their pods to be seen, which usually takes milliseconds.
func (e *Extender) makeOffer(ctx context.Context, request *scheduler.Request) (*offer, *scheduler.Error) {
	began := time.Now()
	for {
		made, newest, closed, err := e.tryOffer(ctx, request, began)
		if made != nil || err != nil {
			return made, err
		}
		select {
		case <-closed:
		case <-time.After(min(time.Until(newest.Add(maxOfferWait)), time.Until(began.Add(maxOfferWait)))):
		case <-ctx.Done(): // The next try says so.
		}
	}
}

// tryOffer returns neither an offer nor an error if it is worth waiting for another to be closed.
func (e *Extender) tryOffer(
	ctx context.Context, request *scheduler.Request, began time.Time,
) (_ *offer, newest time.Time, closed <-chan struct{}, _ *scheduler.Error) {
	e.turn.Lock()
	defer e.turn.Unlock()
	// An offer is closed only after its claim is made.
	// So reading the offers first may count room twice, but never misses it.
	asked := *request
	asked.OpenOffers, newest, closed = e.offers.others(request.InstanceIDs[0])
	decision, err := e.scheduler.Attempt(ctx, &asked)
	if err != nil || decision.Offer.Contested && time.Since(newest) < maxOfferWait && time.Since(began) < maxOfferWait {
		return nil, newest, closed, err
	}
	made := newOffer(ctx, began, request, decision)
	e.offers.open(made)
	return made, newest, closed, nil
}

// secure makes sure that Berth can honour an offer. Room on a lone node is held at once.
func (e *Extender) secure(ctx context.Context, o *offer) error {
	switch nodes := o.plan.Hosts; {
	case len(nodes) == 0:
		return postponed(reasonContested)
	case o.plan.Space.GB > 0 && !e.leads() && !e.leaderUnreachable():
		return postponed(reasonNoLeader)
	case o.plan.Space.GB > 0 && !e.leads():
		e.log.Warn("the leader cannot be reached, so a pod is given a single node; " +
			"check server.advertise_url and server.token")
		best := slices.Index(o.plan.Preference, slices.Max(o.plan.Preference))
		o.plan.Hosts, o.plan.Preference = nodes[best:best+1], []float64{1}
		return e.settle(ctx, o, nodes[best])
	case o.plan.Space.GB > 0 && !o.remembered:
		return postponed(reasonTooManyOffers)
	case len(nodes) == 1:
		return e.settle(ctx, o, nodes[0])
	}
	e.scheduler.Conclude(ctx, o.began, &o.request, &o.decision, nil)
	return e.release(ctx, o.uid())
}
