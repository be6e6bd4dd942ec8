package api

import (
	"net/http"

	"github.com/berth/berth/internal/report/fleet"
)

// maxHostContents bounds each of a host's lists of servers and volumes.
const maxHostContents = 1000

// Fleet serves /v1/fleet and /v1/source.
type Fleet struct {
	State fleet.Viewer
	// Contents may be nil, and hosts then list no volumes.
	Contents *fleet.Contents
	// Source is the kind of source: inventory, openstack or kubernetes.
	Source string
}

// Mount adds the routes.
func (f Fleet) Mount(router *Router) {
	router.Operator.Get("/v1/fleet", Handle(f.overview))
	router.Operator.Get("/v1/fleet/host", Handle(f.host))
	router.Operator.Get("/v1/source", Handle(f.source))
}

// source needs no host state, so the web page also checks a token with it.
func (f Fleet) source(w http.ResponseWriter, _ *http.Request) error {
	WriteJSON(w, http.StatusOK, map[string]string{"kind": f.Source})
	return nil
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
	query, err := Query(r, "name", "limit")
	if err != nil {
		return err
	}
	name := query.Get("name")
	if name == "" {
		return Invalid("name", "is required")
	}
	limit, err := Limit(query, maxHostContents)
	if err != nil {
		return err
	}
	host, err := fleet.Describe(f.State, name, limit)
	if err != nil {
		return err
	}
	if host == nil {
		return Errorf(http.StatusNotFound, "there is no host %q", clip(name))
	}
	if f.Contents != nil {
		f.Contents.AddTo(r.Context(), host, limit)
	}
	WriteJSON(w, http.StatusOK, host)
	return nil
}
