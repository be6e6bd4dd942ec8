//go:build kubernetes

package rollout_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRebalancingIsRefused(t *testing.T) {
	v1 := open(t).berth(t)
	for path, body := range map[string]string{
		"/rebalance/plan": `{"goal": "make_room", "request": {"flavor": {"name": "large"}}}`,
		"/rollouts":       `{"action": "rebalance", "moves": [{"instance_id": "db-0", "from": "a", "to": "b"}]}`,
	} {
		answer := v1.Call(t, http.MethodPost, path, body).Expect(t, http.StatusBadRequest)
		assert.Contains(t, string(answer.Body), "Berth does not see the CPU and memory of pods", path)
	}
}
