package api

import (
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
	leader := router.Operator.With(atLeader(a.Forwarder, rollout.Role), withActor)
	leader.Post("/v1/rollouts/plan", handleJSON(a.plan))
	leader.Post("/v1/rollouts", Handle(a.start))
	leader.Get("/v1/rollouts", handleJSON(a.list))
	leader.Get("/v1/rollouts/{id}", handleByID("id", a.Engine.Status))
	leader.Post("/v1/rollouts/{id}/approve", handleByID("id", a.Engine.Approve))
	leader.Post("/v1/rollouts/{id}/pause", handleByID("id", a.Engine.Pause))
	leader.Post("/v1/rollouts/{id}/resume", handleByID("id", a.Engine.Resume))
	leader.Post("/v1/rollouts/{id}/cancel", handleByID("id", a.Engine.Cancel))
	leader.Put("/v1/rollouts/{id}/budget", handleJSON(a.setBudget))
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

func (a Rollouts) plan(r *http.Request) (any, error) {
	var spec rollout.Spec
	if err := Decode(r, &spec); err != nil {
		return nil, err
	}
	return a.Engine.Plan(r.Context(), spec)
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

func (a Rollouts) list(r *http.Request) (any, error) {
	if _, err := Query(r); err != nil {
		return nil, err
	}
	list, err := a.Engine.List(r.Context())
	return RolloutList{list}, err
}

func (a Rollouts) setBudget(r *http.Request) (any, error) {
	var body struct {
		Budget int `json:"budget"`
	}
	if err := Decode(r, &body); err != nil {
		return nil, err
	}
	id, err := PathID(r, "id")
	if err != nil {
		return nil, err
	}
	return a.Engine.SetBudget(r.Context(), id, body.Budget)
}
