package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/rollout"
)

// Servers leaves out the pods that belong to their node.
func (d Kubernetes) Servers(ctx context.Context, host string) (servers []rollout.Server, _ error) {
	pods, err := d.pods(ctx, onNode(host))
	for i := range pods {
		if p := &pods[i]; p.Spec.NodeName != "" && !p.fixed() {
			servers = append(servers, d.server(p))
		}
	}
	slices.SortFunc(servers, rollout.ByID)
	return servers, err
}

// Server reads a pod afresh.
func (d Kubernetes) Server(ctx context.Context, id string) (rollout.Server, error) {
	p, err := d.pod(ctx, id)
	if err != nil {
		return rollout.Server{}, err
	}
	return d.server(p), nil
}

func (d Kubernetes) server(p *pod) rollout.Server {
	owner, deleted := p.controller(), p.Metadata.DeletionTimestamp
	server := rollout.Server{Ref: rollout.Ref{ID: p.id()}, UID: string(p.Metadata.UID), Host: p.Spec.NodeName}
	server.Pod = rollout.PodFacts{
		Controller: string(owner.UID), InstanceManager: p.ownedByLonghorn("InstanceManager"), Ready: p.ready(),
	}
	switch {
	case deleted != nil && d.Overdue > 0 && time.Since(deleted.Time) > d.Overdue:
		// The deletion time is the end of its grace period.
		server.Stuck = fmt.Sprintf("it should have ended at %s; a finalizer or a kubelet that is down keeps it",
			deleted.UTC().Format(time.RFC3339))
	case deleted != nil:
		server.Busy = "it is terminating"
	case owner.Kind == "":
		server.Stuck = "it has no controller that would replace it"
	}
	switch {
	case server.Pod.InstanceManager: // Longhorn starts none on a cordoned node.
	case p.tolerates(cordonTaint):
		server.Pod.Returns = "it tolerates the cordon"
	case p.namesItsNode():
		server.Pod.Returns = "its controller sets its nodeName"
	}
	d.addStorage(&server, p)
	return server
}

// Siblings takes the pods that have one service account for replicas of one program.
func (d Kubernetes) Siblings(ctx context.Context, id string) (siblings []rollout.Pod, _ error) {
	own, err := d.pod(ctx, id)
	if errors.Is(err, hoststate.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	pods, err := d.pods(ctx, podQuery{
		namespace: own.Metadata.Namespace,
		field:     fields.OneTermEqualSelector("spec.serviceAccountName", own.Spec.ServiceAccountName),
	})
	for i := range pods {
		if p := &pods[i]; p.Metadata.DeletionTimestamp == nil || p.id() == id {
			siblings = append(siblings, rollout.Pod{Name: p.id(), Host: p.Spec.NodeName})
		}
	}
	return siblings, err
}

type pod struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		NodeName           string `json:"nodeName"`
		SchedulerName      string `json:"schedulerName"`
		ServiceAccountName string `json:"serviceAccountName"`
		constraints
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`

	claims kubernetes.Pod
}

func (p *pod) UnmarshalJSON(data []byte) error {
	type plain pod
	return errors.Join(json.Unmarshal(data, (*plain)(p)), p.claims.UnmarshalJSON(data))
}

func (p *pod) id() string { return p.Metadata.Namespace + "/" + p.Metadata.Name }

func (p *pod) ready() bool {
	return p.Metadata.DeletionTimestamp == nil &&
		slices.ContainsFunc(p.Status.Conditions, func(c metav1.Condition) bool {
			return c.Type == "Ready" && c.Status == metav1.ConditionTrue
		})
}

// controller has no kind if there is none.
func (p *pod) controller() metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(&p.Metadata); owner != nil {
		return *owner
	}
	return metav1.OwnerReference{}
}

func (p *pod) ownedByLonghorn(kind string) bool {
	owner := p.controller()
	return owner.Kind == kind && strings.HasPrefix(owner.APIVersion, "longhorn.io/")
}

// fixed says that the pod belongs to its node, where it would be started again despite a cordon.
func (p *pod) fixed() bool {
	return p.Metadata.Annotations["kubernetes.io/config.mirror"] != "" || p.controller().Kind == "DaemonSet" ||
		p.ownedByLonghorn("BackingImageManager")
}

// namesItsNode says that the pod was created with its node. A scheduler's binding makes no managed field.
func (p *pod) namesItsNode() bool {
	return slices.ContainsFunc(p.Metadata.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
}

// podQuery narrows a listing. Each part may be empty.
type podQuery struct {
	namespace, labels string
	field             fields.Selector
}

// onNode asks for a node's pods, or for "" all.
func onNode(name string) podQuery {
	if name == "" {
		return podQuery{}
	}
	return podQuery{field: fields.OneTermEqualSelector("spec.nodeName", name)}
}

// pod asks for a listing, as Berth's role may not get a single pod.
func (d Kubernetes) pod(ctx context.Context, id string) (*pod, error) {
	namespace, name, _ := strings.Cut(id, "/")
	pods, err := d.pods(ctx, podQuery{namespace: namespace, field: fields.OneTermEqualSelector("metadata.name", name)})
	if err != nil {
		return nil, err
	} else if len(pods) == 0 {
		return nil, fmt.Errorf("pod %s: %w", id, hoststate.ErrNotFound)
	}
	return &pods[0], nil
}

// pods reads afresh those that have not finished.
func (d Kubernetes) pods(ctx context.Context, query podQuery) (all []pod, _ error) {
	selector := "status.phase!=Succeeded,status.phase!=Failed"
	if query.field != nil {
		selector += "," + query.field.String()
	}
	for next := ""; ; {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []pod           `json:"items"`
		}
		body, err := d.Source.Client().Get().AbsPath(coreAPI).NamespaceIfScoped(query.namespace, query.namespace != "").
			Resource("pods").Param("fieldSelector", selector).Param("labelSelector", query.labels).
			Param("limit", "500").Param("continue", next).Timeout(d.Timeout).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(body, &page)
		}
		if err != nil {
			return nil, fmt.Errorf("listing pods: %w", err)
		}
		if all, next = append(all, page.Items...), page.Metadata.Continue; next == "" {
			return all, nil
		}
	}
}
