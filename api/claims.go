package api

import (
	"net/http"
	"slices"

	"github.com/berth/berth/internal/scheduler"
)

type claimsPage struct {
	Claims []scheduler.Claim `json:"claims"`
	// NextMarker is set on a full page.
	NextMarker string `json:"next_marker,omitempty"`
}

func (p Placer) listClaims(w http.ResponseWriter, r *http.Request) error {
	query, err := Query(r, "limit", "marker", "host", "project_id")
	if err != nil {
		return err
	}
	limit, err := Limit(query, scheduler.MaxClaimsPage)
	if err != nil {
		return err
	}
	claims, err := p.Scheduler.Claims(r.Context(), query.Get("marker"), limit,
		claimFilter(query.Get("host"), query.Get("project_id")))
	if err != nil {
		return err
	}
	page := claimsPage{Claims: claims}
	if len(claims) >= limit {
		page.NextMarker = claims[len(claims)-1].InstanceID
	}
	WriteJSON(w, http.StatusOK, page)
	return nil
}

func claimFilter(host, project string) func(*scheduler.Claim) bool {
	if host == "" && project == "" {
		return nil
	}
	return func(c *scheduler.Claim) bool {
		return (host == "" || c.Host == host || slices.Contains(c.AlsoHeld, host)) &&
			(project == "" || c.ProjectID == project)
	}
}

func (p Placer) getClaim(w http.ResponseWriter, r *http.Request) error {
	id, err := PathID(r, "instance_id")
	if err != nil {
		return err
	}
	claim, err := p.Scheduler.Claim(r.Context(), id)
	if err != nil {
		return err
	}
	WriteJSON(w, http.StatusOK, claim)
	return nil
}

func (p Placer) deleteClaim(w http.ResponseWriter, r *http.Request) error {
	id, err := PathID(r, "instance_id")
	if err != nil {
		return err
	}
	query, err := Query(r, "move")
	if err != nil {
		return err
	}
	release := p.Scheduler.Release
	if move, err := Switch(query, "move"); err != nil {
		return err
	} else if move {
		release = p.Scheduler.ReleaseMove
	}
	if err := release(r.Context(), id); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
