package boot

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
)

// nowhere is a host that cannot exist (RFC 2606). Nova accepts a boot that is
// forced onto it, and then fails it for want of a valid host.
const nowhere = "no-valid-host.invalid"

// Call is one caller's boot.
type Call struct {
	Request *Request
	// Token is the caller's own, and is scoped to ProjectID.
	Token     string
	ProjectID string
	// ProjectInPath says that the caller's URLs have the project's id.
	ProjectInPath bool
	// Header holds those of the caller's other headers that go on to Nova.
	Header http.Header
}

// Live boots servers on a cloud: Berth chooses the host, and Nova does the rest.
type Live struct {
	Scheduler Scheduler
	Catalog   hoststate.Catalog
	Cloud     Cloud
	Log       *slog.Logger
	// Volumes may be nil, which leaves new volumes to Nova and Cinder.
	Volumes VolumeMaker
	// CinderAsks, unless nil, reports whether cinder-scheduler asks Berth, so that Volumes has nothing to do.
	CinderAsks func() bool
	// DefaultZone is Nova's default_schedule_zone.
	DefaultZone string
	// FailInNova answers "no valid host" as Nova does: 202, then a server in ERROR.
	FailInNova bool
	// Timeout bounds what must be finished even if the caller leaves.
	Timeout time.Duration
	// Named, unless nil, is told the ids that Nova gave to a request's servers,
	// each with its provisional id, or "" if it was not placed.
	Named func(requestID string, servers map[string]string)

	// novaCreates is set in the copy that serves a boot whose new volumes Cinder will ask for.
	novaCreates bool
}

// Boot returns Nova's answer, which may be a refusal, or a [*Fault].
func (l *Live) Boot(ctx context.Context, call *Call) (*Answer, error) {
	if call.ProjectID == "" {
		return nil, &Fault{
			Status: http.StatusForbidden, Message: "Creating a server needs a token that is scoped to a project.",
		}
	}
	if call.Request.NamesHost {
		return l.relay(ctx, call)
	}
	ask, err := translate(ctx, l.Catalog, call.Request, call.ProjectID)
	if err != nil {
		return nil, err
	}
	if bareMetal(&ask.Flavor) {
		return l.relay(ctx, call)
	}
	ask.AvailabilityZone = cmp.Or(ask.AvailabilityZone, l.DefaultZone)
	ask.Chooser, ask.ServerName = scheduler.NovaUnlessPinned, call.Request.Name
	if l.CinderAsks != nil && l.CinderAsks() {
		l = l.leavingVolumesToNova(ctx, call.Request, ask)
	}
	ports := l.addUnseenNeeds(ctx, call, ask)
	decision, err := l.schedule(ctx, call, ask)
	if scheduler.CodeOf(err) == scheduler.NoValidHost {
		return l.noValidHost(ctx, call, err)
	}
	if err != nil {
		return nil, refusal(err)
	}

	// From here on the claims must be accounted for, whatever the caller does.
	ctx, cancel := l.detach(ctx)
	defer cancel()
	orders, why, err := l.plan(call.Request, decision, ports)
	if len(orders) > 1 {
		orders, err = l.withinQuota(ctx, call, &ask.Flavor, orders)
	}
	if err != nil {
		l.release(ctx, decision.Placements)
		return nil, err
	}
	if err := l.makeVolumes(ctx, call, orders, decision.Strict); err != nil {
		l.drop(ctx, orders...)
		return nil, err
	}
	if why != "" {
		l.log(ctx).InfoContext(ctx, "the choice of host is left to Nova", "because", why)
	}
	return l.carryOut(ctx, call, orders)
}

// relay sends on a boot that is not Berth's to place. Nova's policy decides
// whether the caller may choose a host, so Berth does not vouch for it.
func (l *Live) relay(ctx context.Context, call *Call) (*Answer, error) {
	if scheduler.DemandsLocality(&hoststate.Request{Hints: call.Request.Hints}) {
		return nil, invalidf("A boot that names a host, or is on bare metal, cannot also ask for %s or %s.",
			hoststate.HintVolume, hoststate.StrictLocal)
	}
	return l.send(ctx, call, &order{request: call.Request})
}

// schedule asks for max_count servers. If that fails it asks for as many as the
// quota allows, which is the number that Nova would have tried.
func (l *Live) schedule(ctx context.Context, call *Call, ask *scheduler.Request) (*scheduler.Decision, error) {
	decision, err := l.Scheduler.Schedule(ctx, ask)
	tooMany := scheduler.CodeOf(err) == scheduler.NoValidHost || ask.Count > scheduler.MaxInstances
	if !tooMany || ask.Count == call.Request.MinCount {
		return decision, err
	}
	allowed, quotaErr := l.Cloud.Headroom(ctx, call, &ask.Flavor)
	if quotaErr != nil || allowed >= ask.Count {
		return nil, err
	}
	fewer := *ask
	fewer.Count = max(allowed, call.Request.MinCount)
	return l.Scheduler.Schedule(ctx, &fewer)
}

func (l *Live) noValidHost(ctx context.Context, call *Call, cause error) (*Answer, error) {
	l.log(ctx).InfoContext(ctx, "no valid host", "reason", cause)
	if l.FailInNova {
		answer, err := l.send(ctx, call, &order{request: call.Request, host: nowhere, forced: true})
		if err == nil && answer.accepted() {
			l.announce(ctx, []string{answer.created().ID}, nil)
		}
		return answer, err
	}
	// The reason tells the flavor's size, and Berth can see other projects' flavors.
	if err := l.Cloud.CheckFlavor(ctx, call); err != nil {
		return nil, lookupFault("Flavor", call.Request.FlavorID, err)
	}
	return nil, refusal(cause)
}

// plan turns a decision into calls to Nova. If it leaves the choice of host to
// Nova, it says why. It never does so for a strict request.
func (l *Live) plan(req *Request, decision *scheduler.Decision, ports portNeeds) (orders []*order, why string, err error) {
	placements := decision.Placements
	whole := &order{request: req, placements: placements, changes: object{}}
	if len(placements) < req.MaxCount {
		whole.changes["max_count"] = len(placements)
	}
	if len(decision.Delegated) > 0 {
		why = decision.Delegated[0].Name
	}
	spread := slices.ContainsFunc(placements, func(p scheduler.Placement) bool { return p.Host != placements[0].Host })
	// A call that attaches a volume can create only one server, and Cinder cannot tell the servers of one call apart.
	ownVolumes := len(placements) > 1 && slices.ContainsFunc(placements, l.placesVolumes) &&
		(decision.Strict || splittable(whole) == nil)
	switch {
	case !decision.Pin:
		return []*order{whole}, why, nil
	case spread && !ownVolumes && !decision.Strict:
		return []*order{whole}, "the servers are to spread", nil
	}

	if ports.resources && req.Version < sincePortNeeds {
		return nil, "", invalidf("A port with a resource request needs microversion %s or later.", sincePortNeeds)
	}
	if req.injectsFiles && why != "" {
		return nil, "", invalidf(
			"A boot with personality cannot be kept next to its volume, because only Nova can judge %s.", why)
	}
	whole.host, whole.forced = placements[0].Host, req.injectsFiles
	if spread || ownVolumes {
		orders, err = split(whole)
		return orders, "", err
	}
	return []*order{whole}, "", nil
}

func (l *Live) detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), l.Timeout)
}

func (l *Live) log(ctx context.Context) *slog.Logger {
	return l.Log.With("request_id", requestid.RequestID(ctx))
}
