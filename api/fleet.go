package api

import (
	"net/http"

	"github.com/berth/berth/internal/report/fleet"
)

// Fleet serves /v1/fleet.
type Fleet struct{ State fleet.Viewer }

// Mount adds the routes.
func (f Fleet) Mount(router *Router) {
	router.Operator.Get("/v1/fleet", Handle(f.overview))
	router.Operator.Get("/v1/fleet/host", Handle(f.host))
}

func (f Fleet) overview(w http.ResponseWriter, r *http.Request) error {
	if err := admitHeavy(r); err != nil {
		return err
	}
	overview, err := fleet.Summarize(f.State)
	if err != nil {
		return err
	}
	WriteJSON(w, http.StatusOK, overview)
	return nil
}

// host takes the name in the query, as not every name survives in a path.
func (f Fleet) host(w http.ResponseWriter, r *http.Request) error {
	query, err := Query(r, "name")
	if err != nil {
		return err
	}
	name := query.Get("name")
	if name == "" {
		return Invalid("name", "is required")
	}
	host, err := fleet.Describe(f.State, name)
	if err != nil {
		return err
	}
	if host == nil {
		return Errorf(http.StatusNotFound, "there is no host %q", clip(name))
	}
	WriteJSON(w, http.StatusOK, host)
	return nil
}
