package api

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/store/replica"
)

const maxLocalityPage = 1000

// LocalityPage is the answer to GET /v1/locality. Its summary is the whole cloud's.
type LocalityPage struct {
	locality.Report
	// NextMarker is set on a full page.
	NextMarker string `json:"next_marker,omitempty"`
}

// Locality serves /v1/locality.
type Locality struct {
	Monitor   *locality.Monitor
	Engine    *rollout.Engine
	Forwarder replica.Forwarder
}

// Mount adds the route.
func (l Locality) Mount(router *Router) { router.Operator.Get("/v1/locality", Handle(l.get)) }

func (l Locality) get(w http.ResponseWriter, r *http.Request) error {
	// Only the replica that moves volumes has the verdicts. If that cannot be reached, this one answers without them.
	if l.Engine.FollowPolicy().Move {
		if forwarded, _ := l.Forwarder.Forward(w, r, rollout.Role); forwarded {
			return nil
		}
	}
	query, limit, err := pageQuery(r, maxLocalityPage, "limit", "marker", "host", "project_id", "all", "refresh")
	if err != nil {
		return err
	}
	keep, err := serverFilter(query)
	if err != nil {
		return err
	}
	read := l.Monitor.Report
	if refresh, err := Switch(query, "refresh"); err != nil {
		return err
	} else if refresh {
		read = l.Monitor.Refresh
	}
	report, err := read(r.Context())
	if err != nil {
		return Errorf(http.StatusServiceUnavailable, "the locality report cannot be made: %v", err)
	}
	page := LocalityPage{Report: *report}
	if page.Servers = report.Page(query.Get("marker"), limit, keep); len(page.Servers) == limit {
		page.NextMarker = page.Servers[limit-1].InstanceID
	}
	for i := range page.Servers {
		page.Servers[i].Volumes = slices.Clone(page.Servers[i].Volumes)
	}
	for stray := range page.Strays() {
		stray.Volume.OnAttach = l.Engine.Verdict(stray)
	}
	WriteJSON(w, http.StatusOK, page)
	return nil
}

func serverFilter(query url.Values) (func(*locality.Server) bool, error) {
	all, err := Switch(query, "all")
	host, project := query.Get("host"), query.Get("project_id")
	return func(s *locality.Server) bool {
		return (all || s.Away) && (host == "" || s.Host == host) && (project == "" || s.ProjectID == project)
	}, err
}
