package driver

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
)

func TestOnlyAnEvictionErrorThatWillLastIsARefusal(t *testing.T) {
	for _, test := range []struct {
		code    int
		rest    string
		refusal bool
	}{
		{400, `"message": "admission webhook denied the request"`, true},
		{403, `"message": "admission webhook denied the request"`, true},
		{403, `"details": {"causes": [{"reason": "NamespaceTerminating"}]}`, false},
		{403, `"details": {"kind": "poddisruptionbudget"}`, false},
		{401, `"message": "Unauthorized"`, false},
		{409, `"message": "Precondition failed: UID"`, false},
		{500, `"message": "failed calling webhook"`, false},
		{500, `"message": "This pod has more than one PodDisruptionBudget"`, true},
		{503, `"message": "shutting down"`, false},
	} {
		d := onFakeCluster(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(test.code)
			fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d, %s}`, test.code, test.rest)
		})
		err := d.Evict(t.Context(), rollout.Server{Ref: rollout.Ref{ID: "n/p"}})
		require.ErrorContains(t, err, map[bool]string{true: "its eviction is refused", false: "cannot be evicted now"}[test.refusal])
		assert.Equal(t, test.refusal, errors.As(err, new(rollout.Refusal)), "%d %s", test.code, test.rest)
	}
}
