package api

import (
	"context"
	"iter"
	"net/http"
	"slices"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/claims"
)

type claimsPage struct {
	Claims []scheduler.Claim `json:"claims"`
	// NextMarker is set on a full page.
	NextMarker string `json:"next_marker,omitempty"`
}

func (p Placer) listClaims(r *http.Request) (any, error) {
	query, limit, err := pageQuery(r, scheduler.MaxClaimsPage, "limit", "marker", "host", "project_id")
	if err != nil {
		return nil, err
	}
	found, err := p.pageOfClaims(r.Context(), limit,
		scheduler.ClaimQuery{Host: query.Get("host"), ProjectID: query.Get("project_id"), Marker: query.Get("marker")})
	if err != nil {
		return nil, err
	}
	page := claimsPage{Claims: found}
	if len(found) >= limit {
		page.NextMarker = found[len(found)-1].InstanceID
	}
	return page, nil
}

// claimIndex is a [Scheduler] that finds the claims of a host or a project without visiting the others.
type claimIndex interface {
	List(ctx context.Context, query scheduler.ClaimQuery) (iter.Seq[*scheduler.Claim], error)
}

var _ claimIndex = (*scheduler.Scheduler)(nil)

func (p Placer) pageOfClaims(ctx context.Context, limit int, q scheduler.ClaimQuery) ([]scheduler.Claim, error) {
	keep := func(c *scheduler.Claim) bool {
		return (q.Host == "" || c.Host == q.Host || slices.Contains(c.AlsoHeld, q.Host)) &&
			(q.ProjectID == "" || c.ProjectID == q.ProjectID)
	}
	index, indexed := p.Scheduler.(claimIndex)
	if !indexed {
		return p.Scheduler.Claims(ctx, q.Marker, limit, keep)
	}
	selected, err := index.List(ctx, q)
	if err != nil {
		return nil, err
	}
	return claims.Page(selected, limit, keep), nil
}

func (p Placer) getClaim(ctx context.Context, instanceID string) (scheduler.Claim, error) {
	return p.Scheduler.Claim(ctx, instanceID)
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
