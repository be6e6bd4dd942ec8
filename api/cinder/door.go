// Package cinder answers the plug-in that runs inside cinder-scheduler. docs/cinder-shim.md has the protocol.
package cinder

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// ShadowOutcomes lists what [Door.Compared] may be told.
var ShadowOutcomes = []string{
	scheduler.ShadowSame, scheduler.ShadowDifferent, scheduler.ShadowRefused, scheduler.ShadowFailed,
}

// Door serves POST /v1/cinder/select.
type Door struct {
	Placer interface {
		Place(ctx context.Context, req *scheduler.PoolRequest) (*scheduler.Decision, error)
	}
	// Compared is told one of ShadowOutcomes for each question in shadow mode.
	Compared func(outcome string)
}

type answer struct {
	// Pool is empty if there is a Refusal. Cinder logs that, and does not show it to the tenant.
	Pool     string   `json:"pool,omitempty"`
	Refusal  string   `json:"refusal,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Mount adds the route.
func (d Door) Mount(router *api.Router) {
	router.Operator.Post("/v1/cinder/select", api.Handle(d.post))
}

func (d Door) post(w http.ResponseWriter, r *http.Request) error {
	var req scheduler.PoolRequest
	if err := api.Decode(r, &req); err != nil {
		return err
	}
	if err := check(&req); err != nil {
		return err
	}
	var a answer
	decision, err := d.Placer.Place(r.Context(), &req)
	if refusal, is := errors.AsType[*scheduler.Error](err); is && refusal.Code == scheduler.NoValidHost {
		a.Refusal, err = texts.OneLine(refusal.Message), nil
	} else if err == nil {
		a.Pool, a.Warnings = decision.Placements[0].Pools[0].Pool, decision.Warnings
	}
	if req.Shadow {
		d.Compared(compare(req.Offered, a, err))
	}
	if err != nil {
		return err
	}
	api.Note(r.Context(), slog.String("volume", req.VolumeID), slog.String("pool", cmp.Or(a.Pool, "none")))
	api.WriteJSON(w, http.StatusOK, a)
	return nil
}

func compare(offered []string, a answer, err error) string {
	switch {
	case err != nil:
		return scheduler.ShadowFailed
	case len(offered) == 0 || a.Pool == offered[0]:
		return scheduler.ShadowSame
	case a.Refusal != "":
		return scheduler.ShadowRefused
	}
	return scheduler.ShadowDifferent
}
