package driver

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/rollout"
)

func onFakeCluster(t *testing.T, handler http.HandlerFunc) Kubernetes {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(&rest.Config{Host: server.URL}))
	require.NoError(t, err)
	return Kubernetes{Source: kubernetes.New(client, kubernetes.Options{}), Timeout: time.Minute}
}

func TestPodsAreReadFromEveryPageAndThoseOfTheNodeAreLeftOut(t *testing.T) {
	pod := func(name, owner, more string) string {
		if owner != "" {
			more += `, "ownerReferences": [{"kind": "` + owner + `", "controller": true}]`
		}
		return `{"metadata": {"namespace": "n", "name": "` + name + `", "labels": {"app": "db"}` + more + `}, "spec": {"nodeName": "a"}}`
	}
	d := onFakeCluster(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("continue") == "" {
			fmt.Fprintf(w, `{"metadata": {"continue": "2"}, "items": [%s, %s]}`,
				pod("web", "ReplicaSet", ""), pod("agent", "DaemonSet", ""))
			return
		}
		fmt.Fprintf(w, `{"items": [%s, %s]}`, pod("bare", "", ""), pod("old", "Job", `, "deletionTimestamp": "2026-01-01T00:00:00Z"`))
	})
	servers, err := d.Servers(t.Context(), "a")
	require.NoError(t, err)
	assert.Equal(t, []rollout.Server{
		{Ref: rollout.Ref{ID: "n/bare"}, Host: "a", Stuck: "it has no controller that would replace it"},
		{Ref: rollout.Ref{ID: "n/old"}, Host: "a", Busy: "it is terminating"},
		{Ref: rollout.Ref{ID: "n/web"}, Host: "a"},
	}, servers)

	redundancy, err := d.Redundancy(t.Context(), []string{"app"})
	require.NoError(t, err)
	require.Len(t, redundancy.Groups, 1)
	assert.Equal(t, []any{"n/app=db", 4}, []any{redundancy.Groups[0].Name, len(redundancy.Groups[0].NotReady)})
}

func TestAnEvictionThatABudgetForbidsIsTriedAgain(t *testing.T) {
	d := onFakeCluster(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Contains(t, string(body), `"preconditions":{"uid":"u"}`)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 429,
			"details": {"causes": [{"reason": "DisruptionBudget", "message": "db needs 2 healthy pods"}]}}`)
	})
	err := d.Evict(t.Context(), rollout.Server{Ref: rollout.Ref{ID: "n/db-0"}, UID: "u"})
	assert.EqualError(t, err, "n/db-0 cannot be evicted now: db needs 2 healthy pods")
	assert.NotErrorAs(t, err, new(rollout.Refusal))
}
