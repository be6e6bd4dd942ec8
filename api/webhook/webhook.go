// Package webhook is a mutating admission webhook for Kubernetes. It gives pods whose volumes
// Berth follows to the scheduler that calls Berth. It serves the berth binary, and refuses no pod.
package webhook

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/report/doctor/probepod"
)

const (
	reviewVersion    = "admission.k8s.io/v1"
	defaultScheduler = "default-scheduler"
	// optOutLabel, with the value "disabled", keeps a pod's scheduler. The pods of Berth and its etcd have it.
	optOutLabel = "berth/webhook"
)

// Webhook answers the API server.
type Webhook struct {
	SchedulerName string
	// Follows is [kubernetes.Source.Follows].
	Follows func(context.Context, *kubernetes.Pod) bool
}

// Mount adds the route. The API server sends no credentials, so the router must ask for none.
func (h Webhook) Mount(routes chi.Router) { routes.Post("/webhook/pods", api.Handle(h.admit)) }

// request is what is read of an AdmissionRequest.
type request struct {
	UID       string `json:"uid"`
	Operation string `json:"operation"`
	Namespace string `json:"namespace"`
	Kind      struct {
		Group string `json:"group"`
		Kind  string `json:"kind"`
	} `json:"kind"`
	Object jsontext.Value `json:"object"`
}

type response struct {
	UID       string `json:"uid"`
	Allowed   bool   `json:"allowed"`
	PatchType string `json:"patchType,omitempty"`
	Patch     []byte `json:"patch,omitempty"`
}

func (h Webhook) admit(w http.ResponseWriter, r *http.Request) error {
	var review struct {
		APIVersion string  `json:"apiVersion"`
		Request    request `json:"request"`
	}
	err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, api.MaxBodyBytes), &review)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return api.Errorf(http.StatusRequestEntityTooLarge,
			"the body is larger than the limit of %d MiB", api.MaxBodyBytes>>20)
	}
	if err != nil || review.APIVersion != reviewVersion || review.Request.UID == "" {
		return api.Errorf(http.StatusBadRequest, "the body must be an AdmissionReview of %s with a request", reviewVersion)
	}
	answer := response{UID: review.Request.UID, Allowed: true}
	if h.isForBerth(r.Context(), &review.Request) {
		answer.PatchType = "JSONPatch"
		answer.Patch, err = json.Marshal([]map[string]string{
			{"op": "add", "path": "/spec/schedulerName", "value": h.SchedulerName},
		})
		if err != nil {
			return err
		}
	}
	api.WriteJSON(w, http.StatusOK,
		map[string]any{"apiVersion": reviewVersion, "kind": "AdmissionReview", "response": answer})
	return nil
}

// isForBerth reports whether the request makes a pod that Berth's scheduler should place.
func (h Webhook) isForBerth(ctx context.Context, r *request) bool {
	if r.Operation != "CREATE" || r.Kind.Group != "" || r.Kind.Kind != "Pod" {
		return false
	}
	var pod kubernetes.Pod
	var scheduling podScheduling
	if err := errors.Join(json.Unmarshal(r.Object, &pod), json.Unmarshal(r.Object, &scheduling)); err != nil {
		api.Note(ctx, slog.Any("cause", err))
		return false
	}
	pod.Namespace = r.Namespace // The pod itself need not say.
	return !scheduling.alreadyChosen() && (probepod.HasName(pod.Name) || h.Follows(ctx, &pod))
}

// podScheduling is the fields with which a pod chooses its own scheduler or node.
type podScheduling struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
		Owners []owner           `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		SchedulerName string `json:"schedulerName"`
		NodeName      string `json:"nodeName"`
	} `json:"spec"`
}

type owner struct {
	Kind string `json:"kind"`
}

// alreadyChosen reports whether someone has chosen the pod's scheduler or its node, as a DaemonSet does.
func (p *podScheduling) alreadyChosen() bool {
	return p.Spec.SchedulerName != "" && p.Spec.SchedulerName != defaultScheduler || p.Spec.NodeName != "" ||
		p.Metadata.Labels[optOutLabel] == "disabled" || slices.Contains(p.Metadata.Owners, owner{"DaemonSet"})
}
