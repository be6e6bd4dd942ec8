package nova

import (
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
)

// newest is the last microversion whose shapes Offline follows.
const newest openstack.Microversion = 93

const maxPage = 1000

// Offline answers for an inventory: flavors, and servers that are only claims.
type Offline struct {
	Ledger    *boot.Ledger
	Flavors   []hoststate.Flavor
	Auth      Identifier
	PublicURL string
	Log       *slog.Logger
}

// exchange is one call to an [Offline].
type exchange struct {
	*Offline
	w       http.ResponseWriter
	r       *http.Request
	route   Route
	version openstack.Microversion
	// base is the address under which the resources are.
	base string
}

var offlineRoutes = []struct {
	method, pattern string
	handler         func(*exchange) error
}{
	{http.MethodGet, "flavors", (*exchange).listFlavors},
	{http.MethodGet, "flavors/detail", (*exchange).listFlavors},
	{http.MethodGet, "flavors/*", (*exchange).showFlavor},
	{http.MethodGet, "flavors/*/os-extra_specs", (*exchange).showExtraSpecs},
	{http.MethodPost, "servers", (*exchange).createServer},
	{http.MethodGet, "servers", (*exchange).listServers},
	{http.MethodGet, "servers/detail", (*exchange).listServers},
	{http.MethodGet, "servers/*", (*exchange).showServer},
	{http.MethodDelete, "servers/*", (*exchange).deleteServer},
}

func (o *Offline) ServeHTTP(w http.ResponseWriter, r *http.Request) { handle(o.Log, o.serve)(w, r) }

func (o *Offline) serve(w http.ResponseWriter, r *http.Request) error {
	route, root := offlineRoute(r), rootOf(r, o.PublicURL)
	if len(route.Path) == 0 && r.Method == http.MethodGet {
		describeVersions(w, route, root)
		return nil
	}
	if _, err := identify(o.Auth, r); err != nil {
		return err
	}
	version, err := boot.MicroversionOf(r.Header)
	if err != nil {
		return err
	}
	if version > newest && version != openstack.LatestMicroversion {
		return faultf(http.StatusNotAcceptable,
			"Version %s is not supported by the API. Minimum is %s and maximum is %s.",
			version, openstack.OldestMicroversion, newest)
	}
	e := &exchange{Offline: o, w: w, r: r, route: route, version: min(version, newest)}
	e.base = strings.TrimSuffix(root+"/v2.1/"+url.PathEscape(route.ProjectID), "/")
	e.version.SetHeaders(w.Header())
	for _, known := range offlineRoutes {
		if r.Method == known.method && route.Is(strings.Split(known.pattern, "/")...) {
			return known.handler(e)
		}
	}
	return faultf(http.StatusNotFound,
		"Without a cloud, Berth only lists and shows flavors, and creates, lists, shows and deletes servers.")
}

// offlineRoute takes any word for a project, since an inventory's have no fixed form.
func offlineRoute(r *http.Request) Route {
	route := routeOf(r)
	isResource := func(i int) bool { return route.Path[i] == "servers" || route.Path[i] == "flavors" }
	if route.ProjectID == "" && len(route.Path) > 1 && !isResource(0) && isResource(1) {
		route.ProjectID, route.Path = route.Path[0], route.Path[1:]
	}
	return route
}

func describeVersions(w http.ResponseWriter, route Route, root string) {
	version := object{
		"id": "v2.1", "status": "CURRENT",
		"min_version": openstack.OldestMicroversion.String(), "version": newest.String(),
		"links": []object{{"rel": "self", "href": root + "/v2.1/"}},
	}
	if route.Version == "" {
		writeJSON(w, http.StatusOK, object{"versions": []object{version}})
		return
	}
	writeJSON(w, http.StatusOK, object{"version": version})
}

func (e *exchange) detailed() bool { return e.route.Is("*", "detail") }

func (e *exchange) address(collection, id string) string {
	return e.base + "/" + collection + "/" + url.PathEscape(id)
}

func (e *exchange) links(collection, id string) []object {
	return []object{{"rel": "self", "href": e.address(collection, id)}}
}

// limit reads the size of a page. As in Nova, 0 asks for the largest.
func (e *exchange) limit() (int, error) {
	text := e.r.URL.Query().Get("limit")
	limit, err := strconv.Atoi(text)
	if text != "" && (err != nil || limit < 0) {
		return 0, faultf(http.StatusBadRequest,
			"Invalid input for query parameter limit: must be a whole number, 0 or more.")
	}
	if limit == 0 {
		return maxPage, nil
	}
	return min(limit, maxPage), nil
}

// writePage adds a link to the next page if this one is full.
func (e *exchange) writePage(collection string, items []object, limit int) {
	body := object{collection: items}
	if len(items) == limit {
		query := e.r.URL.Query()
		query.Set("marker", items[limit-1]["id"].(string))
		body[collection+"_links"] = []object{{
			"rel": "next", "href": e.base + "/" + strings.Join(e.route.Path, "/") + "?" + query.Encode(),
		}}
	}
	writeJSON(e.w, http.StatusOK, body)
}
