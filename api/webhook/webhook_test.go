package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate/kubernetes"
)

func post(body string) *httptest.ResponseRecorder {
	routes, answer := chi.NewRouter(), httptest.NewRecorder()
	Webhook{SchedulerName: "ours", Follows: func(_ context.Context, pod *kubernetes.Pod) bool {
		return pod.Namespace == "shop" && slices.Contains(pod.Claims, "followed")
	}}.Mount(routes)
	routes.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/webhook/pods", strings.NewReader(body)))
	return answer
}

func review(operation, kind, object string) string {
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "u1",
		"operation": %q, "namespace": "shop", "kind": {"group": "", "version": "v1", "kind": %q}, "object": %s}}`, operation, kind, object)
}

func pod(metadata, spec, claim string) string {
	return fmt.Sprintf(`{"metadata": {%s}, "spec": {%s "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": %q}}]}}`,
		metadata, spec, claim)
}

func TestOnlyANewPodThatIsFollowedAndHasChosenNothingIsPatched(t *testing.T) {
	create := func(metadata, spec string) string { return review("CREATE", "Pod", pod(metadata, spec, "followed")) }
	for name, c := range map[string]struct {
		body    string
		patched bool
	}{
		"no scheduler":          {create("", ""), true},
		"the default scheduler": {create(`"ownerReferences": [{"kind": "StatefulSet"}]`, `"schedulerName": "default-scheduler",`), true},
		"another scheduler":     {create("", `"schedulerName": "stork",`), false},
		"a node":                {create("", `"nodeName": "a",`), false},
		"opted out":             {create(`"labels": {"berth/webhook": "disabled"}`, ""), false},
		"a DaemonSet's":         {create(`"ownerReferences": [{"kind": "DaemonSet", "name": "d"}]`, ""), false},
		"another volume":        {review("CREATE", "Pod", pod("", "", "other")), false},
		"an update":             {review("UPDATE", "Pod", pod("", "", "followed")), false},
		"another kind":          {review("CREATE", "Binding", pod("", "", "followed")), false},
		"not a pod at all":      {review("CREATE", "Pod", `{"spec": 7}`), false},
		"no object":             {review("CREATE", "Pod", `null`), false},
	} {
		t.Run(name, func(t *testing.T) {
			var got struct{ Response response }
			require.NoError(t, json.Unmarshal(post(c.body).Body.Bytes(), &got))
			if c.patched {
				assert.JSONEq(t, `[{"op": "add", "path": "/spec/schedulerName", "value": "ours"}]`, string(got.Response.Patch))
				assert.Equal(t, "JSONPatch", got.Response.PatchType)
				got.Response.Patch, got.Response.PatchType = nil, ""
			}
			assert.Equal(t, response{UID: "u1", Allowed: true}, got.Response)
		})
	}
}

func TestWhatIsNoReviewIsRefused(t *testing.T) {
	for _, body := range []string{"", "[]", `{"apiVersion": "admission.k8s.io/v1"}`, `{"request": {"uid": "u1"}}`} {
		assert.Equal(t, http.StatusBadRequest, post(body).Code, body)
	}
	large := review("CREATE", "Pod", pod("", "", strings.Repeat("x", api.MaxBodyBytes)))
	assert.Equal(t, http.StatusRequestEntityTooLarge, post(large).Code)
}
