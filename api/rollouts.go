package api

import (
	"context"
	"net/http"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/store/replica"
)

// Rollouts serves /v1/rollouts, from the replica that runs them.
type Rollouts struct {
	Engine    *rollout.Engine
	Forwarder replica.Forwarder
}

// RolloutList is the answer to GET /v1/rollouts.
type RolloutList struct {
	Rollouts []rollout.Status `json:"rollouts"`
}

// Mount adds the routes.
func (a Rollouts) Mount(router *Router) {
	owned := router.Operator.With(atLeader(a.Forwarder, rollout.Role), withActor)
	owned.Post("/v1/rollouts/plan", Handle(a.plan))
	owned.Post("/v1/rollouts", Handle(a.start))
	owned.Get("/v1/rollouts", Handle(a.list))
	owned.Get("/v1/rollouts/{id}", withRollout(a.Engine.Status))
	owned.Post("/v1/rollouts/{id}/approve", withRollout(a.Engine.Approve))
	owned.Post("/v1/rollouts/{id}/pause", withRollout(a.Engine.Pause))
	owned.Post("/v1/rollouts/{id}/resume", withRollout(a.Engine.Resume))
	owned.Post("/v1/rollouts/{id}/cancel", withRollout(a.Engine.Cancel))
	owned.Put("/v1/rollouts/{id}/budget", Handle(a.setBudget))
}

// withActor is middleware that names the caller for a rollout's record.
func withActor(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller := Caller(r.Context())
		who := caller.UserName
		if caller.UserID != "" {
			who += " (" + caller.UserID + ")"
		}
		next.ServeHTTP(w, r.WithContext(rollout.WithActor(r.Context(), who)))
	})
}

func (a Rollouts) plan(w http.ResponseWriter, r *http.Request) error {
	var spec rollout.Spec
	if err := Decode(r, &spec); err != nil {
		return err
	}
	plan, err := a.Engine.Plan(r.Context(), spec)
	if err == nil {
		WriteJSON(w, http.StatusOK, plan)
	}
	return err
}

func (a Rollouts) start(w http.ResponseWriter, r *http.Request) error {
	var spec rollout.Spec
	if err := Decode(r, &spec); err != nil {
		return err
	}
	status, err := a.Engine.Start(r.Context(), spec)
	if err == nil {
		w.Header().Set("Location", "/v1/rollouts/"+status.ID)
		WriteJSON(w, http.StatusAccepted, status)
	}
	return err
}

func (a Rollouts) list(w http.ResponseWriter, r *http.Request) error {
	if _, err := Query(r); err != nil {
		return err
	}
	list, err := a.Engine.List(r.Context())
	if err == nil {
		WriteJSON(w, http.StatusOK, RolloutList{list})
	}
	return err
}

func (a Rollouts) setBudget(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Budget int `json:"budget"`
	}
	if err := Decode(r, &body); err != nil {
		return err
	}
	withRollout(func(ctx context.Context, id string) (rollout.Status, error) {
		return a.Engine.SetBudget(ctx, id, body.Budget)
	})(w, r)
	return nil
}

func withRollout(call func(ctx context.Context, id string) (rollout.Status, error)) http.HandlerFunc {
	return Handle(func(w http.ResponseWriter, r *http.Request) error {
		id, err := PathID(r, "id")
		if err != nil {
			return err
		}
		status, err := call(r.Context(), id)
		if err == nil {
			WriteJSON(w, http.StatusOK, status)
		}
		return err
	})
}
