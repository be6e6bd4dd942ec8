package ui

import (
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/metrics"
)

func get(path, etag string) *httptest.ResponseRecorder {
	router := api.NewRouter(api.Options{
		Log: slog.New(slog.DiscardHandler), Metrics: metrics.New(), Auth: api.Auth{Token: "secret"}, MaxConcurrent: 1, Timeout: time.Minute,
	})
	Mount(router)
	request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	router.ServeHTTP(answer, request)
	return answer
}

func TestEveryFileIsServedUnderThePolicy(t *testing.T) {
	files, err := fs.ReadDir(static, "static")
	require.NoError(t, err)
	for _, file := range files {
		answer := get("/ui/"+file.Name(), "")
		assert.Equal(t, http.StatusOK, answer.Code, file.Name())
		assert.NotEmpty(t, answer.Header().Get("Content-Type"), file.Name())
		assert.Contains(t, answer.Header().Get("Content-Security-Policy"), "default-src 'none'", file.Name())
		assert.Equal(t, http.StatusNotModified, get("/ui/"+file.Name(), answer.Header().Get("ETag")).Code, file.Name())
	}
}

func TestOtherPaths(t *testing.T) {
	assert.Equal(t, "ui/", get("/ui", "").Header().Get("Location"))
	assert.Contains(t, get("/ui/", "").Body.String(), "<title>Berth</title>")
	for _, path := range []string{"/ui/missing.js", "/ui/../ui.go", "/ui/."} {
		assert.Equal(t, http.StatusNotFound, get(path, "").Code, path)
	}
}
