package api

import (
	"net/http"

	"github.com/berth/berth/internal/report/explain"
)

// Explanations serves /v1/explain.
type Explanations struct{ Explainer explain.Explainer }

// Mount adds the route.
func (e Explanations) Mount(router *Router) {
	router.Operator.Get("/v1/explain", Handle(func(w http.ResponseWriter, r *http.Request) error {
		query, err := Query(r, "of")
		if err != nil {
			return err
		}
		if query.Get("of") == "" {
			return Invalid("of", "must be a server's name, or the id of a server, a claim or a request")
		}
		explanation, err := e.Explainer.Explain(r.Context(), query.Get("of"))
		if err == nil {
			WriteJSON(w, http.StatusOK, explanation)
		}
		return err
	}))
}
