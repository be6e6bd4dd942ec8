package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/report/metrics"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
)

func newRouter(changes ...func(*Options)) *Router {
	options := Options{
		Log: slog.New(slog.DiscardHandler), Metrics: metrics.New(), Ready: func() error { return nil },
		MaxConcurrent: 100, Timeout: time.Minute,
	}
	for _, change := range changes {
		change(&options)
	}
	return NewRouter(options)
}

func loggingTo(w io.Writer) func(*Options) {
	return func(o *Options) { o.Log = slog.New(slog.NewTextHandler(w, nil)) }
}

// call takes headers as names and values in turn.
func call(h http.Handler, method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, request)
	return answer
}

func decoded[T any](t testing.TB, answer *httptest.ResponseRecorder, status int) (body T) {
	t.Helper()
	require.Equal(t, status, answer.Code, answer.Body.String())
	require.Equal(t, "application/json", answer.Header().Get("Content-Type"))
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &body))
	return body
}

func failureOf(t testing.TB, answer *httptest.ResponseRecorder, status int) Error {
	t.Helper()
	return decoded[struct{ Error Error }](t, answer, status).Error
}

func TestUnknownRoutesAnswerInJSON(t *testing.T) {
	router := newRouter()
	assert.Equal(t, "not_found", failureOf(t, call(router, "GET", "/v1/nothing", ""), 404).Code)
	assert.Contains(t, failureOf(t, call(router, "GET", "/v1/attachments/queues", ""), 404).Message, "needs OpenStack")
	Attachments{}.Mount(router)
	assert.Equal(t, "there is no /v1/attachments/x", failureOf(t, call(router, "GET", "/v1/attachments/x", ""), 404).Message)
	answer := call(router, "POST", "/healthz", "")
	assert.Equal(t, "method_not_allowed", failureOf(t, answer, 405).Code)
	assert.Equal(t, "GET, HEAD", answer.Header().Get("Allow"))
}

func TestReadinessTellsAnyoneOnlyWhatATenantMayRead(t *testing.T) {
	const cause = "dial tcp 192.0.2.7:2379: connection refused"
	for want, err := range map[string]error{
		"not ready": errors.New(cause),
		"the store is unavailable": &scheduler.Error{Message: "the store is unavailable: " + cause,
			Public: "the store is unavailable"},
	} {
		router := newRouter(func(o *Options) { o.Ready = func() error { return err } })
		assert.Equal(t, 200, call(router, "GET", "/healthz", "").Code)
		assert.Equal(t, want, failureOf(t, call(router, "GET", "/readyz", ""), 503).Message)
	}
}

func TestEachKindOfCallerHasItsOwnLimit(t *testing.T) {
	paths := []string{"/v2.1/servers", "/v1/nova/select", "/v1/cinder/select", "/v1/schedule", "/extender/filter"}
	for _, busy := range paths {
		router := newRouter(func(o *Options) { o.MaxConcurrent = 1 })
		router.Public.Get(busy, func(http.ResponseWriter, *http.Request) {
			for _, path := range paths {
				assert.Equal(t, path == busy, call(router, "GET", path, "").Code == 429, "%s while %s is busy", path, busy)
			}
		})
		assert.Equal(t, 200, call(router, "GET", busy, "").Code)
	}
}

func TestRequestIDs(t *testing.T) {
	router := newRouter()
	router.Public.Get("/id", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, requestid.RequestID(r.Context()))
	})
	const good = "req-0b0e3f5c-6a53-4c1e-9d0e-1f7a4c2b9e11"
	for given, kept := range map[string]bool{good: true, "": false, "req-<script>": false, good[4:]: false} {
		answer := call(router, "GET", "/id", "", requestid.Header, given)
		id := answer.Header().Get(requestid.Header)
		assert.Regexp(t, `^req-[0-9a-f-]{36}$`, id)
		assert.Equal(t, id, answer.Body.String())
		assert.Equal(t, kept, id == given, given)
	}
}

func TestFullServerRefusesButAnswersProbes(t *testing.T) {
	router := newRouter(func(o *Options) { o.MaxConcurrent = 1 })
	router.Public.Get("/outer", func(w http.ResponseWriter, _ *http.Request) {
		refused := call(router, "GET", "/other", "")
		assert.Equal(t, "queue_full", failureOf(t, refused, 429).Code)
		assert.Equal(t, "1", refused.Header().Get("Retry-After"))
		for _, probe := range []string{"/healthz", "/readyz", "/metrics"} {
			assert.Equal(t, 200, call(router, "GET", probe, "").Code, probe)
		}
		w.WriteHeader(http.StatusAccepted)
	})
	assert.Equal(t, 202, call(router, "GET", "/outer", "").Code)
	assert.Equal(t, 404, call(router, "GET", "/other", "").Code)
}

func TestPanicIsA500ThatFreesItsSlot(t *testing.T) {
	var log bytes.Buffer
	router := newRouter(loggingTo(&log), func(o *Options) { o.MaxConcurrent = 1 })
	router.Public.Get("/bug", func(http.ResponseWriter, *http.Request) { panic("a private detail") })
	router.Public.Get("/late", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusOK)
		panic("too late")
	})
	assert.PanicsWithValue(t, http.ErrAbortHandler, func() { call(router, "GET", "/late", "") })
	for range 2 {
		assert.NotContains(t, failureOf(t, call(router, "GET", "/bug", ""), 500).Message, "private")
	}
	assert.Regexp(t, `level=ERROR .*too late`, log.String())
	assert.Regexp(t, `level=ERROR .*a private detail.*router_test.go`, log.String())
}

func TestRequestTimeout(t *testing.T) {
	router := newRouter(func(o *Options) { o.Timeout = time.Millisecond })
	router.Public.Get("/slow", Handle(func(_ http.ResponseWriter, r *http.Request) error {
		<-r.Context().Done()
		return context.Cause(r.Context())
	}))
	assert.Contains(t, failureOf(t, call(router, "GET", "/slow", ""), 503).Message, "ran out of time")
}

func TestRequestsAreCountedByPattern(t *testing.T) {
	router := newRouter()
	router.Public.Get("/things/{id}", func(http.ResponseWriter, *http.Request) {})
	for _, path := range []string{"/things/1", "/things/2", "/stray"} {
		call(router, "GET", path, "")
	}
	text := call(router, "GET", "/metrics", "").Body.String()
	assert.Contains(t, text, `berth_http_requests_total{route="/things/{id}",status="200"} 2`)
	assert.Contains(t, text, `berth_http_requests_total{route="none",status="404"} 1`)
}
