package boot

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/berth/berth/hoststate"
)

// maxSplit bounds the calls to Nova that one request may turn into.
const maxSplit = 32

// splittable returns why the servers cannot each have a call of their own, or nil.
func splittable(whole *createCall) error {
	req := whole.request
	const because = "Servers that must stay next to their volumes are created one by one, so "
	switch {
	case len(whole.placements) > maxSplit:
		return invalidf(because+"max_count must be at most %d.", maxSplit)
	case req.WantsReservation:
		return invalidf(because + "they share no reservation id.")
	case slices.ContainsFunc(req.Devices, func(d Device) bool { return d.Source == FromVolume }):
		// Deleting the first server could delete the volume with it.
		return invalidf(because + "they cannot share a volume that exists.")
	}
	return nil
}

// split gives each server a call of its own, since one call can name only one host.
func split(whole *createCall) ([]*createCall, error) {
	if err := splittable(whole); err != nil {
		return nil, err
	}
	req := whole.request
	creates := make([]*createCall, len(whole.placements))
	for i, placement := range whole.placements {
		creates[i] = &createCall{
			request: req, placements: whole.placements[i : i+1], host: placement.Host, forced: whole.forced,
			changes: object{"name": fmt.Sprintf("%s-%d", req.Name, i+1), "min_count": 1, "max_count": 1},
		}
	}
	return creates, nil
}

// withinQuota drops the calls that the quota has no room for. Nova would accept
// them and fail them later, as it does not count a server until it is scheduled.
func (l *Live) withinQuota(
	ctx context.Context, call *Call, flavor *hoststate.Flavor, creates []*createCall,
) ([]*createCall, error) {
	allowed, err := l.Cloud.RemainingQuota(ctx, call, flavor)
	if err != nil {
		return nil, unavailable("The quota cannot be looked up now.", err)
	}
	if least := call.Request.MinCount; allowed < least {
		return nil, &Fault{
			Status:  http.StatusForbidden,
			Message: fmt.Sprintf("Quota exceeded: %d servers are needed, and it has room for %d.", least, allowed),
		}
	}
	allowed = min(allowed, len(creates))
	l.abandon(ctx, creates[allowed:]...)
	return creates[:allowed], nil
}

// submitAll sends the calls in turn and returns the answer to the first. If one
// is refused it deletes the servers of those before, as Nova creates all or
// none; but like Nova it settles for min_count when the quota runs out.
func (l *Live) submitAll(ctx context.Context, call *Call, creates []*createCall) (*Answer, error) {
	var answers []*Answer
	for i, o := range creates {
		if i > 0 && answers[0].created().AdminPass != "" {
			o.changes["adminPass"] = answers[0].created().AdminPass
		}
		answer, err := l.submit(ctx, call, o)
		if err == nil && answer.accepted() {
			answers = append(answers, answer)
			continue
		}
		l.abandon(ctx, creates[i+1:]...)
		if err == nil && answer.overQuota() && i >= call.Request.MinCount {
			break
		}
		l.rollBack(ctx, call, creates, answers)
		return answer, err
	}
	return answers[0], nil
}

// rollBack deletes the servers of the calls that Nova has accepted.
func (l *Live) rollBack(ctx context.Context, call *Call, creates []*createCall, answers []*Answer) {
	ctx, cancel := l.detach(ctx)
	defer cancel()
	for i, answer := range answers {
		id := answer.created().ID
		if err := l.Cloud.Delete(ctx, call, id); err != nil {
			l.log(ctx).ErrorContext(ctx, "a server of a failed multi-create could not be deleted", "server", id,
				"error", err)
			continue
		}
		creates[i].volumes().Discard(ctx)
		l.releaseID(ctx, id)
	}
}
