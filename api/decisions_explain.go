package api

import (
	"net/http"

	"github.com/berth/berth/internal/report/explain"
)

// Explanations serves /v1/explain to operators, and /v1/refusals/own to every project.
type Explanations struct{ Explainer explain.Explainer }

// Mount adds the routes.
func (e Explanations) Mount(router *Router) {
	router.Operator.Get("/v1/explain", Handle(func(w http.ResponseWriter, r *http.Request) error {
		of, err := subject(r)
		if err != nil {
			return err
		}
		explanation, err := e.Explainer.Explain(r.Context(), of)
		if err == nil {
			WriteJSON(w, http.StatusOK, explanation)
		}
		return err
	}))
	router.Public.Get("/v1/refusals/own", Handle(func(w http.ResponseWriter, r *http.Request) error {
		caller, err := router.options.Auth.Identify(r)
		if err != nil {
			return err
		}
		if caller != operator && caller.ProjectID == "" {
			return Errorf(http.StatusForbidden, "this needs a token that is scoped to a project")
		}
		of, err := subject(r)
		if err != nil {
			return err
		}
		own, err := e.Explainer.Own(r.Context(), caller.ProjectID, of)
		if err == nil {
			WriteJSON(w, http.StatusOK, own)
		}
		return err
	}))
}

func subject(r *http.Request) (string, error) {
	query, err := Query(r, "of")
	if err == nil && query.Get("of") == "" {
		err = Invalid("of", "must be a server's name, or the id of a server, a claim or a request")
	}
	return query.Get("of"), err
}
