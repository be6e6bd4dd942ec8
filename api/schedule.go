package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// Scheduler is the part of [scheduler.Scheduler] that the routes call.
type Scheduler interface {
	Schedule(ctx context.Context, request *scheduler.Request) (*scheduler.Decision, error)
	Claims(ctx context.Context, marker string, limit int, keep func(*scheduler.Claim) bool) ([]scheduler.Claim, error)
	Claim(ctx context.Context, instanceID string) (scheduler.Claim, error)
	Release(ctx context.Context, instanceID string) error
	ReleaseMove(ctx context.Context, instanceID string) error
}

// Placer serves /v1/schedule and /v1/claims.
type Placer struct {
	Scheduler Scheduler
	// Catalog has the flavors and images that a request only names.
	Catalog hoststate.Catalog
}

// Mount adds the routes.
func (p Placer) Mount(router *Router) {
	router.Operator.Post("/v1/schedule", handleJSON(p.postSchedule))
	router.Operator.Get("/v1/claims", handleJSON(p.listClaims))
	router.Operator.Get("/v1/claims/{instance_id}", handleByID("instance_id", p.getClaim))
	router.Operator.Delete("/v1/claims/{instance_id}", Handle(p.deleteClaim))
}

func (p Placer) postSchedule(r *http.Request) (any, error) {
	var body ScheduleRequest
	if err := Decode(r, &body); err != nil {
		return nil, err
	}
	if body.Explain || body.Verdicts {
		if err := admitHeavy(r); err != nil {
			return nil, err
		}
	}
	decision, err := p.Schedule(r.Context(), &body)
	if err != nil {
		return nil, err
	}
	if !body.DryRun {
		first := decision.Placements[0]
		Note(r.Context(), slog.Int("claims", len(decision.Placements)), slog.String("instance", first.InstanceID),
			slog.String("host", first.Host))
	}
	return decision, nil
}

// Schedule is POST /v1/schedule without the HTTP.
func (p Placer) Schedule(ctx context.Context, body *ScheduleRequest) (*scheduler.Decision, error) {
	return p.schedule(ctx, body, func(*scheduler.Request) {})
}

// schedule lets another route add to the request what the body cannot say.
func (p Placer) schedule(
	ctx context.Context, body *ScheduleRequest, add func(*scheduler.Request),
) (*scheduler.Decision, error) {
	request, warnings, err := p.resolve(ctx, body, add)
	if err != nil {
		return nil, err
	}
	decision, err := p.Scheduler.Schedule(ctx, request)
	if err != nil || warnings == nil {
		return decision, err
	}
	warned := *decision // An observer may still hold the scheduler's own.
	warned.Warnings = append(warnings, decision.Warnings...)
	return &warned, nil
}

// resolve checks a body, and looks up the flavor and the image that it only names. It returns warnings too.
func (p Placer) resolve(
	ctx context.Context, body *ScheduleRequest, add func(*scheduler.Request),
) (*scheduler.Request, []string, error) {
	if err := body.check(); err != nil {
		return nil, nil, err
	}
	request := body.convert()
	add(request)
	if !body.Flavor.sized() {
		if err := p.fillFlavor(ctx, &request.Flavor); err != nil {
			return nil, nil, err
		}
	}
	var warnings []string
	if name := cmp.Or(body.Image.ID, body.Image.Name); name != "" && body.Image.Properties == nil {
		switch image, err := p.Catalog.Image(ctx, name); {
		case errors.Is(err, hoststate.ErrNotFound):
			warnings = append(warnings, fmt.Sprintf("image %q was not found, so it is taken to have no properties", name))
		case err != nil:
			return nil, nil, Errorf(http.StatusServiceUnavailable, "the image could not be looked up: %v", err)
		default:
			request.Image = *image
		}
	}
	return request, warnings, nil
}

// resolveInner is resolve for a body that stands in another's field "request".
func (p Placer) resolveInner(ctx context.Context, body *ScheduleRequest) (*scheduler.Request, []string, error) {
	request, warnings, err := p.resolve(ctx, body, func(*scheduler.Request) {})
	if bad, is := errors.AsType[*Error](err); is && bad.Field != "" {
		return nil, nil, bad.under("request")
	}
	return request, warnings, err
}

// fillFlavor looks a flavor up, and lays the request's extra specs over its own.
func (p Placer) fillFlavor(ctx context.Context, flavor *hoststate.Flavor) error {
	name := cmp.Or(flavor.ID, flavor.Name)
	found, err := p.Catalog.Flavor(ctx, name)
	if errors.Is(err, hoststate.ErrNotFound) {
		return Invalid("flavor", "there is no flavor %q; give the id of one, or vcpus and memory_mb", name)
	}
	if err != nil {
		return Errorf(http.StatusServiceUnavailable, "the flavor could not be looked up: %v", err)
	}
	specs := map[string]string{}
	maps.Copy(specs, found.ExtraSpecs)
	maps.Copy(specs, flavor.ExtraSpecs)
	*flavor = *found
	flavor.ExtraSpecs = specs
	return nil
}
