package driver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/rollout"
)

// Evict fails, to be tried again, while a disruption budget forbids it.
func (d Kubernetes) Evict(ctx context.Context, server rollout.Server) error {
	return d.evict(ctx, server, object{})
}

// CheckEviction has the API server and its admission plugins judge an eviction, as a dry run.
func (d Kubernetes) CheckEviction(ctx context.Context, server rollout.Server) error {
	return d.evict(ctx, server, object{"dryRun": []string{metav1.DryRunAll}})
}

func (d Kubernetes) evict(ctx context.Context, server rollout.Server, options object) error {
	namespace, name, _ := strings.Cut(server.ID, "/")
	options["preconditions"] = object{"uid": server.UID} // A successor of the same name may be running elsewhere by now.
	body, err := json.Marshal(object{
		"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"namespace": namespace, "name": name},
		"deleteOptions": options,
	})
	if err != nil {
		return err
	}
	request := d.Source.Client().Post().AbsPath(coreAPI).Namespace(namespace).Resource("pods").Name(name).
		SubResource("eviction").SetHeader("Content-Type", "application/json").Body(body).MaxRetries(0).Timeout(d.Timeout)
	if options["dryRun"] != nil {
		request.Param("dryRun", metav1.DryRunAll) // Webhooks learn of it only from the query.
	}
	switch err = request.Do(ctx).Error(); {
	case err == nil || apierrors.IsNotFound(err):
		return nil
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), `cannot create resource "pods/eviction"`):
		return forbidden(err)
	case permanent(err):
		return rollout.Refusef("its eviction is refused: %v", err)
	}
	if cause, found := apierrors.StatusCause(err, "DisruptionBudget"); found {
		err = errors.New(cause.Message)
	}
	return fmt.Errorf("%s cannot be evicted now: %w", server.ID, err)
}

// permanent reports whether an eviction would be refused again until someone changes the cluster's configuration.
func permanent(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	switch status := refusal.Status(); status.Code {
	case http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusUnprocessableEntity:
		return true
	case http.StatusForbidden: // Two kinds pass: the pod goes with its namespace, and a budget's controller catches up.
		return !apierrors.HasStatusCause(err, "NamespaceTerminating") &&
			(status.Details == nil || status.Details.Kind != "poddisruptionbudget")
	case http.StatusInternalServerError: // Only the text tells this from a webhook that is down.
		return strings.Contains(status.Message, "more than one PodDisruptionBudget")
	default:
		return false
	}
}
