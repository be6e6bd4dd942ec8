package api

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/google/uuid"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/texts"
)

// exchange is one request's writer, and what its log line will say.
type exchange struct {
	http.ResponseWriter
	route   chi.Context
	status  int
	caller  *openstack.Identity
	failure *Error
	notes   []slog.Attr

	request *http.Request
	heavy   *heavyReads
	// building and unsent are the request's share of heavy.
	building bool
	unsent   int64
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	return e
}

// Note adds to the request's log line. Only the handler's goroutine may call it.
func Note(ctx context.Context, attrs ...slog.Attr) {
	if e := exchangeOf(ctx); e != nil {
		e.notes = append(e.notes, attrs...)
	}
}

func (e *exchange) WriteHeader(status int) {
	if e.status < http.StatusOK {
		e.status = status
	}
	e.ResponseWriter.WriteHeader(status)
}

func (e *exchange) Write(data []byte) (int, error) {
	e.status = max(e.status, http.StatusOK)
	return e.ResponseWriter.Write(data)
}

// Unwrap lets http.ResponseController flush and set deadlines.
func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }

var requestIDHeader = http.CanonicalHeaderKey(requestid.Header)

// requestID keeps the caller's id if it has OpenStack's form.
func requestID(r *http.Request) string {
	given := r.Header.Get(requestIDHeader)
	if id, ok := strings.CutPrefix(given, "req-"); ok && texts.IsUUID(id) {
		return given
	}
	return "req-" + uuid.NewString()
}

func (router *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start, id := time.Now(), requestID(r)
	w.Header()[requestIDHeader] = []string{id}

	e := &exchange{ResponseWriter: w, heavy: &router.heavy}
	e.route.Routes = router.Public
	ctx, cancel := context.WithDeadline(r.Context(), start.Add(router.options.Timeout))
	defer cancel()
	ctx = context.WithValue(requestid.WithRequestID(ctx, id), exchangeKey{}, e)
	r = r.WithContext(context.WithValue(ctx, chi.RouteCtxKey, &e.route))
	e.request = r

	defer router.record(e, r, start)
	defer e.releaseHeavy()
	defer answerPanic(e, r)
	if !isProbe(r.URL.Path) {
		slots := router.slotsFor(r.URL.Path)
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		default:
			router.refuse(e, r)
			return
		}
	}
	router.Public.ServeHTTP(e, r)
}

func (router *Router) refuse(e *exchange, r *http.Request) {
	message := fmt.Sprintf("%d requests are in progress, which is the limit", router.options.MaxConcurrent)
	if router.Busy == nil || !router.Busy(e, r, message) {
		WriteError(e, r, Errorf(http.StatusTooManyRequests, "%s", message))
	}
}

func answerPanic(e *exchange, r *http.Request) {
	cause := recover()
	if cause == nil {
		return
	}
	if cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it this way too.
		e.failure = AsError(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		if e.status == 0 {
			WriteError(e, r, e.failure)
			return
		}
	}
	// Half an answer must not pass for a whole one.
	panic(http.ErrAbortHandler)
}

// record logs neither the query nor a 4xx's message, which may repeat the body.
func (router *Router) record(e *exchange, r *http.Request, start time.Time) {
	took, status := time.Since(start), cmp.Or(e.status, http.StatusOK)
	router.options.Metrics.Request(e.route.RoutePattern(), status, took)

	level := logLevel(e, r)
	if !router.options.Log.Enabled(r.Context(), level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", clip(r.Method)), slog.String("path", clip(r.URL.Path)),
		slog.Int("status", status), slog.Duration("took", took), slog.String("from", r.RemoteAddr),
	}
	if e.caller != nil && e.caller.UserID != "" {
		attrs = append(attrs, slog.String("user", e.caller.UserID))
	}
	if failure := e.failure; failure != nil {
		attrs = append(attrs, slog.String("code", failure.Code))
		if failure.Status >= http.StatusInternalServerError {
			attrs = append(attrs, slog.Any("cause", cmp.Or(failure.cause, error(failure))))
		}
	}
	router.options.Log.LogAttrs(r.Context(), level, "request", append(attrs, e.notes...)...)
}

func logLevel(e *exchange, r *http.Request) slog.Level {
	switch {
	case e.failure != nil && e.failure.Status == http.StatusInternalServerError:
		return slog.LevelError
	case isProbe(r.URL.Path):
		return slog.LevelDebug
	case e.status >= http.StatusInternalServerError:
		return slog.LevelWarn
	}
	return slog.LevelInfo
}
