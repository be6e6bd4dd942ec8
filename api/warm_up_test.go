package api_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler"
)

func TestBothRehearsedRequestsAreValid(t *testing.T) {
	var asked []int64
	api.Rehearse(t.Context(), func(_ context.Context, req scheduler.Request) (*scheduler.Decision, error) {
		asked = append(asked, req.Flavor.VCPUs)
		return &scheduler.Decision{}, nil
	})
	assert.Equal(t, []int64{1, 1000000}, asked)
}
