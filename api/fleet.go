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
	router.Operator.Get("/v1/fleet", handleJSON(f.overview))
	router.Operator.Get("/v1/fleet/host", handleJSON(f.host))
	router.Operator.Get("/v1/source", handleJSON(f.source))
}

// source needs no host state, so the web page also checks a token with it.
func (f Fleet) source(*http.Request) (any, error) {
	return map[string]string{"kind": f.Source}, nil
}

func (f Fleet) overview(r *http.Request) (any, error) {
	if err := admitHeavy(r); err != nil {
		return nil, err
	}
	return fleet.Summarize(f.State)
}

// host takes the name in the query, as not every name survives in a path.
func (f Fleet) host(r *http.Request) (any, error) {
	query, limit, err := pageQuery(r, maxHostContents, "name", "limit")
	if err != nil {
		return nil, err
	}
	name := query.Get("name")
	if name == "" {
		return nil, Invalid("name", "is required")
	}
	host, err := fleet.Describe(f.State, name, limit)
	if err != nil {
		return nil, err
	}
	if host == nil {
		return nil, Errorf(http.StatusNotFound, "there is no host %q", clip(name))
	}
	if f.Contents != nil {
		f.Contents.AddTo(r.Context(), host, limit)
	}
	return host, nil
}
