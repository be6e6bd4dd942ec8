package api

import (
	"net/http"

	"github.com/berth/berth/internal/report/explain"
)

// Explanations serves /v1/explain to operators, and /v1/refusals/own to every project.
type Explanations struct{ Explainer explain.Explainer }

// Mount adds the routes.
func (e Explanations) Mount(router *Router) {
	router.Operator.Get("/v1/explain", handleJSON(func(r *http.Request) (any, error) {
		of, err := subject(r)
		if err != nil {
			return nil, err
		}
		return e.Explainer.Explain(r.Context(), of)
	}))
	router.Public.Get("/v1/refusals/own", handleJSON(func(r *http.Request) (any, error) {
		caller, err := router.options.Auth.Identify(r)
		if err != nil {
			return nil, err
		}
		if caller != operator && caller.ProjectID == "" {
			return nil, Errorf(http.StatusForbidden, "this needs a token that is scoped to a project")
		}
		of, err := subject(r)
		if err != nil {
			return nil, err
		}
		return e.Explainer.Own(r.Context(), caller.ProjectID, of)
	}))
}

// subject reads the parameter that says what to explain.
func subject(r *http.Request) (string, error) {
	query, err := Query(r, "of")
	if err == nil && query.Get("of") == "" {
		err = Invalid("of", "must be a server's name, or the id of a server, a claim or a request")
	}
	return query.Get("of"), err
}
