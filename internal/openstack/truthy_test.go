package openstack

import (
	"testing"

	"github.com/go-json-experiment/json/v1"
	"github.com/stretchr/testify/assert"
)

func TestTruthyIsPythonsBool(t *testing.T) {
	for _, value := range []any{nil, false, "", 0.0, json.Number("-0.0"), json.Number("0e5"), []any{}, map[string]any{}} {
		assert.False(t, Truthy(value), "%#v", value)
	}
	for _, value := range []any{true, "False", 0.5, json.Number("10"), json.Number("1e999"), []any{false}, map[string]any{"": nil}} {
		assert.True(t, Truthy(value), "%#v", value)
	}
}
