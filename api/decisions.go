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
	router.Operator.Get("/v1/decisions", handleJSON(func(r *http.Request) (any, error) { return d.search(r, "") }))
	router.Operator.Get("/v1/decisions/{id}", handleJSON(func(r *http.Request) (any, error) {
		id, err := PathID(r, "id")
		if err != nil {
			return nil, err
		}
		return d.search(r, id)
	}))
	router.Operator.Get("/v1/refusals", handleJSON(d.refusals))
	router.Operator.Get("/v1/shadow", handleJSON(d.shadow))
}

func (d Decisions) search(r *http.Request, id string) (any, error) {
	query, limit, err := decisionsQuery(r, nil, "limit", "marker", "q", "sequence", "server_id", "name", "request_id",
		"project_id", "host", "outcome", "cause", "dry_run", "since", "until")
	if err != nil {
		return nil, err
	}
	query.ID = id
	log := d.Log.Read(r.Context())
	page := DecisionsPage{Warnings: append(log.Warnings, d.lookUpName(r.Context(), &query)...)}
	page.Decisions, page.NextMarker = log.Page(query, limit)
	if id != "" && len(page.Decisions) == 0 && query.Before == 0 {
		return nil, Errorf(http.StatusNotFound, "%s",
			strings.Join(append([]string{"no recent decision concerns " + id}, page.Warnings...), "; "))
	}
	return page, nil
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

func (d Decisions) refusals(r *http.Request) (any, error) {
	query, _, err := decisionsQuery(r, lastDay, "project_id", "since", "until")
	if err != nil {
		return nil, err
	}
	if err := admitHeavy(r); err != nil {
		return nil, err
	}
	return d.Log.Read(r.Context()).Refusals(query), nil
}

func (d Decisions) shadow(r *http.Request) (any, error) {
	query, limit, err := decisionsQuery(r, lastDay, "limit", "marker", "project_id", "cause", "since", "until")
	if err != nil {
		return nil, err
	}
	if err := admitHeavy(r); err != nil {
		return nil, err
	}
	return d.Log.Read(r.Context()).Shadow(query, limit), nil
}
