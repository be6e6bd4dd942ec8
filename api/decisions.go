package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/report/explain"
	"github.com/berth/berth/internal/support/texts"
)

const maxDecisionsPage = 100

// DecisionsPage is the answer of both routes of /v1/decisions, newest first.
type DecisionsPage struct {
	Decisions []*decisions.Record `json:"decisions"`
	// NextMarker is set if there are older ones.
	NextMarker string `json:"next_marker,omitempty"`
	// Warnings say why some may be missing.
	Warnings []string `json:"warnings,omitempty"`
}

// Decisions serves /v1/decisions, and its summaries /v1/refusals and /v1/shadow.
type Decisions struct {
	Log *decisions.Log
	// Names is nil unless the source is OpenStack.
	Names *explain.Names
}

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
	router.Operator.Get("/v1/refusals", Handle(d.refusals))
	router.Operator.Get("/v1/shadow", Handle(d.shadow))
}

func (d Decisions) serve(w http.ResponseWriter, r *http.Request, id string) error {
	query, limit, err := decisionsQuery(r, nil, "limit", "marker", "q", "sequence", "server_id", "name", "request_id",
		"project_id", "host", "outcome", "cause", "dry_run", "since", "until")
	if err != nil {
		return err
	}
	query.ID = id
	log := d.Log.Read(r.Context())
	page := DecisionsPage{Warnings: append(log.Warnings, d.lookUpName(r.Context(), &query)...)}
	page.Decisions, page.NextMarker = log.Page(query, limit)
	if id != "" && len(page.Decisions) == 0 && query.Before == 0 {
		return Errorf(http.StatusNotFound, "%s",
			strings.Join(append([]string{"no recent decision concerns " + id}, page.Warnings...), "; "))
	}
	WriteJSON(w, http.StatusOK, page)
	return nil
}

// lookUpName asks Nova for the servers that a query may name, and returns a warning if that fails.
func (d Decisions) lookUpName(ctx context.Context, query *decisions.Query) (warnings []string) {
	name := query.Name
	if name == "" && !texts.IsUUID(strings.TrimPrefix(query.Text, "req-")) {
		name = query.Text
	}
	if name == "" {
		return nil
	}
	var err error
	if query.NamedIDs, err = d.Names.IDs(ctx, "", name); err != nil {
		return []string{"decisions on servers of that name may be missing, as Nova could not be asked: " + err.Error()}
	}
	return nil
}

// lastDay is the period of a summary that names no start.
var lastDay = url.Values{"since": {"24h"}}

func (d Decisions) refusals(w http.ResponseWriter, r *http.Request) error {
	query, _, err := decisionsQuery(r, lastDay, "project_id", "since", "until")
	if err != nil {
		return err
	}
	if err := admitHeavy(r); err != nil {
		return err
	}
	WriteJSON(w, http.StatusOK, d.Log.Read(r.Context()).Refusals(query))
	return nil
}

func (d Decisions) shadow(w http.ResponseWriter, r *http.Request) error {
	query, limit, err := decisionsQuery(r, lastDay, "limit", "marker", "project_id", "cause", "since", "until")
	if err != nil {
		return err
	}
	if err := admitHeavy(r); err != nil {
		return err
	}
	WriteJSON(w, http.StatusOK, d.Log.Read(r.Context()).Shadow(query, limit))
	return nil
}
