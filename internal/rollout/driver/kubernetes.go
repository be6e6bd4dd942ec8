package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/rollout"
)

// Kubernetes is the [rollout.Cloud] of a cluster. Its servers are pods, as namespace/name.
type Kubernetes struct {
	Source *kubernetes.Source
	// Timeout bounds each call.
	Timeout time.Duration
}

var _ rollout.Evictor = Kubernetes{}

const coreAPI = "/api/v1"

// SetEnabled cordons or uncordons.
func (d Kubernetes) SetEnabled(ctx context.Context, host string, enabled bool) error {
	err := d.Source.Client().Patch(types.MergePatchType).AbsPath(coreAPI).Resource("nodes").Name(host).
		Body(fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, !enabled)).Timeout(d.Timeout).Do(ctx).Error()
	if apierrors.IsForbidden(err) {
		return rollout.Refusef("%v; rbac-rollouts.yaml grants what rollouts need", err)
	}
	return err
}

// Heartbeat is when the kubelet last renewed its lease. For a node without one it
// always changes, so that being Ready is enough.
func (d Kubernetes) Heartbeat(ctx context.Context, host string) (string, error) {
	body, err := d.Source.Client().Get().AbsPath("/apis/coordination.k8s.io/v1").Namespace("kube-node-lease").
		Resource("leases").Name(host).Timeout(d.Timeout).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return time.Now().String(), nil
	} else if err != nil {
		return "", err
	}
	var lease struct {
		Spec struct {
			RenewTime string `json:"renewTime"`
		} `json:"spec"`
	}
	err = json.Unmarshal(body, &lease)
	return lease.Spec.RenewTime, err
}

// Servers leaves out the pods that belong to their node.
func (d Kubernetes) Servers(ctx context.Context, host string) (servers []rollout.Server, _ error) {
	pods, err := d.pods(ctx, host, "")
	for i := range pods {
		p := &pods[i]
		owner := metav1.GetControllerOf(&p.Metadata)
		if p.Spec.NodeName == "" || p.Metadata.Annotations["kubernetes.io/config.mirror"] != "" ||
			owner != nil && owner.Kind == "DaemonSet" {
			continue
		}
		server := rollout.Server{ID: p.id(), UID: string(p.Metadata.UID), Host: p.Spec.NodeName}
		if p.Metadata.DeletionTimestamp != nil {
			server.Busy = "it is terminating"
		} else if owner == nil {
			server.Stuck = "it has no controller that would replace it"
		}
		servers = append(servers, server)
	}
	slices.SortFunc(servers, byID)
	return servers, err
}

// Evict fails, to be tried again, while a disruption budget forbids it.
func (d Kubernetes) Evict(ctx context.Context, server rollout.Server) error {
	namespace, name, _ := strings.Cut(server.ID, "/")
	body, err := json.Marshal(object{
		"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"namespace": namespace, "name": name},
		// A successor of the same name may be running elsewhere by now.
		"deleteOptions": object{"preconditions": object{"uid": server.UID}},
	})
	if err != nil {
		return err
	}
	err = d.Source.Client().Post().AbsPath(coreAPI).Namespace(namespace).Resource("pods").Name(name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").Body(body).MaxRetries(0).Timeout(d.Timeout).Do(ctx).Error()
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	if cause, found := apierrors.StatusCause(err, "DisruptionBudget"); found {
		err = errors.New(cause.Message)
	}
	return fmt.Errorf("%s cannot be evicted now: %w", server.ID, err)
}

// Volumes lists Longhorn's.
func (d Kubernetes) Volumes(ctx context.Context) ([]hoststate.Volume, error) {
	volumes := d.Source.LonghornVolumes()
	if len(volumes) == 0 {
		return nil, nil
	}
	pods, err := d.pods(ctx, "", "")
	users := map[string][]string{}
	for i := range pods {
		for _, name := range d.Source.LonghornVolumesOf(&pods[i].claims) {
			users[name] = append(users[name], pods[i].id())
		}
	}
	for i := range volumes {
		volumes[i].AttachedTo = users[volumes[i].ID]
	}
	return volumes, err
}

// Redundancy makes a group of each namespace's pods that share a label's value.
func (d Kubernetes) Redundancy(ctx context.Context, quorumLabels []string) (rollout.Redundancy, error) {
	redundancy, at := rollout.Redundancy{Replicated: d.Source.LonghornVolumes()}, map[string]int{}
	for _, label := range quorumLabels {
		pods, err := d.pods(ctx, "", label)
		if err != nil {
			return redundancy, err
		}
		for i := range pods {
			p := &pods[i]
			name := p.Metadata.Namespace + "/" + label + "=" + p.Metadata.Labels[label]
			if _, found := at[name]; !found {
				at[name], redundancy.Groups = len(redundancy.Groups), append(redundancy.Groups, rollout.Group{Name: name})
			}
			group := &redundancy.Groups[at[name]]
			if p.Spec.NodeName != "" {
				group.Members = append(group.Members, p.Spec.NodeName)
			}
			if !p.ready() {
				group.NotReady = append(group.NotReady, rollout.Pod{Name: p.id(), Host: p.Spec.NodeName})
			}
		}
	}
	return redundancy, nil
}

type pod struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`

	claims kubernetes.Pod
}

func (p *pod) UnmarshalJSON(data []byte) error {
	type fields pod
	return errors.Join(json.Unmarshal(data, (*fields)(p)), p.claims.UnmarshalJSON(data))
}

func (p *pod) id() string { return p.Metadata.Namespace + "/" + p.Metadata.Name }

func (p *pod) ready() bool {
	return p.Metadata.DeletionTimestamp == nil &&
		slices.ContainsFunc(p.Status.Conditions, func(c metav1.Condition) bool {
			return c.Type == "Ready" && c.Status == metav1.ConditionTrue
		})
}

// pods reads afresh those that have not finished. node and label may be empty.
func (d Kubernetes) pods(ctx context.Context, node, label string) (all []pod, _ error) {
	fields := "status.phase!=Succeeded,status.phase!=Failed"
	if node != "" {
		fields += ",spec.nodeName=" + node
	}
	for next := ""; ; {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []pod           `json:"items"`
		}
		body, err := d.Source.Client().Get().AbsPath(coreAPI).Resource("pods").Param("fieldSelector",
			fields).Param("labelSelector", label).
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
