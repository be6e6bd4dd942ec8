package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
)

// Planning serves /v1/capacity and /v1/headroom.
type Planning struct {
	Planner *planning.Planner
	// Catalog has the flavors and images that a request only names.
	Catalog hoststate.Catalog
}

// CapacityRequest is the body of POST /v1/capacity.
type CapacityRequest struct {
	Request *ScheduleRequest `json:"request"`
}

// Mount adds the routes.
func (p Planning) Mount(router *Router) {
	router.Operator.Get("/v1/capacity", handleJSON(p.getTable))
	router.Operator.Post("/v1/capacity", handleHeavy(p.Capacity))
	router.Operator.Post("/v1/headroom", handleHeavy(p.Headroom))
}

// handleHeavy serves a question whose memory grows with the cloud.
func handleHeavy[Question, Answer any](ask func(context.Context, *Question) (Answer, error)) http.HandlerFunc {
	return handleJSON(func(r *http.Request) (any, error) {
		var body Question
		if err := Decode(r, &body); err != nil {
			return nil, err
		}
		if err := admitHeavy(r); err != nil {
			return nil, err
		}
		return ask(r.Context(), &body)
	})
}

func (p Planning) getTable(r *http.Request) (any, error) {
	if _, err := Query(r); err != nil {
		return nil, err
	}
	if err := admitHeavy(r); err != nil {
		return nil, err
	}
	return p.Planner.Table(r.Context())
}

// Capacity is POST /v1/capacity without the HTTP. A request with volumes and no flavor
// asks about pools alone, so its volumes are strict-local unless it says otherwise.
func (p Planning) Capacity(ctx context.Context, body *CapacityRequest) (*planning.Capacity, error) {
	if body.Request == nil {
		return nil, Invalid("request", "is required")
	}
	asked := *body.Request
	if asked.Flavor == nil && len(asked.Volumes) > 0 {
		asked.Flavor, asked.Locality = &flavorField{VCPUs: new(int64)}, cmp.Or(asked.Locality, hoststate.StrictLocal)
	}
	request, warnings, err := Placer{Catalog: p.Catalog}.resolveInner(ctx, &asked)
	if err != nil {
		return nil, err
	}
	capacity, err := p.Planner.Capacity(ctx, request)
	if err == nil {
		capacity.Warnings = slices.Concat(warnings, capacity.Warnings)
	} else if bad := AsError(err); bad.Field != "" && !strings.HasPrefix(bad.Field, "request.") {
		return nil, bad.under("request")
	}
	return capacity, err
}

// Headroom is POST /v1/headroom without the HTTP.
func (p Planning) Headroom(ctx context.Context, loss *planning.Loss) (*planning.Headroom, error) {
	if err := cmp.Or(checkHostNames("lose", loss.Hosts), checkName("lose_any", loss.Any)); err != nil {
		return nil, err
	}
	return p.Planner.Headroom(ctx, *loss)
}
