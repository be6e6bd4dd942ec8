package api

import (
	"net/http"
	"strconv"

	"github.com/berth/berth/internal/report/decisions"
)

const maxDecisionsPage = 100

// DecisionsPage is the answer of both routes of /v1/decisions, newest first.
type DecisionsPage struct {
	Decisions []*decisions.Record `json:"decisions"`
	// NextMarker is set if there are older ones.
	NextMarker string `json:"next_marker,omitempty"`
}

// Decisions serves /v1/decisions.
type Decisions struct{ Log *decisions.Log }

// Mount adds the routes.
func (d Decisions) Mount(router *Router) {
	router.Operator.Get("/v1/decisions", Handle(func(w http.ResponseWriter, r *http.Request) error {
		return d.serve(w, r, "")
	}))
	router.Operator.Get("/v1/decisions/{id}", Handle(func(w http.ResponseWriter, r *http.Request) error {
		id, err := PathID(r, "id")
		if err != nil {
			return err
		}
		return d.serve(w, r, id)
	}))
}

func (d Decisions) serve(w http.ResponseWriter, r *http.Request, id string) error {
	query, limit, err := decisionsQuery(r)
	if err != nil {
		return err
	}
	query.ID = id
	var page DecisionsPage
	page.Decisions, page.NextMarker = d.Log.Page(query, limit)
	if id != "" && len(page.Decisions) == 0 && query.Before == 0 {
		return Errorf(http.StatusNotFound, "no recent decision of this process concerns %s", id)
	}
	WriteJSON(w, http.StatusOK, page)
	return nil
}

func decisionsQuery(r *http.Request) (query decisions.Query, limit int, err error) {
	values, err := Query(r, "limit", "marker", "outcome", "host", "project_id", "dry_run")
	if err != nil {
		return query, 0, err
	}
	query = decisions.Query{Outcome: values.Get("outcome"), Host: values.Get("host"), ProjectID: values.Get("project_id")}
	if marker := values.Get("marker"); marker != "" {
		if query.Before, err = strconv.ParseUint(marker, 10, 64); err != nil || query.Before == 0 {
			return query, 0, Invalid("marker", "must be the next_marker of a page")
		}
	}
	if values.Has("dry_run") {
		query.DryRun = new(bool)
		if *query.DryRun, err = Switch(values, "dry_run"); err != nil {
			return query, 0, err
		}
	}
	limit, err = Limit(values, maxDecisionsPage)
	return query, limit, err
}
