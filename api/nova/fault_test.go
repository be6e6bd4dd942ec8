package nova

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBusyHasNovasShapeOnlyOnNovasPaths(t *testing.T) {
	answer := httptest.NewRecorder()
	assert.False(t, Busy(answer, httptest.NewRequest(http.MethodGet, "/v1/claims", nil), "full"))
	assert.True(t, Busy(answer, httptest.NewRequest(http.MethodPost, "/v2.1/servers", nil), "full"))
	assert.Equal(t, "1", answer.Header().Get("Retry-After"))
	assert.JSONEq(t, `{"overLimit": {"code": 429, "message": "full"}}`, answer.Body.String())
}
