// Package api is Berth's own HTTP API, and what its other front doors share:
// the router, authentication, and JSON in and out. It serves the berth binary
// and is not an interface for plugins. docs/api.md describes the routes.
package api

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/berth/berth/internal/report/metrics"
	"github.com/berth/berth/internal/scheduler"
)

// Options are what a [Router] needs. All but Auth must be set.
type Options struct {
	Log     *slog.Logger
	Metrics *metrics.Metrics
	Auth    Auth
	// Ready returns why requests cannot be served now, or nil.
	Ready func() error
	// MaxConcurrent is how many requests of one kind may be in progress before new ones get 429.
	MaxConcurrent int
	// Timeout ends each request's context.
	Timeout time.Duration
}

// Router gives every request an id, a deadline, a place in the concurrency
// limit, metrics and a log line, and answers a panic with 500.
type Router struct {
	// Public routes do their own authentication, with [Auth.Identify].
	Public chi.Router
	// Operator routes need a role that [Auth.Access] names. Paths are given in full.
	Operator chi.Router

	// Busy, if set, may answer a request past the concurrency limit in another
	// API's error shape. It reports whether it did.
	Busy func(w http.ResponseWriter, r *http.Request, message string) bool

	options Options
	// slots has a limit for each of [separateLimits], and a last one for all other routes.
	slots [len(separateLimits) + 1]chan struct{}
	heavy heavyReads
}

// NewRouter returns a router that serves /healthz, /readyz and /metrics.
func NewRouter(options Options) *Router {
	mux := chi.NewRouter()
	router := &Router{
		Public: mux, Operator: mux.With(options.Auth.Operators),
		options: options, heavy: heavyReads{building: make(chan struct{}, maxHeavyReads)},
	}
	for i := range router.slots {
		router.slots[i] = make(chan struct{}, options.MaxConcurrent)
	}
	mux.NotFound(Handle(router.notFound))
	mux.MethodNotAllowed(Handle(router.wrongMethod))
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		mux.Method(method, "/healthz", handleJSON(healthy))
		mux.Method(method, "/readyz", handleJSON(router.ready))
	}
	mux.Method(http.MethodGet, "/metrics", options.Metrics.Handler())
	return router
}

// separateLimits lists the paths that each have a concurrency limit of their own. Calls that wait
// for Nova or Cinder must not shut out the shims, for which those are waiting in turn.
var separateLimits = [...]string{"/v1/nova/", "/v1/cinder/", "/v1/", "/extender/"}

func (router *Router) slotsFor(path string) chan struct{} {
	for i, prefix := range separateLimits {
		if strings.HasPrefix(path, prefix) {
			return router.slots[i]
		}
	}
	return router.slots[len(separateLimits)]
}

// isProbe names the routes that must answer however busy the server is.
func isProbe(path string) bool { return path == "/healthz" || path == "/readyz" || path == "/metrics" }

func healthy(*http.Request) (any, error) { return map[string]string{"status": "ok"}, nil }

// ready needs no token, so the cause, which may name addresses, goes only to the log.
func (router *Router) ready(r *http.Request) (any, error) {
	if err := router.options.Ready(); err != nil {
		public := "not ready"
		if failed, ok := errors.AsType[*scheduler.Error](err); ok {
			public = failed.Public
		}
		return nil, Errorf(http.StatusServiceUnavailable, "%s", public).causedBy(err)
	}
	return healthy(r)
}

func (router *Router) notFound(_ http.ResponseWriter, r *http.Request) error {
	var why string
	if strings.HasPrefix(r.URL.Path, "/v1/attachments/") &&
		!router.Public.Match(chi.NewRouteContext(), http.MethodGet, operationsPath) {
		why = "; attaching volumes needs OpenStack as Berth's source"
	}
	return Errorf(http.StatusNotFound, "there is no %s%s", clip(r.URL.Path), why)
}

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
}

func (router *Router) wrongMethod(w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range methods {
		if router.Public.Match(chi.NewRouteContext(), method, r.URL.Path) {
			allowed = append(allowed, method)
		}
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return Errorf(http.StatusMethodNotAllowed, "%s does not take %s", clip(r.URL.Path), clip(r.Method))
}
