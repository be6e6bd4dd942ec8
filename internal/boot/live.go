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

// impossibleHost is a host that cannot exist (RFC 2606). Nova accepts a boot that is
// forced onto it, and then fails it with "No valid host".
const impossibleHost = "no-valid-host.invalid"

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

	// novaCreates says that Nova creates the new volumes, and Cinder asks Berth where they go.
	// It is set only in the copy that leavingVolumesToNova makes for one boot.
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
	spec, err := translate(ctx, l.Catalog, call.Request, call.ProjectID)
	if err != nil {
		return nil, err
	}
	if bareMetal(&spec.Flavor) {
		return l.relay(ctx, call)
	}
	spec.AvailabilityZone = cmp.Or(spec.AvailabilityZone, l.DefaultZone)
	spec.Chooser, spec.ServerName = scheduler.NovaUnlessPinned, call.Request.Name
	if l.CinderAsks != nil && l.CinderAsks() {
		l = l.leavingVolumesToNova(ctx, call.Request, spec)
	}
	ports := l.addDelegations(ctx, call, spec)
	decision, err := l.schedule(ctx, call, spec)
	if scheduler.CodeOf(err) == scheduler.NoValidHost {
		return l.noValidHost(ctx, call, err)
	}
	if err != nil {
		return nil, tenantFault(err)
	}

	// From here on the claims must be accounted for, whatever the caller does.
	ctx, cancel := l.detach(ctx)
	defer cancel()
	creates, why, err := l.plan(call.Request, decision, ports)
	if len(creates) > 1 {
		creates, err = l.withinQuota(ctx, call, &spec.Flavor, creates)
	}
	if err != nil {
		l.release(ctx, decision.Placements)
		return nil, err
	}
	if err := l.makeVolumes(ctx, call, creates, decision.Strict); err != nil {
		l.abandon(ctx, creates...)
		return nil, err
	}
	if why != "" {
		l.log(ctx).InfoContext(ctx, "the choice of host is left to Nova", "because", why)
	}
	return l.submitAll(ctx, call, creates)
}

// relay sends on a boot that is not Berth's to place. Nova's policy decides
// whether the caller may choose a host, so Berth adds no service token.
func (l *Live) relay(ctx context.Context, call *Call) (*Answer, error) {
	if scheduler.DemandsLocality(&hoststate.Request{Hints: call.Request.Hints}) {
		return nil, invalidf("A boot that names a host, or is on bare metal, cannot also ask for %s or %s.",
			hoststate.HintVolume, hoststate.StrictLocal)
	}
	return l.send(ctx, call, &createCall{request: call.Request})
}

// schedule asks for max_count servers. If that fails it asks for as many as the
// quota allows, which is the number that Nova would have tried.
func (l *Live) schedule(ctx context.Context, call *Call, spec *scheduler.Request) (*scheduler.Decision, error) {
	decision, err := l.Scheduler.Schedule(ctx, spec)
	tooMany := scheduler.CodeOf(err) == scheduler.NoValidHost || spec.Count > scheduler.MaxInstances
	if !tooMany || spec.Count == call.Request.MinCount {
		return decision, err
	}
	allowed, quotaErr := l.Cloud.RemainingQuota(ctx, call, &spec.Flavor)
	if quotaErr != nil || allowed >= spec.Count {
		return nil, err
	}
	fewer := *spec
	fewer.Count = max(allowed, call.Request.MinCount)
	return l.Scheduler.Schedule(ctx, &fewer)
}

func (l *Live) noValidHost(ctx context.Context, call *Call, cause error) (*Answer, error) {
	l.log(ctx).InfoContext(ctx, "no valid host", "reason", cause)
	if l.FailInNova {
		answer, err := l.send(ctx, call, &createCall{request: call.Request, host: impossibleHost, forced: true})
		if err == nil && answer.accepted() {
			l.reportIDs(ctx, []string{answer.created().ID}, nil)
		}
		return answer, err
	}
	// The reason tells the flavor's size, and Berth can see other projects' flavors.
	if err := l.Cloud.CheckFlavor(ctx, call); err != nil {
		return nil, lookupFault("Flavor", call.Request.FlavorID, err)
	}
	return nil, tenantFault(cause)
}

// plan turns a decision into calls to Nova. If it leaves the choice of host to
// Nova, it says why. It never does so for a strict request.
func (l *Live) plan(
	req *Request, decision *scheduler.Decision, ports portNeeds,
) (creates []*createCall, why string, err error) {
	placements := decision.Placements
	whole := &createCall{request: req, placements: placements, changes: object{}}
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
		return []*createCall{whole}, why, nil
	case spread && !ownVolumes && !decision.Strict:
		return []*createCall{whole}, "the servers are to spread", nil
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
		creates, err = split(whole)
		return creates, "", err
	}
	return []*createCall{whole}, "", nil
}

// detach returns a context for work that must be finished even if the caller leaves.
func (l *Live) detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), l.Timeout)
}

func (l *Live) log(ctx context.Context) *slog.Logger {
	return l.Log.With("request_id", requestid.RequestID(ctx))
}
