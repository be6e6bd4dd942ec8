// Package nova serves Nova's API: in front of a real Nova ([Live]), or from an
// inventory ([Offline]). It is HTTP only; internal/boot has the rules, and
// docs/boot-api.md describes them.
package nova

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/requestid"
)

// Booter places and creates servers. [boot.Live] is one.
type Booter interface {
	Boot(ctx context.Context, call *boot.Call) (*boot.Answer, error)
}

// Interceptor returns the handler for a call that it wants to answer in Nova's
// place, or nil. The handler may hand the call to next, which passes it through.
type Interceptor func(r *http.Request, route Route, next http.Handler) http.Handler

// Live stands in for Nova's endpoint.
type Live struct {
	Booter   Booter
	Auth     Identifier
	Versions Versions
	// NovaURL and Transport reach the real Nova.
	NovaURL   func(context.Context) (*url.URL, error)
	Transport http.RoundTripper
	// PublicURL, if set, replaces the request's own scheme and host in links.
	PublicURL    string
	Interceptors []Interceptor
	// Warner may be nil.
	Warner Warner
	Log    *slog.Logger
}

func (l *Live) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if looped(r) {
		fail(l.Log, w, r, faultf(http.StatusLoopDetected,
			"Berth's address for Nova leads back to Berth. Set boot_api.nova_url to Nova's own endpoint."))
		return
	}
	route := routeOf(r)
	creates, err := l.creates(r, route)
	if creates {
		err = l.create(w, r, route)
	}
	if err != nil {
		fail(l.Log, w, r, err)
	}
	if creates || err != nil {
		return
	}
	w = l.withWarnings(w, r, route)
	next := handle(l.Log, l.passThrough)
	for _, intercept := range l.Interceptors {
		if handler := intercept(r, route, next); handler != nil {
			handler.ServeHTTP(w, r)
			return
		}
	}
	next.ServeHTTP(w, r)
}

// sinceNoBootAlias is the microversion that removed os-volumes_boot, another name for servers.
const sinceNoBootAlias openstack.Microversion = 103

// creates reports whether Nova would take the call for a boot.
func (l *Live) creates(r *http.Request, route Route) (bool, error) {
	switch {
	case r.Method != http.MethodPost:
		return false, nil
	case !route.Is("os-volumes_boot"):
		return route.Is("servers"), nil
	case route.Version == "v2": // It has no microversions.
		return true, nil
	}
	version, err := boot.MicroversionOf(r.Header)
	if version == openstack.LatestMicroversion {
		version, err = newestMicroversion(r.Context(), l.Versions)
	}
	return err == nil && version < sinceNoBootAlias, err
}

// forwarded lists the caller's headers that go on with a create. Its own service
// token is among them, and gives way to Berth's on a pinned one.
var forwarded = []string{"User-Agent", "Accept-Language", "Origin", "X-Service-Token"}

// relayed lists Nova's headers that come back from a create.
var relayed = []string{
	"Content-Type", "Content-Language", "Location", "Vary", "Retry-After", "Www-Authenticate",
	"Openstack-Api-Version", "X-Openstack-Nova-Api-Version", computeRequestID,
	http.CanonicalHeaderKey(requestid.Header),
}

func isRelayed(header string) bool {
	return slices.Contains(relayed, header) || strings.HasPrefix(header, "Access-Control-")
}

func (l *Live) create(w http.ResponseWriter, r *http.Request, route Route) error {
	caller, err := identify(l.Auth, r)
	if err != nil {
		return err
	}
	if route.ProjectID != "" && route.ProjectID != caller.ProjectID {
		return faultf(http.StatusBadRequest, "Malformed request URL: its project is not the token's.")
	}
	req, err := readBoot(w, r)
	if noteBoot(r, caller.ProjectID, req); err != nil {
		return err
	}
	links, err := l.linkRewriter(r)
	if err != nil {
		return err
	}
	call := &boot.Call{
		Request: req, Token: api.Token(r), ProjectID: caller.ProjectID, ProjectInPath: route.ProjectID != "",
		Header: http.Header{"X-Forwarded-For": {forwardedFor(r)}},
	}
	copyHeaders(call.Header, r.Header, func(name string) bool { return slices.Contains(forwarded, name) })
	answer, err := l.Booter.Boot(r.Context(), call)
	if err != nil {
		return err
	}
	links.header(answer.Header)
	writeAnswer(w, answer.Status, answer.Header, links.body(answer.Body))
	return nil
}

// writeAnswer passes on an answer of Nova's, with those of its headers that are relayed.
func writeAnswer(w http.ResponseWriter, status int, header http.Header, body []byte) {
	keepOwnRequestID(w.Header(), header)
	copyHeaders(w.Header(), header, isRelayed)
	w.WriteHeader(status)
	_, _ = w.Write(body) // Only a caller who has left can fail this.
}

func copyHeaders(to, from http.Header, wanted func(name string) bool) {
	for name, values := range from {
		if wanted(name) {
			to[name] = values
		}
	}
}
